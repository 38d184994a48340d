/** Which finished runs have yet to be archived, and which of those hold up their own pruning. */

export interface BacklogLimits {
  /** Past this many, pruning no longer waits. */
  readonly held: number;
  /** Past this many, a run is given up at once. */
  readonly waiting: number;
  /** A settled run that is forgotten costs one more question to the database. */
  readonly remembered: number;
}

const WAKES_KEPT = 32;

export class Backlog<T extends { readonly uid: string }> {
  readonly #waiting = new Map<string, T>();
  readonly #wakes = new Map<string, (() => void)[]>();
  readonly #settled = new Set<string>();

  constructor(private readonly limits: BacklogLimits = { held: 5000, waiting: 100_000, remembered: 50_000 }) {}

  get size(): number {
    return this.#waiting.size;
  }

  /** False if the run had to be given up. That is said only once of each. */
  add(item: T): boolean {
    const { uid } = item;
    if (this.#settled.has(uid)) return true;
    if (this.#waiting.has(uid) || this.size < this.limits.waiting) {
      this.#waiting.set(uid, item);
      return true;
    }
    this.settle(uid);
    return false;
  }

  /** Whether the run's pruning waits. If so, `wake` is called when it is settled. */
  hold(uid: string, wake: () => void): boolean {
    const wakes = this.#wakes.get(uid) ?? [];
    if (!this.#waiting.has(uid) || (wakes.length === 0 && this.#wakes.size >= this.limits.held)) return false;
    // Each reconcile brings a new function, so a long outage would pile them up. Only a run and its definition wait,
    // and whichever is woken asks again if it must.
    if (wakes.length >= WAKES_KEPT) for (const earlier of wakes.splice(0)) earlier();
    this.#wakes.set(uid, [...wakes, wake]);
    return true;
  }

  /** The next to try. They go to the back, so that those that keep failing cannot starve the rest. */
  take(count: number): T[] {
    const items: T[] = [];
    for (const item of this.#waiting.values()) if (items.push(item) >= count) break;
    for (const item of items) {
      this.#waiting.delete(item.uid);
      this.#waiting.set(item.uid, item);
    }
    return items;
  }

  /** It is stored, or never will be. */
  settle(uid: string): void {
    this.#waiting.delete(uid);
    this.#settled.add(uid);
    for (const oldest of this.#settled) {
      if (this.#settled.size <= this.limits.remembered) break;
      this.#settled.delete(oldest);
    }
    const wakes = this.#wakes.get(uid);
    this.#wakes.delete(uid);
    for (const wake of wakes ?? []) wake();
  }
}
