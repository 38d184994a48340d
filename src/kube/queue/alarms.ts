import TinyQueue from "tinyqueue";
import { type Clock, systemClock } from "../clock.js";

interface Alarm {
  readonly key: string;
  readonly at: number;
}

/** Timers count elapsed time, so the wall clock is read this often in case it has jumped. */
const checkClockMs = 500;

/** At most one wall-clock alarm for each key, all served by one heap and one timer. */
export class Alarms {
  readonly #current = new Map<string, Alarm>();
  /** Replaced alarms stay in the heap until they reach its top or outnumber the current ones. */
  #heap = heapOf([]);
  readonly #ring: (key: string) => void;
  readonly #clock: Clock;
  #disarm: (() => void) | undefined;

  constructor(ring: (key: string) => void, clock: Clock = systemClock) {
    this.#ring = ring;
    this.#clock = clock;
  }

  /** Replaces the key's alarm. `at` is in epoch ms; without it, the key has no alarm. */
  set(key: string, at: number | undefined): void {
    if (this.#current.get(key)?.at === at) return;
    const earliest = this.#next()?.at;
    this.#current.delete(key);
    // NaN compares false with everything, which would disorder the heap for all other keys.
    if (at !== undefined && !Number.isNaN(at)) {
      const alarm = { key, at };
      this.#current.set(key, alarm);
      this.#heap.push(alarm);
    }
    if (this.#heap.length > 2 * this.#current.size) this.#heap = heapOf([...this.#current.values()]);
    if (this.#next()?.at !== earliest) this.#arm();
  }

  clear(): void {
    this.#current.clear();
    this.#arm();
  }

  #next(): Alarm | undefined {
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
      this.#ring(next.key);
    }
    this.#arm();
  }
}

function heapOf(alarms: Alarm[]): TinyQueue<Alarm> {
  return new TinyQueue(alarms, (a, b) => a.at - b.at);
}
