import TinyQueue from "tinyqueue";
import { type Clock, systemClock } from "../clock.js";

interface Requeue {
  readonly key: string;
  readonly at: number;
}

/** Timers count elapsed time, so the wall clock is read this often in case it has jumped. */
const checkClockMs = 500;

/** At most one wall-clock requeue for each key, all served by one heap and one timer. */
export class RequeueTimers {
  readonly #current = new Map<string, Requeue>();
  /** Replaced requeues stay in the heap until they reach its top or outnumber the current ones. */
  #heap = heapOf([]);
  readonly #onDue: (key: string) => void;
  readonly #clock: Clock;
  #disarm: (() => void) | undefined;

  constructor(onDue: (key: string) => void, clock: Clock = systemClock) {
    this.#onDue = onDue;
    this.#clock = clock;
  }

  /** Replaces the key's requeue. `at` is in epoch ms; without it, the key has no requeue. */
  set(key: string, at: number | undefined): void {
    if (this.#current.get(key)?.at === at) return;
    const earliest = this.#next()?.at;
    this.#current.delete(key);
    // NaN compares false with everything, which would disorder the heap for all other keys.
    if (at !== undefined && !Number.isNaN(at)) {
      const requeue = { key, at };
      this.#current.set(key, requeue);
      this.#heap.push(requeue);
    }
    if (this.#heap.length > 2 * this.#current.size) this.#heap = heapOf([...this.#current.values()]);
    if (this.#next()?.at !== earliest) this.#arm();
  }

  clear(): void {
    this.#current.clear();
    this.#arm();
  }

  #next(): Requeue | undefined {
    for (let top = this.#heap.peek(); top; top = this.#heap.peek()) {
      if (this.#current.get(top.key) === top) return top;
      this.#heap.pop();
    }
    return undefined;
  }

  #arm(): void {
    this.#disarm?.();
    const next = this.#next();
    if (!next) return;
    const waitMs = Math.max(0, Math.min(next.at - this.#clock.now(), checkClockMs));
    this.#disarm = this.#clock.after(waitMs, () => this.#fire());
  }

  #fire(): void {
    const now = this.#clock.now();
    for (let next = this.#next(); next && next.at <= now; next = this.#next()) {
      this.#current.delete(next.key);
      this.#onDue(next.key);
    }
    this.#arm();
  }
}

function heapOf(requeues: Requeue[]): TinyQueue<Requeue> {
  return new TinyQueue(requeues, (a, b) => a.at - b.at);
}
