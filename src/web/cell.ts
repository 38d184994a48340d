import { useLayoutEffect, useState } from "preact/hooks";

/** A value that the whole page shares. */
export interface Cell<T> {
  get(): T;
  set(value: T): void;
  /** A hook: the component is drawn again when the value changes. */
  use(): T;
}

export function cell<T>(initial: T): Cell<T> {
  let current = initial;
  const readers = new Set<(value: T) => void>();
  return {
    get: () => current,
    set(value): void {
      current = value;
      for (const reader of readers) reader(value);
    },
    use: function useCell(): T {
      const [, setSeen] = useState(current);
      useLayoutEffect(() => {
        readers.add(setSeen);
        setSeen(current);
        return () => void readers.delete(setSeen);
      }, []);
      return current;
    },
  };
}
