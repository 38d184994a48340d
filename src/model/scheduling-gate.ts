import { MAX_LABEL_LENGTH, shorten, shortHash } from "./names.js";

/** A scheduling gate such as `migrate.errand.dev/v2` holds a pod until that errand's `once` key has succeeded. */
export interface OnceGate {
  readonly errand: string;
  readonly key: string;
}

const GATE = /^([^/]+)\.errand\.dev\/(.+)$/;

export function gateName({ errand, key }: OnceGate): string {
  return `${errand}.errand.dev/${key}`;
}

/** Undefined for someone else's gate. */
export function parseGate(name: string): OnceGate | undefined {
  const [, errand, key] = GATE.exec(name) ?? [];
  return errand === undefined || key === undefined ? undefined : { errand, key };
}

/** Also true of a malformed gate, which no one else would remove or explain. */
export function isOurGate({ name }: { readonly name: string }): boolean {
  return /^([^/]+\.)?errand\.dev(\/|$)/.test(name);
}

/** Whether the API server takes this `once` key as the part of a scheduling gate's name after the slash. */
export function isGateKey(key: string): boolean {
  return key.length <= MAX_LABEL_LENGTH && /^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/.test(key);
}

/** `version` itself if it can be a key. The hash keeps apart versions that differ only in what is replaced. */
export function gateKeyFor(version: string): string {
  if (isGateKey(version)) return version;
  const spelled = `${version.replace(/[^-\w.]/g, "-")}-${shortHash(version)}`.replace(/^[-_.]+/, "");
  return shorten(spelled, MAX_LABEL_LENGTH);
}
