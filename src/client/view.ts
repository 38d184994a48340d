import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import { pause } from "../kube/backoff.js";
import { ApiError, hasStatus, NetworkError } from "../kube/errors.js";
import type { Run } from "../model/run.js";
import { formatTime } from "../model/time.js";
import type { Cluster } from "./cluster.js";
import { EMPTY_CLUSTER } from "./cluster-reader.js";
import { detailOf, type Facts, type KnownSchedule, knownScheduleOf, slotsOf, summarize } from "./definitions.js";
import { type CacheScope, DialectCache } from "./dialect-cache.js";
import { explainError, NotInstalled } from "./errors.js";
import { explain } from "./explain.js";
import { type FoundDefinition, type FoundRun, readable, refTo, selectorForRunsOf } from "./find.js";
import { graphOf } from "./graph.js";
import { newestFirst, summarizeRun } from "./runs.js";
import {
  byName,
  type DefinitionDetail,
  type DefinitionSummary,
  type Explanation,
  type Graph,
  keyOf,
  type Ref,
  type RunSummary,
  refOf,
  type ViewEvent,
  type WaitProgress,
} from "./types.js";
import { NO_UPSTREAMS, progressOf } from "./upstreams.js";

type Focus = Pick<CacheScope, "atLeast" | "alone">;

const BATCH_MS = 100;
/** A connection that hangs is noticed within the sum of these. */
const PROBE = { everyMs: 3000, patienceMs: 7000 };

/** The definitions and runs of every dialect that the user may read, kept up to date until the cluster's signal aborts. */
export class View {
  readonly #cluster: Cluster;
  readonly #namespaces: readonly string[] | undefined;
  readonly #focus: Focus;
  #caches = new Map<string, DialectCache>();
  /** Ends the watches of the present caches. */
  #watches = new AbortController();
  readonly #listeners = new Set<(event: ViewEvent) => void>();
  readonly #touched = { definitions: new Map<string, Ref>(), runs: new Map<string, Ref>() };
  #batch: NodeJS.Timeout | undefined;
  #problem: string | undefined;
  /** The kinds of definition that are installed, but closed to this user. */
  forbidden: readonly string[] = [];
  /** Set while the cluster refuses all of them, after it had allowed some. */
  refusal: string | undefined;

  private constructor(cluster: Cluster, namespaces: readonly string[] | undefined, focus: Focus = {}) {
    this.#cluster = cluster;
    this.#namespaces = namespaces;
    this.#focus = focus;
  }

  /** Of some namespaces, or of all. Rejects if nothing at all can be read. */
  static open(cluster: Cluster, namespaces?: string | readonly string[]): Promise<View> {
    return new View(cluster, namespaces ? [namespaces].flat() : undefined).#start();
  }

  /** Of a definition's namespace. Only of the definition and its runs if `alone`, or if the user may not list others. */
  static async around(cluster: Cluster, found: FoundDefinition, alone: boolean): Promise<View> {
    const { adapter, at } = found;
    const focus = { atLeast: at, alone: alone ? { runSelector: await selectorForRunsOf(cluster, found) } : undefined };
    return new View({ ...cluster, adapters: [adapter] }, [at.namespace], focus).#start();
  }

