import { onAbort } from "../abort.js";
import { type Clock, systemClock } from "../clock.js";
import { FairQueue } from "./fair-queue.js";

export type Priority = "urgent" | "background";

/** While both kinds wait, one turn in this many goes to background work. */
const backgroundEvery = 64;
/** Work that has held its share for this long is overdue. */
const overdueMs = 200;
/** A limiter is stuck while this much of it is overdue. One that is only busy keeps taking on new work. */
const stuckShare = 3 / 4;

export interface SlotRequest {
  /** Lanes take turns. */
  readonly lane: string;
  /** Work that hangs together if it hangs, such as one namespace's pod creates. By default, the whole lane. */
  readonly flow?: string;
  readonly priority?: Priority;
  /** Its share of the capacity. By default 1. */
  readonly cost?: number;
  /** Ends the wait, but not the work. */
  readonly signal?: AbortSignal;
}

export interface LimiterOptions {
  readonly capacity: number;
  /** How many flows may each have one piece of work beyond the capacity, while that is stuck. */
  readonly spare?: number;
  readonly clock?: Clock;
}

interface Flow {
  readonly name: string;
  readonly waiting: Record<Priority, Set<Waiter>>;
  active: number;
}

interface Waiter {
  readonly flow: Flow;
  readonly priority: Priority;
  readonly cost: number;
  readonly admit: (release: () => void) => void;
}

/**
 * Bounds the work under way, and takes those who wait in turns. When work that hangs has filled it, a flow with nothing
 * under way may still go, one piece at a time: so a flow that hangs costs one more, and holds up no other.
 */
export class Limiter {
  readonly #capacity: number;
  readonly #clock: Clock;
  /** A waiter that has left its flow stays here until its turn. */
  readonly #turns = { urgent: new FairQueue<Waiter>(), background: new FairQueue<Waiter>() };
  readonly #flows = new Map<string, Flow>();
  /** The flows that wait and have nothing under way. */
  readonly #starved = new Set<Flow>();
  readonly #hasSpare: boolean;
  #spare: number;
  #used = 0;
  #overdue = 0;
  #turn = 0;

  constructor({ capacity, spare = 0, clock = systemClock }: LimiterOptions) {
    this.#capacity = capacity;
    this.#hasSpare = spare > 0;
    this.#spare = spare;
    this.#clock = clock;
  }

  get idle(): boolean {
    return this.#flows.size === 0;
  }

  run<T>(claim: SlotRequest, work: () => Promise<T>): Promise<T> {
    return holding(this, claim, work);
  }

  /** Gives the function that frees the share, to be called once. */
  acquire({ lane, flow: name = lane, priority = "urgent", cost = 1, signal }: SlotRequest): Promise<() => void> {
    signal?.throwIfAborted();
    const flow = this.#flows.get(name) ?? { name, waiting: { urgent: new Set(), background: new Set() }, active: 0 };
    this.#flows.set(name, flow);
    return new Promise((resolve, reject) => {
      const stopListening = onAbort(signal, () => {
        flow.waiting[priority].delete(waiter);
        this.#review(flow);
        reject(signal?.reason);
      });
      const admit = (release: () => void): void => {
        stopListening();
        resolve(release);
      };
      const waiter: Waiter = { flow, priority, cost, admit };
      flow.waiting[priority].add(waiter);
      this.#turns[priority].push(lane, waiter);
      this.#review(flow);
      this.#dispatch();
    });
  }

  #dispatch(): void {
    while (this.#used < this.#capacity) {
      const waiter = this.#next();
      if (!waiter) return;
      if (waiter.flow.waiting[waiter.priority].has(waiter)) this.#admit(waiter, this.#takeShare(waiter.cost));
    }
    if (this.#overdue < this.#capacity * stuckShare) return;
    for (const { waiting } of this.#starved) {
      if (this.#spare === 0) return;
      const [waiter] = waiting.urgent.size > 0 ? waiting.urgent : waiting.background;
      if (waiter) this.#admit(waiter, this.#takeSpare());
    }
  }

  #next(): Waiter | undefined {
    const { urgent, background } = this.#turns;
    if (urgent.empty || background.empty) return urgent.shift() ?? background.shift();
    this.#turn = (this.#turn + 1) % backgroundEvery;
    return (this.#turn === 0 ? background : urgent).shift();
  }

  #admit(waiter: Waiter, giveBack: () => void): void {
    const { flow, priority } = waiter;
    flow.waiting[priority].delete(waiter);
    flow.active++;
    this.#review(flow);
    waiter.admit(() => {
      giveBack();
      flow.active--;
      this.#review(flow);
      this.#dispatch();
    });
  }

  #takeShare(cost: number): () => void {
    this.#used += cost;
    let overdue = 0;
    const fallOverdue = (): void => {
      overdue = cost;
      this.#overdue += cost;
      this.#dispatch();
    };
    const cancel = this.#hasSpare ? this.#clock.after(overdueMs, fallOverdue, { unref: true }) : undefined;
    return () => {
      cancel?.();
      this.#used -= cost;
      this.#overdue -= overdue;
    };
  }

  #takeSpare(): () => void {
    this.#spare--;
    return () => this.#spare++;
  }

  #review(flow: Flow): void {
    const waits = flow.waiting.urgent.size + flow.waiting.background.size > 0;
    if (waits && flow.active === 0) this.#starved.add(flow);
    else this.#starved.delete(flow);
    if (!waits && flow.active === 0) this.#flows.delete(flow.name);
  }
}

/** A limiter with a lower cap for each lane, so that a busy lane leaves room for the others. */
export class LaneLimiter {
  readonly #all: Limiter;
  readonly #perLane: LimiterOptions | undefined;
  readonly #lanes = new Map<string, Limiter>();

  constructor(capacity: number, capacityPerLane: number, options: Omit<LimiterOptions, "capacity"> = {}) {
    this.#all = new Limiter({ ...options, capacity });
    this.#perLane = capacityPerLane < capacity ? { ...options, capacity: capacityPerLane } : undefined;
  }

  run<T>(claim: SlotRequest, work: () => Promise<T>): Promise<T> {
    return holding(this, claim, work);
  }

  /** Gives the function that frees the share, to be called once. */
  async acquire(claim: SlotRequest): Promise<() => void> {
    if (!this.#perLane) return this.#all.acquire(claim);
    const lane = this.#lanes.get(claim.lane) ?? new Limiter(this.#perLane);
    this.#lanes.set(claim.lane, lane);
    const held: (() => void)[] = [];
    const release = (): void => {
      for (const each of held) each();
      if (lane.idle && this.#lanes.get(claim.lane) === lane) this.#lanes.delete(claim.lane);
    };
    try {
      for (const limiter of [lane, this.#all]) held.unshift(await limiter.acquire(claim));
      return release;
    } catch (error) {
      release();
      throw error;
    }
  }
}

async function holding<T>(limiter: Pick<Limiter, "acquire">, claim: SlotRequest, work: () => Promise<T>): Promise<T> {
  const release = await limiter.acquire(claim);
  try {
    return await work();
  } finally {
    release();
  }
}
