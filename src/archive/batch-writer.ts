/** The operator's one connection to the archive. It batches reads and writes, and retries them until they succeed. */
import type { Logger } from "pino";
import { backoffMs, endsWithin, pause } from "../kube/backoff.js";
import { systemClock } from "../kube/clock.js";
import { messageOf } from "../kube/errors.js";
import { HOUR, SECOND } from "../model/time.js";
import { Database, isUnstorable } from "./database.js";
import type { FairBudget } from "./fair-budget.js";
import { migrate } from "./migrations.js";
import type { OpenLog } from "./open-log.js";
import { appendLogs, expire, progressOf, type RunRow, type StoredProgress, storeRuns } from "./store.js";

export interface BatchWriterOptions {
  readonly url: string;
  readonly retentionMs: number;
  readonly memory: FairBudget;
  readonly log: Logger;
  onDown(): void;
  onStored(count: number): void;
}

interface StoreRequest {
  readonly row: RunRow;
  /** These are written first. */
  readonly logs: readonly OpenLog[];
  readonly bytes: number;
  resolve(): void;
  reject(error: unknown): void;
}

const BATCH = { count: 500, bytes: 4 * 2 ** 20 };
/** In a flood, what comes within this time shares its statements. */
const GATHER_MS = 400;
/** How often the logs of running containers are written. Until then the kubelet has them too. */
const FLUSH_MS = 5 * SECOND;
/** They are written at once while they fill this much of the memory. */
const PRESSURE = 1 / 8;
/** A database that takes longer over one statement counts as down. */
const SLOW_MS = 10 * SECOND;
const RETRY = { firstMs: 250, maxMs: 10 * SECOND };

export class BatchWriter {
  /** Nothing may wait for the database while this is set. */
  isDown = false;
  readonly #database: Database;
  readonly #lookups = new Map<string, (progress: StoredProgress) => void>();
  readonly #unwritten = new Set<OpenLog>();
  readonly #requests = new Set<StoreRequest>();
  #flushAt = Infinity;
  #flushedAt = 0;
  #expireAt = 0;
  #wake = (): void => {};

  constructor(private readonly options: BatchWriterOptions) {
    this.#database = new Database(options.url, 1);
  }

