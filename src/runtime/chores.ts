import type { Clock } from "../kube/clock.js";
import { type Instant, SECOND } from "../model/time.js";

/** Waiting keeps a run from making work faster than the API server takes it. But other news must be heard too. */
const LONGEST_WAIT_MS = 10 * SECOND;

/** One reconcile's part in the chores of its object. */
export interface Attendance {
  /** The wait for chores ends at this time, at the latest. */
  leaveAt(at: Instant | undefined): void;
  /** Starts the chore unless it is under way. False if it was left, and true or its error if it has ended. */
  see(key: string, work: () => Promise<unknown>): Promise<boolean>;
}

interface Chore {
  readonly done: Promise<unknown>;
  state: "awaited" | "left" | "ended";
}

/**
 * Writes that are safe to land late, and that admission can keep waiting, such as stopping a pod. A reconcile waits for
 * them until its object has something else to decide. They then go on without it, and the end of each wakes the object.
 */
export class Chores {
  /** By the object's key in the work queue. One that ended after it was left stays for one reconcile. */
  readonly #chores = new Map<string, Map<string, Chore>>();
  readonly #interrupts = new Map<string, () => void>();
  readonly #clock: Clock;
  readonly #wake: (id: string) => void;

  constructor(clock: Clock, wake: (id: string) => void) {
    this.#clock = clock;
    this.#wake = wake;
  }

  async attend<T>(id: string, reconcile: (attendance: Attendance) => Promise<T>): Promise<T> {
    const ended = [...(this.#chores.get(id) ?? [])].filter(([, { state }]) => state === "ended");
    let leave = (): void => undefined;
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    let deadline = Number.POSITIVE_INFINITY;
    let cancelTimer: (() => void) | undefined;
    const see: Attendance["see"] = async (key, work) => {
      const chore = this.#chores.get(id)?.get(key) ?? this.#start(id, key, work);
      if (chore.state === "awaited") {
        cancelTimer ??= this.#clock.after(Math.min(Math.max(deadline - this.#clock.now(), 0), LONGEST_WAIT_MS), leave);
        await Promise.race([chore.done, left]);
      }
      if (chore.state === "ended") return chore.done.then(() => true);
      chore.state = "left";
      return false;
    };
    const leaveAt: Attendance["leaveAt"] = (at) => {
      deadline = at ?? Number.POSITIVE_INFINITY;
    };
    this.#interrupts.set(id, leave);
    try {
      return await reconcile({ see, leaveAt });
    } finally {
      cancelTimer?.();
      this.#interrupts.delete(id);
      for (const [key] of ended) this.#forget(id, key);
    }
  }

  /** The object's present reconcile, if it has one, waits for no chore any longer. */
  interrupt(id: string): void {
    this.#interrupts.get(id)?.();
  }

  underway(id: string): number {
    return [...(this.#chores.get(id)?.values() ?? [])].filter(({ state }) => state !== "ended").length;
  }

  async drain(): Promise<void> {
    await Promise.allSettled([...this.#chores.values()].flatMap((own) => [...own.values()].map(({ done }) => done)));
  }

  #start(id: string, key: string, work: () => Promise<unknown>): Chore {
    const end = (): void => {
      if (chore.state === "left") this.#wake(id);
      else this.#forget(id, key);
      chore.state = "ended";
    };
    const chore: Chore = { done: work().finally(end), state: "awaited" };
    this.#chores.set(id, (this.#chores.get(id) ?? new Map<string, Chore>()).set(key, chore));
    return chore;
  }

  #forget(id: string, key: string): void {
    const own = this.#chores.get(id);
    if (own?.delete(key) && own.size === 0) this.#chores.delete(id);
  }
}
