/** One run on its way into the archive, from when it is first seen until it is stored with all its logs. */
import type { Logger } from "pino";
import { podsByAttempt } from "../client/log-sources.js";
import { runIn } from "../client/runs.js";
import type { RunObject } from "../controllers/archive.js";
import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import type { Api } from "../kube/api.js";
import { backoffMs, endsWithin, pause } from "../kube/backoff.js";
import { systemClock } from "../kube/clock.js";
import { messageOf } from "../kube/errors.js";
import { type KubeObject, type Namespace, namespaces, type Pod, pods } from "../kube/objects.js";
import { SECOND } from "../model/time.js";
import type { BatchWriter } from "./batch-writer.js";
import { uidOf } from "./contract.js";
import type { FairBudget } from "./fair-budget.js";
import type { Stage } from "./holds.js";
import type { ReaderLimits } from "./log-reader.js";
import { asOutline, attemptsWithPods, logRecordsOf, type RunRecord, recordOf } from "./record.js";
import { RunLogReaders } from "./run-logs.js";

/** What all runs share. */
export interface ArchiveServices extends ReaderLimits {
  readonly writer: BatchWriter;
  /** For what has been read of logs, and not yet written. */
  readonly memory: FairBudget;
  /** For the records of finished runs. They wait for their logs, so sharing `memory` could deadlock. */
  readonly records: FairBudget;
  readonly namespaceUids: NamespaceUids;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

export interface RunAccess {
  readonly client: Api;
  readonly adapter: ClientAdapter;
}

/** A finished run whose logs take longer is stored without them first. */
const LOG_TIMEOUT_MS = 10 * SECOND;
const RETRY = { firstMs: 250, maxMs: 10 * SECOND };
const BACKGROUND = { priority: "background" } as const;

export class TrackedRun {
  readonly uid: string;
  readonly logs: RunLogReaders;
  readonly #namespace: string;
  /** Resolves once the logs are being read, with whether an earlier leader has left nothing to do. */
  readonly #isComplete: Promise<boolean>;
  /** Asked for early, while the namespace is still there. */
  readonly #namespaceUid: Promise<string | undefined>;
  #record: RunRecord | undefined;
  #recordBytes = 0;

