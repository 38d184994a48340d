import { FairQueue } from "../kube/queue/fair-queue.js";

/** A few places, given to namespaces in turn. No namespace has more than its share of them. */
export class FairSemaphore {
  /** Of each namespace, only those within its share wait here. */
  readonly #waiting = new FairQueue<() => void>();
  readonly #lanes = new Map<string, { admitted: number; readonly beyondShare: FairQueue<() => void> }>();
  readonly #share: number;
  #free: number;

  constructor(places: number, share: number) {
    this.#free = places;
    this.#share = share;
  }

  /** Gives the function that frees the place, to be called once. */
  acquire(namespace: string): Promise<() => void> {
    const lane = this.#lanes.get(namespace) ?? { admitted: 0, beyondShare: new FairQueue<() => void>() };
    this.#lanes.set(namespace, lane);
    const release = (): void => {
      const next = lane.beyondShare.shift();
      if (next) this.#waiting.push(namespace, next);
      else if (--lane.admitted === 0) this.#lanes.delete(namespace);
      this.#free++;
      this.#grant();
    };
    return new Promise((resolve) => {
      const isWithinShare = lane.admitted < this.#share;
      if (isWithinShare) lane.admitted++;
      (isWithinShare ? this.#waiting : lane.beyondShare).push(namespace, () => resolve(release));
      this.#grant();
    });
  }

  #grant(): void {
    const next = this.#free > 0 ? this.#waiting.shift() : undefined;
    if (!next) return;
    this.#free--;
    next();
  }
}
