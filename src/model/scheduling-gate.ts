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
