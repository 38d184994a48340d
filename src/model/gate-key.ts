import { MAX_LABEL_LENGTH, shorten, shortHash } from "./names.js";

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
