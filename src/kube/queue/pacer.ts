import { type Clock, systemClock } from "../clock.js";
import { FairQueue } from "./fair-queue.js";

/** No step begins once paced work has had this much of a turn of the event loop. */
const SLICE_MS = 8;
const STEPS_PER_SLICE = 64;

/**
 * Spreads computation over turns of the event loop, taking lanes in turn. Each step that has waited gets a callback of
 * its own, so all that its promise sets off is done, and counted, before the next begins.
 */
export class Pacer {
  readonly #waiting = new FairQueue<() => void>();
  readonly #clock: Clock;
  #sliceEndsAt: number | undefined;

  constructor(clock: Clock = systemClock) {
    this.#clock = clock;
  }

  /** At once, unless this turn is spent or others wait. */
  async run<T>(lane: string, step: () => T): Promise<T> {
    return this.#waiting.empty && !this.isSpent() ? step() : this.later(lane, step);
  }

  /** In a later turn. */
  later<T>(lane: string, step: () => T): Promise<T> {
    if (this.#waiting.empty) this.#slice();
    return new Promise((resolve, reject) =>
      this.#waiting.push(lane, () => {
        try {
          resolve(step());
        } catch (error) {
          reject(error);
        }
      }),
    );
  }

  /** Whether a step that can stop should do so. */
  isSpent(): boolean {
    return this.#slice() <= this.#clock.elapsed();
  }

  /** Begins this turn's slice if nothing has yet, and gives its end. */
  #slice(): number {
    if (this.#sliceEndsAt === undefined) {
      this.#sliceEndsAt = this.#clock.elapsed() + SLICE_MS;
      this.#clock.soon(() => this.#endSlice());
    }
    return this.#sliceEndsAt;
  }

  /** The next slice comes a turn later, so timers and I/O stand between any two. */
  #endSlice(): void {
    this.#sliceEndsAt = undefined;
    const steps = Math.min(this.#waiting.size, STEPS_PER_SLICE);
    for (let step = 0; step < steps; step++) {
      this.#clock.soon(() => {
        if (!this.isSpent() || step === 0) this.#waiting.shift()?.();
      });
    }
  }
}
