/** Moves runs and their logs into PostgreSQL, beside the controllers. */
import type { Logger } from "pino";
import type { Archive, ArchiveContext, RunObject } from "../controllers/archive.js";
import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import type { Dialect } from "../dialects/contract/dialect.js";
import type { Hold } from "../engine/run/retention.js";
import type { ObservedWorkload } from "../engine/run/workload.js";
import { endsWithin } from "../kube/backoff.js";
import { messageOf } from "../kube/errors.js";
import { FairQueue } from "../kube/queue/fair-queue.js";
import { Limiter } from "../kube/queue/limiter.js";
import { type Instrument, type Measurement, measurement } from "../model/measurement.js";
import type { Run } from "../model/run.js";
import { SECOND } from "../model/time.js";
import { DIALECTS } from "../registry.js";
import { BatchWriter } from "./batch-writer.js";
import { uidOf } from "./contract.js";
import { FairBudget } from "./fair-budget.js";
import { keepsFinalizer, type Stage } from "./holds.js";
import { asDeleted } from "./record.js";
import { type ArchiveServices, NamespaceUids, type RunAccess, TrackedRun } from "./tracked-run.js";

export interface ArchiverOptions {
  readonly url: string;
  readonly retentionMs: number;
  readonly log: Logger;
  measured(measurements: readonly Measurement[]): void;
}

/** A finished run that has yet to be stored with all its logs. */
interface Waiting {
  readonly finished: RunObject;
  readonly source: RunAccess;
  stage: Stage;
  /** The reconciles to wake when it is stored, by their key in the work queue. */
  waiters?: Map<string, ArchiveContext["wake"]>;
}

const MIB = 2 ** 20;
const LIMITS = {
  logBytes: 48 * MIB,
  recordBytes: 16 * MIB,
  streams: 2000,
  requests: 16,
  /** Of the runs that were found finished, as after a restart. Each is looked up, and perhaps read again. */
  catchingUp: 400,
  /** While the database is down, so many runs are kept in the cluster, and about as many in memory. */
  held: 5000,
  /** The UIDs of runs that are known to be stored. A miss costs one query. */
  remembered: 50_000,
} as const;
/** A stop waits no longer for a kubelet to send a log. */
const FOLLOW_TIMEOUT_MS = 3 * SECOND;

const archived: Instrument = {
  name: "errand.archive.runs",
  kind: "counter",
  description: "Finished runs that were stored in the archive, or dropped",
};
const backlog: Instrument = {
  name: "errand.archive.backlog",
  kind: "gauge",
  description: "Finished runs that wait to be archived",
};

export class Archiver implements Archive {
  readonly #services: ArchiveServices;
  readonly #closed = new AbortController();
  /** All of these are by the UID that a run is stored under. */
  readonly #tracked = new Map<string, TrackedRun>();
  readonly #waiting = new Map<string, Waiting>();
  readonly #unprunable = new Set<string>();
  readonly #settled = new Set<string>();
  /** The waiting runs that are not tracked yet. */
  readonly #queue = new FairQueue<string>();
  #catchingUp = 0;
  #writing: Promise<void> | undefined;

  static async open(options: ArchiverOptions, dialects: readonly Dialect[]): Promise<Archiver> {
    const served = DIALECTS.filter(({ name }) => dialects.some((dialect) => dialect.name === name));
    return new Archiver(options, await Promise.all(served.map((each) => each.client())));
  }

