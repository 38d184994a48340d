/** Moves finished runs into PostgreSQL, beside the controllers and never in their way. */
import type { Logger } from "pino";
import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import { DIALECTS } from "../dialects/index.js";
import type { Api } from "../kube/api.js";
import { backoffMs, pause } from "../kube/backoff.js";
import { systemClock } from "../kube/clock.js";
import { messageOf } from "../kube/errors.js";
import { type Instrument, type Measurement, measurement } from "../model/measurement.js";
import { HOUR, SECOND } from "../model/time.js";
import type { Archive, FinishedRun } from "../runtime/archive.js";
import { Backlog } from "./backlog.js";
import { capture, type Sighting } from "./capture.js";
import { type Database, isUnstorable, openDatabase } from "./database.js";
import { migrate, schemaVersion } from "./migrations.js";
import { expire, store, storedAmong } from "./store.js";

export interface ArchiverOptions {
  readonly url: string;
  readonly retentionMs: number;
  readonly log: Logger;
  readonly signal: AbortSignal;
  measured(measurements: readonly Measurement[]): void;
}

interface Waiting extends Sighting {
  readonly dialect: string;
  readonly client: Api;
}

const AT_ONCE = 4;
const BATCH = 200;
const RETRY = { firstMs: 250, maxMs: 10 * SECOND };
/** After this many tries, a run is stored with what can be read of its logs. */
const TRIES_FOR_LOGS = 5;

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
  readonly #database: Database;
  readonly #backlog = new Backlog<Waiting>();
  readonly #failedTries = new Map<string, number>();
  #wake = (): void => {};
  #running: Promise<void> | undefined;

  constructor(private readonly options: ArchiverOptions) {
    this.#database = openDatabase(options.url, AT_ONCE);
    // An alert can see a counter rise only if it has seen it at zero.
    options.measured(["stored", "dropped"].map((result) => measurement(archived, 0, { result })));
  }

  /** For the leader alone. */
  start(): void {
    this.#running ??= this.#run();
  }

  gauges(): Measurement[] {
    return [measurement(backlog, this.#backlog.size)];
  }

  offer(finished: FinishedRun, client: Api): void {
    if ((finished.run.state.finish?.at ?? 0) < Date.now() - this.options.retentionMs) return;
    const sighting = sightingOf(finished);
    if (!this.#backlog.add({ ...sighting, dialect: finished.dialect.name, client })) {
      this.#drop(sighting, "too many runs wait for the database");
    }
    if (this.#backlog.size > 0) this.#wake();
  }

  awaits(finished: FinishedRun, client: Api, wake: () => void): boolean {
    // After a restart, a definition can be reconciled before its runs.
    this.offer(finished, client);
    return this.#backlog.hold(sightingOf(finished).uid, wake);
  }

  async #run(): Promise<void> {
    const { log, signal, retentionMs } = this.options;
    const expiryMs = Math.min(HOUR, retentionMs);
    let [failures, expireAt] = [0, 0];
    let isMigrated = false;
    while (!signal.aborted) {
      try {
        await (isMigrated ? schemaVersion(this.#database) : migrate(this.#database));
        isMigrated = true;
        // Before storing, since this is what makes room on a full disk.
        if (Date.now() >= expireAt && !(await expire(this.#database, Date.now() - retentionMs))) {
          expireAt = Date.now() + expiryMs;
        }
        await this.#storeBatch();
        if (failures > 0) log.info("the archive is working again");
        failures = 0;
        if (this.#backlog.size === 0) await this.#rest(expireAt - Date.now());
      } catch (error) {
        // The database may have been replaced by an empty one.
        isMigrated = false;
        log.warn({ error: messageOf(error), waiting: this.#backlog.size }, "cannot archive; trying again");
        await pause(backoffMs(RETRY, failures++, systemClock), signal);
      }
    }
  }

  async #rest(ms: number): Promise<void> {
    const woken = new AbortController();
    this.#wake = (): void => woken.abort();
    await pause(Math.max(0, ms), woken.signal);
  }

  /** Throws if nothing could be settled. */
  async #storeBatch(): Promise<void> {
    const batch = this.#backlog.take(BATCH);
    if (batch.length === 0) return;
    const uids = batch.map(({ uid }) => uid);
    const stored = await storedAmong(this.#database, uids);
    for (const uid of stored) this.#settle(uid);
    const rest = batch.filter(({ uid }) => !stored.has(uid)).values();
    const errors: unknown[] = [];
    const work = async (): Promise<void> => {
      for (const run of rest) await this.#storeOne(run).catch((error: unknown) => errors.push(error));
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    if (errors.length === batch.length) throw errors[0];
  }

  async #storeOne(run: Waiting): Promise<void> {
    const tries = this.#failedTries.get(run.uid) ?? 0;
    try {
      const captured = await capture(run.client, await adapterOf(run.dialect), run, tries >= TRIES_FOR_LOGS);
      if (!captured) this.#drop(run, "it was deleted before it could be stored");
      else if (await store(this.#database, captured)) this.#count("stored");
    } catch (error) {
      this.#failedTries.set(run.uid, tries + 1);
      if (!isUnstorable(error)) throw error;
      this.#drop(run, messageOf(error));
    }
    this.#settle(run.uid);
  }

  #settle(uid: string): void {
    this.#failedTries.delete(uid);
    this.#backlog.settle(uid);
  }

  #drop({ name, holder: { namespace } }: Sighting, why: string): void {
    this.options.log.warn({ namespace, name, why }, "run dropped from the archive");
    this.#count("dropped");
  }

  #count(result: "stored" | "dropped"): void {
    this.options.measured([measurement(archived, 1, { result })]);
  }
}

/** An object that holds its runs in its status has one UID for all of them. */
function sightingOf({ object, run }: FinishedRun): Sighting {
  const { namespace, name, uid } = object.metadata;
  return { uid: name === run.name ? uid : `${uid}/${run.name}`, name: run.name, holder: { namespace, name, uid } };
}

const adapters = new Map<string, Promise<ClientAdapter>>();

function adapterOf(dialect: string): Promise<ClientAdapter> {
  const adapter = adapters.get(dialect) ?? DIALECTS.find(({ name }) => name === dialect)?.client();
  if (!adapter) throw new Error(`there is no dialect ${dialect}`);
  adapters.set(dialect, adapter);
  return adapter;
}
