import { SECOND } from "../../model/time.js";

/** A quiet caller can save up for this long. */
const BURST_MS = 10 * SECOND;
const MOST_KEPT = 10_000;

/** A leaky bucket for each key, held as the time at which it will be empty. */
export class RateLimit {
  readonly #emptyAt = new Map<string, number>();

  constructor(private readonly perSecond: number) {}

  admits(key: string, cost: number, now = performance.now()): boolean {
    const emptyAt = Math.max(now, this.#emptyAt.get(key) ?? now) + (cost * SECOND) / this.perSecond;
    if (emptyAt - now > BURST_MS) return false;
    this.#emptyAt.delete(key);
    this.#emptyAt.set(key, emptyAt);
    for (const [idlest, at] of this.#emptyAt) {
      if (at > now && this.#emptyAt.size <= MOST_KEPT) break;
      this.#emptyAt.delete(idlest);
    }
    return true;
  }
}
