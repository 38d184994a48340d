import { createHash } from "node:crypto";

/** The longest label value, and so the longest name that is safe for a pod or a Job. */
export const MAX_LABEL_LENGTH = 63;

/** An unkeyed hash in hex, for names and for text that is not secret. */
export function shortHash(text: string, length = 8): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}

/** `name` itself if it fits, else its start and a hash of the whole. */
export function shorten(name: string, maxLength: number): string {
  if (name.length <= maxLength) return name;
  const hash = shortHash(name);
  return `${name.slice(0, maxLength - hash.length - 1).replace(/[-._]+$/, "")}-${hash}`;
}

export function labelValue(name: string): string {
  return shorten(name, MAX_LABEL_LENGTH);
}

/** `<parent>-<suffix>`, with the parent shortened so that the whole fits a label. */
export function childName(parent: string, suffix: string): string {
  return `${shorten(parent, MAX_LABEL_LENGTH - suffix.length - 1)}-${suffix}`;
}

/** Whether a Secret, a ConfigMap or most other objects can have this name. */
export function isObjectName(name: string): boolean {
  return name.length <= 253 && name.split(".").every((label) => /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(label));
}
