import { createHash } from "node:crypto";

/** The longest label value, and so the longest name that is safe for a pod or a Job. */
export const MAX_LABEL_LENGTH = 63;

/** Patterns of RFC 1123, which JavaScript and the API server read alike. */
export const DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
export const DNS_NAME = `${DNS_LABEL}([.]${DNS_LABEL})*`;
const OBJECT_NAME = new RegExp(`^${DNS_NAME}$`);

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
  return name.length <= 253 && OBJECT_NAME.test(name);
}

/** Whether a namespace or a container can have this name. */
export function isDnsLabel(name: string): boolean {
  return name.length <= MAX_LABEL_LENGTH && isObjectName(name) && !name.includes(".");
}

/** Whether it is safe in a URL's path. The start of a name passes too, so that a search can suggest the rest. */
export function startsObjectName(text: string): boolean {
  return text.length <= 253 && /^[a-z0-9][-.a-z0-9]*$/.test(text);
}

/** For a message: the first few, and how many more there are. */
export function listOf(names: readonly (string | undefined)[], most = 5): string {
  const shown = names.slice(0, most).join(", ");
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}
