import type { Clock } from "../kube/clock.js";
import type { LogicalTime } from "../model/time.js";

/** Hands out logical times, each above all that were stored before, whatever the clock of their issuer said. */
export class LogicalClock {
  #last = 0;

  constructor(private readonly clock: Clock) {}

  observe(...stored: readonly (LogicalTime | undefined)[]): void {
    for (const logicalTime of stored)
      if (logicalTime !== undefined && logicalTime > this.#last) this.#last = logicalTime;
  }

  /** The next time. Whoever uses it observes it before anything is awaited. */
  peek(): LogicalTime {
    return Math.max(this.#last + 1, this.clock.now());
  }
}
