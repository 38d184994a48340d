import type { Clock } from "../kube/clock.js";
import { FairQueue } from "../kube/queue/fair-queue.js";

/** How long paced work may hold one turn of the event loop. */
const SLICE_MS = 20;
/** What follows a step, once its promise resolves, escapes that clock. So their number is bounded too. */
const STEPS_PER_SLICE = 64;

/** Spreads long computations over turns of the event loop, taking namespaces in turn. */
export class Pacer {
  readonly #waiting = new FairQueue<() => void>();
  readonly #clock: Clock;
  #sliceEndsAt: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether work that can stop should do so, and go on `later`. */
  isSpent(): boolean {
    return this.#slice() <= this.#clock.elapsed();
  }

  later<T>(namespace: string, step: () => T): Promise<T> {
    this.#slice();
    return new Promise((resolve, reject) =>
      this.#waiting.push(namespace, () => {
        try {
          resolve(step());
        } catch (error) {
          reject(error);
        }
      }),
    );
  }

  /** Begins this turn's slice if nothing has yet, and gives its end. */
  #slice(): number {
    if (this.#sliceEndsAt === undefined) {
      this.#sliceEndsAt = this.#clock.elapsed() + SLICE_MS;
      this.#clock.soon(() => this.#turn());
    }
    return this.#sliceEndsAt;
  }

  #turn(): void {
    this.#sliceEndsAt = undefined;
    for (let steps = 0; steps < STEPS_PER_SLICE; steps++) {
      const step = this.#waiting.shift();
      if (!step) return;
      this.#slice();
      step();
      if (this.isSpent()) return;
    }
  }
}
