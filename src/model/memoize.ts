/** Shares the results of a costly pure function. Arguments come from users, so only the newest `capacity` are kept. */
export function memoize<A, V>(
  capacity: number,
  compute: (argument: A) => V,
  keyOf: (argument: A) => unknown = (argument) => argument,
): (argument: A) => V {
  const known = new Map<unknown, { readonly value: V }>();
  return (argument) => {
    const key = keyOf(argument);
    const hit = known.get(key);
    if (hit) return hit.value;
    const value = compute(argument);
    for (const oldest of known.keys()) {
      if (known.size < capacity) break;
      known.delete(oldest);
    }
    known.set(key, { value });
    return value;
  };
}

/** Shares a result for as long as its object is alive. Cached objects never change: a new version is a new object. */
export function perObject<K extends object, V>(compute: (object: K) => V): (object: K) => V {
  const known = new WeakMap<K, { readonly value: V }>();
  return (object) => {
    const hit = known.get(object);
    if (hit) return hit.value;
    const value = compute(object);
    known.set(object, { value });
    return value;
  };
}
