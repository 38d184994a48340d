/** A `resourceVersion` is a decimal integer that may be too large for a number. The empty string is below them all. */

/** Only versions of one resource can be compared: another may live in another etcd. */
export function isOlder(version: string, than: string): boolean {
  return version.length === than.length ? version < than : version.length < than.length;
}

export function newest(a: string, b: string): string {
  return isOlder(a, b) ? b : a;
}
