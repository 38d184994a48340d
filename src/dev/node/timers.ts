import type { Instant } from "../../model/time.js";

/** Between tries at something missing or refused. */
export const RETRY_MS = 500;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A timer for an instant that can be moved, however far away. */
export class DeadlineTimer {
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly ring: () => void) {}

  set(at: Instant): void {
    this.clear();
    const wait = Math.max(0, at - Date.now());
    this.#timer =
      wait > LONGEST_TIMER_MS ? setTimeout(() => this.set(at), LONGEST_TIMER_MS) : setTimeout(this.ring, wait);
  }

  clear(): void {
    clearTimeout(this.#timer);
  }
}
