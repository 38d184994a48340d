export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether two values would be stored alike: key order and undefined fields do not count. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!sameJson(a[key], own(b, key))) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** JSON with sorted keys, so that equal values hash alike. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** Looks up a key that a user chose, which may be `constructor`. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export type Strings = Readonly<Record<string, string>>;

export function valueAt(root: unknown, ...path: readonly string[]): unknown {
  return path.reduce((value, field) => (isRecord(value) ? own(value, field) : undefined), root);
}

/** Undefined for text that is not JSON. The parser's own errors would quote it. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The JSON merge patch from one value to another, or undefined if they are alike. */
export function mergePatch(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to))
    return sameJson(withoutNulls(from), withoutNulls(to)) ? undefined : (to ?? null);
  const changes = Object.keys({ ...from, ...to })
    .map((key) => [key, mergePatch(own(from, key), own(to, key))])
    .filter(([, change]) => change !== undefined);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

/** A pod template can hold nulls, and a merge patch cannot write them. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value ?? undefined;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withoutNulls(item)]));
}

/** A merge patch of a map that removes the `former` keys and sets `wanted`. Keys that others have added stay. */
export function replacingKeys(former: readonly string[] = [], wanted: Strings = {}): Record<string, string | null> {
  return { ...Object.fromEntries(former.map((key) => [key, null])), ...wanted };
}
