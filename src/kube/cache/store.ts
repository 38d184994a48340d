import type { Address, KubeObject } from "../objects.js";

export type Indexes<T> = Readonly<Record<string, (object: T) => readonly string[]>>;
export type Listener<T> = (before: T | undefined, after: T | undefined) => void;

interface Index<T> {
  readonly keysOf: (object: T) => readonly string[];
  /** Most keys have one member, and a set for each would cost more than many objects do. */
  readonly members: Map<string, T | Set<T>>;
}

export function keyOf({ namespace, name }: Address): string {
  return `${namespace}/${name}`;
}

/** Objects by key and by index. Which version of an object belongs here is for `VersionMerger` to say. */
export class Store<T extends KubeObject> {
  readonly #objects = new Map<string, T>();
  readonly #indexes = new Map<string, Index<T>>();
  readonly #onChange: Listener<T>;

  constructor(indexes: Indexes<T>, onChange: Listener<T>) {
    for (const [name, keysOf] of Object.entries(indexes)) this.#indexes.set(name, { keysOf, members: new Map() });
    this.#onChange = onChange;
  }

  get objects(): ReadonlyMap<string, T> {
    return this.#objects;
  }

  byIndex(name: string, key: string): T[] {
    const index = this.#indexes.get(name);
    if (!index) throw new Error(`there is no index named "${name}"`);
    const members = index.members.get(key);
    if (members instanceof Set) return [...members];
    return members ? [members] : [];
  }

  /** An object that took over another's name is reported as a removal and then an addition. */
  set(key: string, after: T | undefined): void {
    const present = this.#objects.get(key);
    if (present && after && present.metadata.uid !== after.metadata.uid) this.set(key, undefined);
    const before = this.#objects.get(key);
    if (!before && !after) return;
    if (after) this.#objects.set(key, after);
    else this.#objects.delete(key);
    for (const index of this.#indexes.values()) {
      if (before) leave(index, before);
      if (after) enter(index, after);
    }
    this.#onChange(before, after);
  }
}

function enter<T>({ keysOf, members }: Index<T>, object: T): void {
  for (const key of keysOf(object)) {
    const others = members.get(key);
    if (others instanceof Set) others.add(object);
    else members.set(key, others ? new Set([others, object]) : object);
  }
}

function leave<T>({ keysOf, members }: Index<T>, object: T): void {
  for (const key of keysOf(object)) {
    const all = members.get(key);
    if (all instanceof Set) all.delete(object);
    if (all instanceof Set ? all.size === 0 : all === object) members.delete(key);
  }
}
