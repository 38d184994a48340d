import { onAbort } from "../abort.js";
import { FairQueue } from "../queue/fair-queue.js";

export type Priority = "urgent" | "background";

/** While both kinds wait, one turn in this many goes to background work. */
const backgroundEvery = 64;

/** Takes the free slot, or returns false because it has given up waiting. */
type Waiter = () => boolean;

interface Claimant {
  readonly lane: string;
  readonly priority: Priority;
  readonly signal?: AbortSignal;
}

/** Bounds the requests in flight, in all and in each lane, so that a busy or slow lane leaves slots for the others. */
export class LaneLimiter {
  readonly #all: Limiter;
  readonly #slotsPerLane: number;
  readonly #lanes = new Map<string, { limiter: Limiter; users: number }>();

  constructor(slots: number, slotsPerLane: number) {
    this.#all = new Limiter(slots);
    this.#slotsPerLane = slotsPerLane;
  }

  async run<T>(claimant: Claimant, work: () => Promise<T>): Promise<T> {
    const lane = this.#lanes.get(claimant.lane) ?? { limiter: new Limiter(this.#slotsPerLane), users: 0 };
    this.#lanes.set(claimant.lane, lane);
    lane.users++;
    try {
      return await lane.limiter.run(claimant, () => this.#all.run(claimant, work));
    } finally {
      if (--lane.users === 0) this.#lanes.delete(claimant.lane);
    }
  }
}

/** A number of slots, and the order in which those who wait get them. */
class Limiter {
  readonly #waiting = { urgent: new FairQueue<Waiter>(), background: new FairQueue<Waiter>() };
  #free: number;
  #turn = 0;

  constructor(slots: number) {
    this.#free = slots;
  }

  async run<T>(claimant: Claimant, work: () => Promise<T>): Promise<T> {
    await this.#acquire(claimant);
    try {
      return await work();
    } finally {
      this.#release();
    }
  }

  async #acquire({ lane, priority, signal }: Claimant): Promise<void> {
    signal?.throwIfAborted();
    if (this.#free > 0) {
      this.#free--;
      return;
    }
    await new Promise<void>((resolve, reject) => {
      const stopListening = onAbort(signal, () => reject(signal?.reason));
      this.#waiting[priority].push(lane, () => {
        if (signal?.aborted) return false;
        stopListening();
        resolve();
        return true;
      });
    });
  }

  #release(): void {
    for (let waiter = this.#next(); waiter; waiter = this.#next()) {
      if (waiter()) return;
    }
    this.#free++;
  }

  #next(): Waiter | undefined {
    const { urgent, background } = this.#waiting;
    this.#turn = (this.#turn + 1) % backgroundEvery;
    return this.#turn === 0 ? (background.shift() ?? urgent.shift()) : (urgent.shift() ?? background.shift());
  }
}
