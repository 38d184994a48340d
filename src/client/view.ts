import { pause } from "../kube/backoff.js";
import { hasStatus } from "../kube/errors.js";
import { formatTime } from "../model/time.js";
import { type Cluster, NOT_INSTALLED } from "./cluster.js";
import { detailOf, type Facts, slotsOf, summarize } from "./definitions.js";
import { DialectCache } from "./dialect-cache.js";
import { explainError, UserError } from "./errors.js";
import { explain } from "./explain.js";
import { graphOf } from "./graph.js";
import { newestFirst, summarizeRun } from "./runs.js";
import type { DefinitionDetail, DefinitionSummary, Explanation, Graph, Ref, RunSummary, ViewEvent } from "./types.js";

const BATCH_MS = 100;
const PROBE_MS = 2000;

/** The definitions and runs of every dialect that the user may read, kept up to date until the cluster's signal aborts. */
export class View {
  readonly #cluster: Cluster;
  readonly #namespace: string | undefined;
  readonly #caches = new Map<string, DialectCache>();
  readonly #listeners = new Set<(event: ViewEvent) => void>();
  readonly #touched = { definitions: new Map<string, Ref>(), runs: new Map<string, Ref>() };
  #batch: NodeJS.Timeout | undefined;
  #problem: string | undefined;
  /** The kinds of definition that are installed, but closed to this user. */
  readonly forbidden: string[] = [];

  private constructor(cluster: Cluster, namespace: string | undefined) {
    this.#cluster = cluster;
    this.#namespace = namespace;
  }

  /** Of one namespace, or of all. Rejects if nothing at all can be read. */
  static async open(cluster: Cluster, namespace?: string): Promise<View> {
    const view = new View(cluster, namespace);
    const scope = { namespaces: namespace ? [namespace] : undefined, onError: (error: unknown) => view.#lose(error) };
    const opened = await Promise.allSettled(
      cluster.adapters.map((adapter) => DialectCache.open(cluster, adapter, scope)),
    );
    let refusal: unknown;
    for (const [position, result] of opened.entries()) {
      if (result.status === "fulfilled") {
        view.#caches.set(result.value.adapter.dialect.name, result.value);
        result.value.subscribe((what, ref) => view.#touch(what, ref));
      } else if (hasStatus(result.reason, 403)) {
        refusal ??= result.reason;
        view.forbidden.push(cluster.adapters[position]?.definitions.kind ?? "");
      } else if (!hasStatus(result.reason, 404)) throw result.reason;
    }
    if (view.#caches.size === 0) throw refusal ?? new UserError(NOT_INSTALLED);
    return view;
  }

  /** Why what it shows may be out of date. */
  get problem(): string | undefined {
    return this.#problem;
  }

  /** By namespace and name. */
  definitions(): DefinitionSummary[] {
    return this.#all().map(summarize);
  }

  summary(ref: Ref): DefinitionSummary | undefined {
    return this.#read(ref, summarize);
  }

  definition(ref: Ref): DefinitionDetail | undefined {
    return this.#read(ref, detailOf);
  }

  explain(ref: Ref): Explanation | undefined {
    return this.#read(ref, explain);
  }

  /** The coming slots of its schedule, even if it is suspended. */
  slots(ref: Ref, count: number): string[] {
    return this.#read(ref, (facts) => slotsOf(facts, count).map(formatTime)) ?? [];
  }

  /** No edge crosses namespaces, so one can be drawn alone. */
  graph(namespace?: string): Graph {
    const within = this.#all().filter(({ object }) => !namespace || object.metadata.namespace === namespace);
    return graphOf(within.map((facts) => ({ ...facts.description, ...summarize(facts) })));
  }

  /** Newest first, those without a definition included. */
  runs(): RunSummary[] {
    return [...this.#caches.values()]
      .flatMap((cache) => cache.runs().map((run) => ({ adapter: cache.adapter, run })))
      .sort((a, b) => newestFirst(a.run, b.run))
      .map(({ adapter, run }) => summarizeRun(adapter, run));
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

  #all(): Facts[] {
    const key = ({ object: { metadata } }: Facts): string => `${metadata.namespace} ${metadata.name}`;
    return [...this.#caches.values()]
      .flatMap((cache) => cache.definitions())
      .sort((a, b) => Number(key(a) > key(b)) - Number(key(a) < key(b)));
  }

  #read<T>(ref: Ref, answer: (facts: Facts) => T): T | undefined {
    const facts = this.#caches.get(ref.dialect)?.definition(ref);
    return facts && answer(facts);
  }

  #emit(event: ViewEvent): void {
    for (const listener of this.#listeners) listener(event);
  }

  #touch(what: "definitions" | "runs", ref: Ref): void {
    this.#touched[what].set(`${ref.dialect}/${ref.namespace}/${ref.name}`, ref);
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
    void this.#awaitReturn();
  }

  /** A watch that is open again says nothing until something changes, so ask. */
  async #awaitReturn(): Promise<void> {
    const { client, signal } = this.#cluster;
    const options = { namespace: this.#namespace, pageSize: 1, metadataOnly: true, signal };
    const resources = [...this.#caches.values()].flatMap(({ adapter }) => [
      adapter.definitions,
      adapter.dialect.runs.resource,
    ]);
    while (!signal.aborted) {
      await pause(PROBE_MS, signal);
      const answers = await Promise.allSettled(resources.map((resource) => client.pages(resource, options).next()));
      if (answers.some(({ status }) => status === "rejected")) continue;
      this.#problem = undefined;
      this.#emit({ type: "connection" });
      return;
    }
  }
}