  /** Only one call may be pending for each run. */
  progressOf(uid: string): Promise<StoredProgress> {
    this.#wake();
    return new Promise((resolve) => this.#lookups.set(uid, resolve));
  }

  noteChange(log: OpenLog): void {
    this.#unwritten.add(log);
    // The pod of a closed log may be gone.
    const flushAt = Date.now() + (log.state.isClosed ? 0 : FLUSH_MS);
    if (flushAt >= this.#flushAt && !this.#isShortOfMemory()) return;
    this.#flushAt = Math.min(this.#flushAt, flushAt);
    this.#wake();
  }

  discard(log: OpenLog): void {
    this.#unwritten.delete(log);
    log.release();
  }

  /** Rejects only if the database can never take the run. */
  store(request: Pick<StoreRequest, "row" | "logs" | "bytes">): Promise<void> {
    this.#wake();
    return new Promise((resolve, reject) => this.#requests.add({ ...request, resolve, reject }));
  }

  /** After `signal` aborts, it makes one last try at what is left. */
  async run(signal: AbortSignal): Promise<void> {
    const { log, onDown } = this.options;
    let failures = 0;
    for (let isLast = false; !isLast; ) {
      isLast = signal.aborted;
      try {
        await this.#round(isLast);
        if (this.isDown) log.info("the archive is working again");
        [this.isDown, failures] = [false, 0];
        await this.#untilDue(signal);
      } catch (error) {
        log.warn({ error: messageOf(error), waiting: this.#requests.size }, "cannot archive; trying again");
        this.isDown = true;
        onDown();
        await pause(backoffMs(RETRY, failures++, systemClock), signal);
      }
    }
  }

  #isShortOfMemory(): boolean {
    const { used, capacity } = this.options.memory;
    return used > capacity * PRESSURE && this.#unwritten.size > 0;
  }

  async #untilDue(signal: AbortSignal): Promise<void> {
    const gatheredAt = Date.now() + GATHER_MS;
    while (!signal.aborted) {
      const isAsked = this.#requests.size > 0;
      const isUrgent = this.#lookups.size > 0 || this.#requests.size >= BATCH.count || this.#isShortOfMemory();
      const dueAt = Math.min(this.#expireAt, Math.max(gatheredAt, isAsked ? 0 : this.#flushAt));
      if (isUrgent || dueAt <= Date.now()) return;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(() => this.#wake(), dueAt - Date.now());
        this.#wake = (): void => {
          clearTimeout(timer);
          signal.removeEventListener("abort", this.#wake);
          resolve();
        };
        signal.addEventListener("abort", this.#wake);
      });
    }
  }

  async #round(isLast: boolean): Promise<void> {
    const { retentionMs } = this.options;
    const database = this.#database;
    // Each time, since the database may have been replaced by an empty one, or migrated by a later release.
    await this.#timed(migrate(database));
    // Before storing, since this is what makes room on a full disk.
    if (Date.now() >= this.#expireAt && !(await this.#timed(expire(database, Date.now() - retentionMs)))) {
      this.#expireAt = Date.now() + Math.min(HOUR, retentionMs);
    }
    for (const uids of batchesOf([...this.#lookups.keys()], () => 0)) {
      for (const [uid, progress] of await this.#timed(progressOf(database, uids))) {
        this.#lookups.get(uid)?.(progress);
        this.#lookups.delete(uid);
      }
    }
    const requests = [...this.#requests];
    await this.#flush(new Set(requests.flatMap(({ logs }) => logs)), isLast);
    for (const batch of batchesOf(requests, ({ bytes }) => bytes)) await this.#store(batch);
  }

  /** Writes the logs that are closed or `needed`, and the rest if their time has come. */
  async #flush(needed: ReadonlySet<OpenLog>, isLast: boolean): Promise<void> {
    const isDue = isLast || this.#isShortOfMemory() || Date.now() >= this.#flushedAt + FLUSH_MS;
    const logs = [...this.#unwritten].filter((log) => isDue || log.state.isClosed || needed.has(log));
    if (isDue) this.#flushedAt = Date.now();
    for (const batch of batchesOf(logs, ({ cost }) => cost)) {
      const updates = batch.map((log) => ({ log, runUid: log.owner.runUid, state: log.state, parts: log.unwritten() }));
      await this.#timed(appendLogs(this.#database, updates));
      for (const { log, state } of updates) {
        if (log.state === state) this.#unwritten.delete(log);
        log.release(state.size);
      }
    }
    const left = [...this.#unwritten];
    this.#flushAt = left.some(({ state }) => state.isClosed)
      ? 0
      : left.length > 0
        ? this.#flushedAt + FLUSH_MS
        : Infinity;
  }

  async #store(batch: readonly StoreRequest[]): Promise<void> {
    try {
      const rows = batch.map(({ row }) => row);
      this.options.onStored(await this.#timed(storeRuns(this.#database, rows)));
      for (const { resolve } of batch) resolve();
    } catch (error) {
      if (!isUnstorable(error)) throw error;
      if (batch.length === 1) batch[0]?.reject(error);
      else for (const request of batch) await this.#store([request]);
    }
    for (const request of batch) this.#requests.delete(request);
  }

  async #timed<T>(statement: Promise<T>): Promise<T> {
    if (!(await endsWithin(statement, SLOW_MS))) {
      this.isDown = true;
      this.options.onDown();
    }
    return statement;
  }
}

function* batchesOf<T>(items: readonly T[], bytesOf: (item: T) => number): Generator<T[]> {
  let batch: T[] = [];
  let bytes = 0;
  for (const item of items) {
    bytes += bytesOf(item);
    if (batch.push(item) < BATCH.count && bytes < BATCH.bytes) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