  /** It lacks the other definitions, and so any upstreams. */
  get isPartial(): boolean {
    return [...this.#caches.values()].some(({ isPartial }) => isPartial);
  }

  /** Why what it shows may be out of date. */
  get problem(): string | undefined {
    return this.#problem;
  }

  /** By namespace and name. */
  definitions(): DefinitionSummary[] {
    return this.summaries(this.refs());
  }

  summaries(refs: readonly Ref[]): DefinitionSummary[] {
    return refs.toSorted(byName).flatMap((ref) => this.summary(ref) ?? []);
  }

  /** Of every definition. It costs far less than their summaries. */
  refs(): Ref[] {
    return [...this.#caches.values()].flatMap((cache) => cache.refs());
  }

  summary(ref: Ref): DefinitionSummary | undefined {
    return this.#read(ref, summarize);
  }

  definition(ref: Ref): DefinitionDetail | undefined {
    return this.#read(ref, detailOf);
  }

  /** `withUpstreams` is false for someone who may not see them. */
  explain(ref: Ref, withUpstreams = true): Explanation | undefined {
    return this.#read(ref, (facts, cache) => explain(facts, withUpstreams ? cache.upstreamsOf(facts) : NO_UPSTREAMS));
  }

  progress(ref: Ref, withUpstreams = true): WaitProgress | undefined {
    return this.#read(ref, (facts, cache) =>
      progressOf(facts, withUpstreams ? cache.upstreamsOf(facts) : NO_UPSTREAMS),
    );
  }

  /** The coming slots of its schedule, even if it is suspended. */
  slots(ref: Ref, count: number): string[] {
    return this.#read(ref, (facts) => slotsOf(facts, count).map(formatTime)) ?? [];
  }

  scheduleOf(ref: Ref): KnownSchedule | undefined {
    return this.#read(ref, knownScheduleOf);
  }

  graph(refs: readonly Ref[] = this.refs()): Graph {
    const all = refs.toSorted(byName).flatMap((ref) => this.#read(ref, (facts) => facts) ?? []);
    return graphOf(all.map((facts) => ({ ...facts.description, ...summarize(facts) })));
  }

  /** Newest first, those without a definition included. */
  runs(): RunSummary[] {
    return [...this.#caches.values()]
      .flatMap((cache) => cache.runs().map((run) => ({ adapter: cache.adapter, run })))
      .sort((a, b) => newestFirst(a.run, b.run))
      .map(({ adapter, run }) => summarizeRun(adapter, run));
  }

  /** The runs that name a definition, unsorted. It costs far less than their summaries. */
  storedRuns(ref: Ref): Run[] {
    return this.#caches.get(ref.dialect)?.runsNaming(ref) ?? [];
  }

  /** Oldest first. The caches keep these whole. */
  unfinishedRuns(): FoundRun[] {
    return [...this.#caches.values()]
      .flatMap((cache) => cache.runs().flatMap((run) => (run.state.finish ? [] : { adapter: cache.adapter, run })))
      .sort((a, b) => newestFirst(b.run, a.run));
  }

  /** For its attempts and parameters, use `findRun`. */
  run(ref: Ref): RunSummary | undefined {
    const cache = this.#caches.get(ref.dialect);
    const run = cache?.run(ref);
    return cache && run && summarizeRun(cache.adapter, run);
  }

  /** Changes come in batches, at most ten a second. Returns a function that unsubscribes. */
  subscribe(listener: (event: ViewEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #read<T>(ref: Ref, answer: (facts: Facts, cache: DialectCache) => T): T | undefined {
    const cache = this.#caches.get(ref.dialect);
    const facts = cache?.definition(ref);
    return cache && facts && answer(facts, cache);
  }

  async #start(): Promise<View> {
    await this.#fill();
    void this.#probeConnection();
    return this;
  }

  #emit(event: ViewEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  #touch(what: "definitions" | "runs", ref: Ref): void {
    this.#touched[what].set(keyOf(ref), ref);
    this.#batch ??= setTimeout(() => {
      const { definitions, runs } = this.#touched;
      const event: ViewEvent = { type: "changed", definitions: [...definitions.values()], runs: [...runs.values()] };
      definitions.clear();
      runs.clear();
      this.#batch = undefined;
      this.#emit(event);
    }, BATCH_MS).unref();
  }

  #lose(error: unknown): void {
    if (this.#problem !== undefined) return;
    this.#problem = explainError(error);
    this.#emit({ type: "connection", problem: this.#problem });
  }

  /** Reads everything anew, and replaces the caches if that works. */
  async #fill(): Promise<void> {
    const watches = new AbortController();
    const cluster = { ...this.#cluster, signal: AbortSignal.any([this.#cluster.signal, watches.signal]) };
    const namespaces = this.#namespaces;
    const scope = { namespaces, ...this.#focus, onError: (error: unknown) => this.#lose(error) };
    const refusals = new Map<string, unknown>();
    const open = (adapter: ClientAdapter): Promise<DialectCache | undefined> =>
      DialectCache.open(cluster, adapter, scope).catch((error: unknown) => {
        if (!hasStatus(error, 403, 404)) throw error;
        if (error.status === 403) refusals.set(adapter.definitions.kind, error);
        return undefined;
      });
    try {
      const caches = (await Promise.all(cluster.adapters.map(open))).filter((cache) => cache !== undefined);
      const forbidden = cluster.adapters.map(({ definitions }) => definitions.kind).filter((it) => refusals.has(it));
      if (caches.length === 0) throw refusals.get(forbidden[0] ?? "") ?? new NotInstalled();
      for (const cache of caches) cache.subscribe((what, ref) => this.#touch(what, ref));
      this.#caches = new Map(caches.map((cache) => [cache.adapter.dialect.name, cache]));
      this.forbidden = forbidden;
    } catch (error) {
      watches.abort();
      throw error;
    }
    this.#watches.abort();
    this.#watches = watches;
  }

  /** A watch says nothing when its connection hangs, nor when it is back, so the server is asked. */
  async #probeConnection(): Promise<void> {
    const { signal } = this.#cluster;
    for (await pause(PROBE.everyMs, signal); !signal.aborted; await pause(PROBE.everyMs, signal)) {
      try {
        await probe(this.#cluster);
        if (this.#problem !== undefined) await this.#recover();
      } catch (error) {
        // A refused watch may concern one kind. This error is from listing them all again, so all access is lost.
        if (this.refusal === undefined && hasStatus(error, 401, 403) && (await isReady(this.#cluster))) {
          this.refusal = explainError(error);
          this.#problem = undefined;
        }
        if (!signal.aborted) this.#lose(error);
      }
    }
  }

  /** The old watches may still hang, so the view is live again only once it has read everything anew. */
  async #recover(): Promise<void> {
    const listAll = (): Record<"definitions" | "runs", Ref[]> => ({
      definitions: this.refs(),
      runs: this.runs().map(refOf),
    });
    const before = listAll();
    await this.#fill();
    const after = listAll();
    for (const what of ["definitions", "runs"] as const) {
      // What may no longer be listed has not been deleted.
      for (const ref of [...before[what], ...after[what]]) if (this.#caches.has(ref.dialect)) this.#touch(what, ref);
    }
    [this.#problem, this.refusal] = [undefined, undefined];
    this.#emit({ type: "connection" });
  }
}

/** A view of the definition, and of the rest of its namespace only if its upstreams count and it can have any. */
export async function viewAround(
  cluster: Cluster,
  found: FoundDefinition,
  withUpstreams = true,
): Promise<{ view: View; ref: Ref }> {
  const { adapter, at } = found;
  const object = readable(found);
  const { after, onChange } = adapter.dialect.definitions?.read(object, EMPTY_CLUSTER) ?? {};
  const mayFollow = Boolean(after?.length || (onChange && adapter.describe(object).inputs.length > 0));
  return { view: await View.around(cluster, found, !(withUpstreams && mayFollow)), ref: refTo(adapter, at) };
}

/** Throws if the API server does not answer. A 4xx or 5xx counts as an answer. */
async function probe({ client, signal }: Cluster): Promise<void> {
  const patience = AbortSignal.timeout(PROBE.patienceMs);
  try {
    await client.request({ method: "GET", path: "/version", signal: patience });
  } catch (error) {
    signal.throwIfAborted();
    if (patience.aborted) throw new NetworkError(`no answer within ${PROBE.patienceMs / 1000} s`);
    if (!(error instanceof ApiError)) throw error;
  }
}

/** An API server that is starting refuses everyone, until it has read its roles. */
function isReady({ client }: Cluster): Promise<boolean> {
  const signal = AbortSignal.timeout(PROBE.patienceMs);
  return client.request({ method: "GET", path: "/readyz", signal }).then(
    () => true,
    // Its "ok" is no JSON, so that is an error too.
    (error: unknown) => !hasStatus(error, 403, 500, 503),
  );
}
