import type { Clock } from "../kube/clock.js";
import type { Ticket } from "../model/ticket.js";

/** Hands out tickets, each above all that were stored before, whatever the clock of their issuer said. */
export class Tickets {
  readonly #clock: Clock;
  #last = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  witness(...stored: readonly (Ticket | undefined)[]): void {
    for (const ticket of stored) if (ticket !== undefined && ticket > this.#last) this.#last = ticket;
  }

  /** The next time. Whoever uses it observes it before anything is awaited. */
  peek(): Ticket {
    return Math.max(this.#last + 1, this.#clock.now());
  }
}