  /** `isNew` says that this process has seen the run from before its start, so the database has nothing of it. */
  constructor(
    private readonly services: ArchiveServices,
    private readonly source: RunAccess,
    seen: RunObject,
    private readonly isNew: boolean,
  ) {
    const { writer, memory, namespaceUids } = services;
    this.uid = uidOf(seen);
    this.#namespace = seen.object.metadata.namespace;
    this.logs = new RunLogReaders(
      { runUid: this.uid, namespace: this.#namespace, memory, onChange: (log) => writer.noteChange(log) },
      source.client,
      services,
    );
    this.#namespaceUid = namespaceUids.of(source.client, seen.object).catch(() => undefined);
    if (isNew) this.logs.resume([]);
    this.#isComplete = isNew
      ? Promise.resolve(false)
      : writer.progressOf(this.uid).then(({ isComplete, logs }) => {
          if (!isComplete) this.logs.resume(logs);
          return isComplete;
        });
  }

  /** Takes the whole of the finished run. Without room for it, the run is read again when its turn comes. */
  keep(whole: RunObject): void {
    if (!this.#record && this.services.records.hasRoom(this.#namespace)) this.#setRecord(whole);
  }

  async untilFollowed(attempt: string): Promise<void> {
    await this.#isComplete;
    await this.logs.untilFollowed(attempt);
  }

  /** Rejects only if the run can never be stored. */
  async store(finished: RunObject, onStage: (stage: Stage) => void): Promise<void> {
    const { writer, namespaceUids } = this.services;
    if (await this.#isComplete) return;
    onStage("reading");
    const retrying = <T>(read: () => Promise<T>): Promise<T> => this.#retrying(read, () => onStage("obstructed"));
    const namespaceUid =
      (await this.#namespaceUid) ?? (await retrying(() => namespaceUids.of(this.source.client, finished.object)));
    const record = this.#record ?? (await this.#readAgain(finished, retrying));

    const attempts = attemptsWithPods(record.detail);
    const hasAll =
      this.isNew &&
      attempts.every(({ name, startTime, finishTime }) => this.logs.has(name) || (finishTime && !startTime));
    const found = podsByAttempt(hasAll || attempts.length === 0 ? [] : await retrying(() => this.#podsOf(finished)));
    for (const { name } of attempts) for (const pod of found.get(name) ?? []) this.logs.see(name, pod);

    const write = (isPending: boolean): Promise<void> => {
      const { readers } = this.logs;
      const states = readers.map(({ log, problem }) => ({ state: log.state, problem }));
      const row = { ...record, uid: this.uid, namespaceUid, logs: logRecordsOf(record.detail, states), isPending };
      const bytes = states.reduce((sum, { state }) => sum + state.size, this.#recordBytes);
      return writer.store({ row, bytes, logs: readers.map(({ log }) => log) });
    };
    onStage("reading");
    const closed = this.logs.readToEnd();
    const isPrompt = await endsWithin(closed, LOG_TIMEOUT_MS);
    onStage("writing");
    if (!isPrompt) {
      await write(true);
      onStage("pending");
      await closed;
    }
    this.services.signal.throwIfAborted();
    await write(false);
  }

  /** Frees all that it holds. */
  dispose(): void {
    const { writer, records } = this.services;
    this.logs.stop();
    for (const { log } of this.logs.readers) writer.discard(log);
    records.release(this.#namespace, this.#recordBytes);
    this.#recordBytes = 0;
  }

  #setRecord(whole: RunObject): RunRecord {
    this.#record = recordOf(this.source.adapter, whole);
    this.#recordBytes = JSON.stringify(this.#record).length;
    this.services.records.take(this.#namespace, this.#recordBytes);
    return this.#record;
  }

  /** The cache keeps only an outline of a finished run. If that is all there is, it is stored. */
  async #readAgain(cached: RunObject, retrying: <T>(read: () => Promise<T>) => Promise<T>): Promise<RunRecord> {
    const { client, adapter } = this.source;
    const { metadata } = cached.object;
    const object = await retrying(() => client.get(adapter.dialect.runs.resource, metadata, BACKGROUND));
    const run = object?.metadata.uid === metadata.uid ? runIn(adapter, object) : undefined;
    const isSame = object && run?.name === cached.run.name && run.state.finish;
    return this.#record ?? this.#setRecord(isSame ? { object, run } : asOutline(cached));
  }

  async #podsOf({ object, run }: RunObject): Promise<Pod[]> {
    const { client, adapter } = this.source;
    const namespace = this.#namespace;
    const labelSelector = adapter.podsOf(object, { namespace, name: run.name });
    const found: Pod[] = [];
    for await (const { items } of client.pages(pods, { namespace, labelSelector, ...BACKGROUND })) found.push(...items);
    return found;
  }

  async #retrying<T>(read: () => Promise<T>, onFailure: () => void): Promise<T> {
    const { log, signal } = this.services;
    for (let failures = 0; ; failures++) {
      try {
        return await read();
      } catch (error) {
        signal.throwIfAborted();
        if (failures === 0)
          log.warn(
            { namespace: this.#namespace, error: messageOf(error) },
            "cannot read a run to archive it; trying again",
          );
        onFailure();
        await pause(backoffMs(RETRY, failures, systemClock), signal);
      }
    }
  }
}

/** Less than it takes to delete a namespace and make it again. */
const NAMESPACE_CACHE_MS = 2 * SECOND;

/** A run is kept under its namespace's UID, so that a later namespace of that name does not inherit it. */
export class NamespaceUids {
  readonly #recent = new Map<string, Promise<Namespace | undefined>>();

  /** Empty if the object's namespace is gone. Only someone with rights in all namespaces then sees the run. */
  async of(client: Api, { metadata: { namespace: name, creationTimestamp } }: KubeObject): Promise<string> {
    if (!this.#recent.has(name)) {
      this.#recent.set(name, client.get(namespaces, { namespace: "", name }));
      setTimeout(() => this.#recent.delete(name), NAMESPACE_CACHE_MS).unref();
    }
    const { metadata } = (await this.#recent.get(name)) ?? {};
    return metadata && metadata.creationTimestamp <= creationTimestamp ? metadata.uid : "";
  }
}
