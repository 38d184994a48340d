import { backoffMs } from "../backoff.js";
import { type Clock, systemClock } from "../clock.js";
import { FairQueue } from "./fair-queue.js";
import { Pacer } from "./pacer.js";
import { RequeueTimers } from "./requeue-timers.js";

export interface WorkResult {
  /** In epoch ms. It replaces the key's earlier requeue. */
  readonly wakeAt?: number;
  /** The key is not worked again for this long, however often it is added. It holds no worker meanwhile. */
  readonly cooldownMs?: number;
  /** The work goes on elsewhere and may yet fail, so the key's backoff does not start over. */
  readonly unsettled?: boolean;
}

export interface WorkQueueOptions {
  readonly concurrency: number;
  /** How many lanes may each have one worker beyond that, so that lanes whose jobs hang cannot shut out the rest. */
  readonly spare?: number;
  readonly laneOf: (key: string) => string;
  /** A throw leaves the key's requeue as it is, and retries with backoff. */
  readonly work: (key: string) => Promise<WorkResult>;
  readonly onError: (key: string, error: unknown, failures: number) => void;
  readonly clock?: Clock;
  /** Each job begins as a step of it. */
  readonly pacer?: Pacer;
}

const retries = { firstMs: 5, maxMs: 15_000 };
/** The pacer has one lane for the starts of jobs. No namespace has this name. */
const pacerLane = "/jobs";
/** So many starts wait at the pacer. Which key each takes is settled only when its turn comes. */
const maxStarts = 32;

/** Works each added key, one worker to a key. A key that is added while it is being worked runs again. */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #ready = new FairQueue<string>();
  /** Each of these keys is either in `#ready`, or goes there when its worker or its cooldown ends. */
  readonly #wanted = new Set<string>();
  readonly #working = new Map<string, Promise<void>>();
  /** How many workers each lane has, if any. */
  readonly #workers = new Map<string, number>();
  /** The lanes that have a key ready and no worker. */
  readonly #starved = new Set<string>();
  /** By key, the function that cancels its cooldown. */
  readonly #cooling = new Map<string, () => void>();
  readonly #failing = new Map<string, { failures: number; cancelRetry: () => void }>();
  readonly #clock: Clock;
  readonly #pacer: Pacer;
  readonly #requeues: RequeueTimers;
  #state: "new" | "started" | "stopped" = "new";
  #starts = 0;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#clock = options.clock ?? systemClock;
    this.#pacer = options.pacer ?? new Pacer(this.#clock);
    this.#requeues = new RequeueTimers((key) => this.add(key), this.#clock);
  }

  /** The keys that wait for a worker. */
  get depth(): number {
    return this.#wanted.size;
  }

  add(key: string): void {
    if (this.#state === "stopped" || this.#wanted.has(key)) return;
    this.#wanted.add(key);
    this.#offer(key);
  }

  start(): void {
    if (this.#state === "new") this.#state = "started";
    this.#scheduleStarts();
  }

  /** Starts nothing more, and waits for the work under way. */
  async stop(): Promise<void> {
    this.#state = "stopped";
    await Promise.allSettled(this.#working.values());
    this.#requeues.clear();
    for (const cancel of this.#cooling.values()) cancel();
    for (const { cancelRetry } of this.#failing.values()) cancelRetry();
  }

  #offer(key: string): void {
    const isBusy = this.#working.has(key) || this.#cooling.has(key);
    const lane = this.#options.laneOf(key);
    if (this.#wanted.has(key) && !isBusy) this.#ready.push(lane, key);
    if (this.#ready.has(lane) && !this.#workers.has(lane)) this.#starved.add(lane);
    this.#scheduleStarts();
  }

  #coolDown(key: string, ms: number): void {
    const end = (): void => {
      this.#cooling.delete(key);
      this.#offer(key);
    };
    this.#cooling.set(key, this.#clock.after(ms, end));
  }

  #scheduleStarts(): void {
    for (; this.#starts < Math.min(this.#startable, maxStarts); this.#starts++) {
      void this.#pacer.later(pacerLane, () => this.#startNext());
    }
  }

  get #startable(): number {
    const { concurrency, spare = 0 } = this.#options;
    const free = concurrency - this.#working.size;
    if (this.#state !== "started") return 0;
    return free > 0 ? Math.min(this.#ready.size, free) : Math.min(this.#starved.size, free + spare);
  }

  #startNext(): void {
    this.#starts--;
    const key = this.#startable > 0 ? this.#next() : undefined;
    if (key === undefined) return;
    this.#wanted.delete(key);
    this.#begin(key);
    this.#scheduleStarts();
  }

  #next(): string | undefined {
    if (this.#working.size < this.#options.concurrency) return this.#ready.shift();
    const [lane] = this.#starved;
    return lane === undefined ? undefined : this.#ready.shiftFrom(lane);
  }

  #countWorker(key: string, change: 1 | -1): void {
    const lane = this.#options.laneOf(key);
    const workers = (this.#workers.get(lane) ?? 0) + change;
    if (workers > 0) this.#workers.set(lane, workers);
    else this.#workers.delete(lane);
    this.#starved.delete(lane);
  }

  #begin(key: string): void {
    this.#countWorker(key, 1);
    // The key counts as being worked before its job starts, because the job may add it or stop the queue.
    let ended = (): void => undefined;
    this.#working.set(
      key,
      new Promise((resolve) => {
        ended = resolve;
      }),
    );
    void this.#work(key).finally(() => {
      this.#working.delete(key);
      this.#countWorker(key, -1);
      this.#offer(key);
      ended();
    });
  }

  async #work(key: string): Promise<void> {
    const earlier = this.#failing.get(key);
    earlier?.cancelRetry();
    try {
      const { wakeAt, cooldownMs, unsettled } = await this.#options.work(key);
      if (!unsettled) this.#failing.delete(key);
      this.#requeues.set(key, wakeAt);
      if (cooldownMs) this.#coolDown(key, cooldownMs);
    } catch (error) {
      const failures = (earlier?.failures ?? 0) + 1;
      const cancelRetry = this.#clock.after(backoffMs(retries, failures, this.#clock), () => this.add(key));
      this.#failing.set(key, { failures, cancelRetry });
      this.#options.onError(key, error, failures);
    }
  }
}