  private constructor(
    private readonly options: ArchiverOptions,
    private readonly adapters: readonly ClientAdapter[],
  ) {
    const memory = new FairBudget(LIMITS.logBytes);
    const onDown = (): void => {
      for (const waiting of this.#waiting.values()) wakeWaiters(waiting);
    };
    this.#services = {
      writer: new BatchWriter({ ...options, memory, onDown, onStored: (count) => this.#count("stored", count) }),
      memory,
      records: new FairBudget(LIMITS.recordBytes),
      streams: new FairBudget(LIMITS.streams),
      requests: new Limiter({ capacity: LIMITS.requests, spare: 4 * LIMITS.requests }),
      namespaceUids: new NamespaceUids(),
      log: options.log,
      signal: this.#closed.signal,
    };
    // An alert can see a counter rise only if it has seen it at zero.
    this.#count("stored", 0);
    this.#count("dropped", 0);
  }

  /** For the leader alone. */
  start(): void {
    this.#writing ??= this.#services.writer.run(this.#closed.signal);
  }

  /** Writes what has been read, for the next leader to carry on from. */
  async close(): Promise<void> {
    this.#closed.abort();
    for (const { logs } of this.#tracked.values()) logs.stop();
    await this.#writing;
  }

  gauges(): Measurement[] {
    return [measurement(backlog, this.#waiting.size)];
  }

  changed(context: ArchiveContext, after: RunObject, before: Run): void {
    const { start, finish } = after.run.state;
    const tracked = start || finish ? this.#track(context, after, !before.state.start) : undefined;
    if (!finish) return;
    tracked?.keep(after);
    this.offer(context, after);
  }

  follow(context: ArchiveContext, seen: RunObject, workloads: Iterable<ObservedWorkload>): void {
    const tracked = seen.run.state.finish ? this.#tracked.get(uidOf(seen)) : this.#track(context, seen, false);
    if (!tracked) return;
    for (const { workload, pods } of workloads) for (const pod of pods) tracked.logs.see(workload.metadata.name, pod);
  }

  offer(context: ArchiveContext, finished: RunObject): void {
    const uid = uidOf(finished);
    if (this.#settled.has(uid) || this.#waiting.has(uid)) return;
    const tracked = this.#tracked.get(uid);
    if (!tracked && (finished.run.state.finish?.at ?? 0) < Date.now() - this.options.retentionMs) return;
    const waiting: Waiting = { finished, source: this.#sourceOf(context), stage: "queued" };
    this.#waiting.set(uid, waiting);
    if (tracked) void this.#store(tracked, waiting);
    else this.#queue.push(finished.object.metadata.namespace, uid);
    this.#catchUp();
  }

  deleted(context: ArchiveContext, last: RunObject): void {
    const finished = last.run.state.finish ? last : asDeleted(last, Date.now());
    const uid = uidOf(last);
    if (finished !== last) this.#tracked.get(uid)?.keep(finished);
    this.offer(context, finished);
    if (!this.#isOverloaded() || !this.#waiting.has(uid) || this.#tracked.has(uid)) return;
    this.#drop(finished, "too many runs wait for the database");
    this.#settle(uid);
  }

  abandon(last: RunObject): void {
    const uid = uidOf(last);
    if (!this.#waiting.has(uid)) this.#untrack(uid);
  }

  holds(hold: Hold, context: ArchiveContext, finished: RunObject): boolean {
    // After a restart, a definition can be reconciled before its runs.
    this.offer(context, finished);
    const uid = uidOf(finished);
    const waiting = this.#waiting.get(uid);
    if (!waiting) return false;
    const isDatabaseDown = this.#services.writer.isDown;
    const isDeleted = finished.object.metadata.deletionTimestamp !== undefined;
    const isHeld =
      hold === "finalizer"
        ? keepsFinalizer({ stage: waiting.stage, isDeleted, isDatabaseDown })
        : !isDatabaseDown || this.#unprunable.has(uid) || this.#unprunable.size < LIMITS.held;
    if (!isHeld) return false;
    if (hold === "pruning") this.#unprunable.add(uid);
    waiting.waiters = (waiting.waiters ?? new Map()).set(context.id, context.wake);
    return true;
  }

  async untilFollowed(seen: RunObject, workload: string): Promise<void> {
    const { writer, memory } = this.#services;
    const tracked = this.#tracked.get(uidOf(seen));
    const needsDatabase = !tracked?.logs.isResumed || !memory.hasRoom(seen.object.metadata.namespace);
    if (tracked && !(writer.isDown && needsDatabase)) {
      await endsWithin(tracked.untilFollowed(workload), FOLLOW_TIMEOUT_MS);
    }
  }

  #isOverloaded(): boolean {
    return this.#services.writer.isDown && this.#waiting.size > LIMITS.held;
  }

  #sourceOf({ client, dialect }: ArchiveContext): RunAccess {
    const adapter = this.adapters.find((each) => each.dialect.name === dialect.name);
    if (!adapter) throw new Error(`the archive was opened without the dialect ${dialect.name}`);
    return { client, adapter };
  }

  /** A run that is not tracked while it runs is read from the cluster when its turn comes. */
  #track(context: ArchiveContext, seen: RunObject, isNew: boolean): TrackedRun | undefined {
    const uid = uidOf(seen);
    if (!this.#tracked.has(uid) && !this.#settled.has(uid) && !this.#waiting.has(uid) && !this.#isOverloaded()) {
      this.#tracked.set(uid, new TrackedRun(this.#services, this.#sourceOf(context), seen, isNew));
    }
    return this.#tracked.get(uid);
  }

  #untrack(uid: string): void {
    this.#tracked.get(uid)?.dispose();
    this.#tracked.delete(uid);
  }

  #catchUp(): void {
    while (this.#catchingUp < LIMITS.catchingUp && !this.#queue.empty) {
      const waiting = this.#waiting.get(this.#queue.shift() ?? "");
      if (!waiting) continue;
      const tracked = new TrackedRun(this.#services, waiting.source, waiting.finished, false);
      this.#tracked.set(tracked.uid, tracked);
      this.#catchingUp++;
      void this.#store(tracked, waiting).then(() => {
        this.#catchingUp--;
        this.#catchUp();
      });
    }
  }

  /** Resolves once the run is settled, or is held up by something of its own, which must not hold up others. */
  #store(tracked: TrackedRun, waiting: Waiting): Promise<void> {
    return new Promise((resolve) => {
      const onStage = (stage: Stage): void => {
        waiting.stage = stage;
        const isHeldUp = stage === "pending" || stage === "obstructed";
        // In no other case does a new stage free anything, and each wake costs a reconcile.
        if (isHeldUp || this.#services.writer.isDown) wakeWaiters(waiting);
        if (isHeldUp) resolve();
      };
      void this.#storeOrDrop(tracked, waiting, onStage).then(resolve);
    });
  }

  async #storeOrDrop(tracked: TrackedRun, waiting: Waiting, onStage: (stage: Stage) => void): Promise<void> {
    try {
      await tracked.store(waiting.finished, onStage);
    } catch (error) {
      // The next leader takes it up.
      if (this.#closed.signal.aborted) return;
      this.#drop(waiting.finished, messageOf(error));
    }
    this.#settle(tracked.uid);
  }

  /** Forgets a run that is stored, or never will be. */
  #settle(uid: string): void {
    const waiting = this.#waiting.get(uid);
    this.#untrack(uid);
    this.#waiting.delete(uid);
    this.#unprunable.delete(uid);
    this.#settled.add(uid);
    for (const oldest of this.#settled) {
      if (this.#settled.size <= LIMITS.remembered) break;
      this.#settled.delete(oldest);
    }
    if (waiting) wakeWaiters(waiting);
  }

  #drop({ object, run }: RunObject, why: string): void {
    this.options.log.warn(
      { namespace: object.metadata.namespace, name: run.name, why },
      "run dropped from the archive",
    );
    this.#count("dropped", 1);
  }

  #count(result: "stored" | "dropped", count: number): void {
    this.options.measured([measurement(archived, count, { result })]);
  }
}

/** A reconcile that is still held registers again. */
function wakeWaiters(waiting: Waiting): void {
  const { waiters = [] } = waiting;
  waiting.waiters = undefined;
  for (const [id, wake] of waiters) wake(id);
}
