import type { ClientAdapter, Description } from "../dialects/contract/client-adapter.js";
import type { OwnedRun } from "../dialects/contract/definitions.js";
import { absorb } from "../engine/triggers/absorb.js";
import type { Informer, InformerOptions } from "../kube/cache/informer.js";
import { type Indexes, keyOf } from "../kube/cache/store.js";
import { hasStatus } from "../kube/errors.js";
import { type Address, controllerOf, type KubeObject, type Resource, withoutLastApplied } from "../kube/objects.js";
import { BY_OWNER } from "../model/cluster-reader.js";
import { perObject } from "../model/memoize.js";
import { unsupportedFormat } from "../model/stored/status.js";
import { type Cluster, embedsRuns } from "./cluster.js";
import { readerOver } from "./cluster-reader.js";
import type { Facts } from "./definitions.js";
import { newestFirst, runIn } from "./runs.js";
import type { Ref } from "./types.js";
import { type Upstreams, upstreamsFor } from "./upstreams.js";
import { poll, watch } from "./watch.js";

const BY_RUN = "view-run";
const BY_DEFINITION = "view-definition";

export interface CacheScope extends Pick<InformerOptions<KubeObject>, "namespaces" | "onError"> {
  /** The one definition that is needed, for a user who may get it but not list its kind. */
  readonly atLeast?: Address;
  /** Only that definition is read, and only the runs with this label, if one is given. */
  readonly alone?: { readonly runSelector?: string };
}
type RunOf = (object: KubeObject) => OwnedRun | undefined;
type CacheOf = (resource: Resource, options: InformerOptions<KubeObject>) => Promise<Informer<KubeObject>>;

/** One dialect's definitions and runs, kept up to date. */
export class DialectCache {
  readonly #informers: ReadonlyMap<Resource, Informer<KubeObject>>;
  readonly #describe: (object: KubeObject) => Description;
  /** It holds only the definition that it was opened for. */
  isPartial = false;

  private constructor(
    readonly adapter: ClientAdapter,
    private readonly definitionCache: Informer<KubeObject>,
    private readonly runCache: Informer<KubeObject>,
    private readonly runOf: RunOf,
  ) {
    this.#informers = new Map([
      [adapter.definitions, definitionCache],
      [adapter.dialect.runs.resource, runCache],
    ]);
    this.#describe = perObject((object: KubeObject) => describe(adapter, object));
  }

  static async open(
    cluster: Cluster,
    adapter: ClientAdapter,
    { atLeast, alone, ...scope }: CacheScope,
  ): Promise<DialectCache> {
    let isPartial = false;
    const cache = await DialectCache.over(adapter, async (resource, options) => {
      const isDefinition = resource === adapter.definitions;
      const only = isDefinition
        ? { fieldSelector: `metadata.name=${atLeast?.name}` }
        : { labelSelector: alone?.runSelector };
      try {
        return (await watch(cluster, resource, { ...scope, ...options, ...(alone && only) })).cache;
      } catch (error) {
        if (!atLeast || !isDefinition || !hasStatus(error, 403)) throw error;
        isPartial = true;
        return poll(cluster, resource, atLeast, { ...scope, ...options });
      }
    });
    cache.isPartial = isPartial;
    return cache;
  }

  static async over(adapter: ClientAdapter, cacheOf: CacheOf): Promise<DialectCache> {
    const { resource } = adapter.dialect.runs;
    const runOf: RunOf = perObject((object: KubeObject) => runIn(adapter, object));
    const keys = (object: KubeObject, name: string | undefined): string[] =>
      name === undefined ? [] : [keyOf({ namespace: object.metadata.namespace, name })];
    const indexes: Indexes<KubeObject> = {
      [BY_RUN]: (object) => keys(object, runOf(object)?.name),
      [BY_DEFINITION]: (object) => keys(object, runOf(object)?.definition),
    };
    const runs = cacheOf(resource, asOperatorCaches(adapter, resource, indexes));
    const definitions = embedsRuns(adapter)
      ? runs
      : cacheOf(adapter.definitions, asOperatorCaches(adapter, adapter.definitions));
    return new DialectCache(adapter, ...(await Promise.all([definitions, runs])), runOf);
  }

  refs(): Ref[] {
    const dialect = this.adapter.dialect.name;
    return [...this.definitionCache.all()].map(({ metadata: { namespace, name } }) => ({ dialect, namespace, name }));
  }

  definition(at: Address): Facts | undefined {
    const object = this.definitionCache.get(at);
    return object && this.#factsOf(object);
  }

  upstreamsOf(facts: Facts): Upstreams {
    return upstreamsFor(facts, (object) => this.#factsOf(object), readerOver(this.#informers));
  }

  runs(): OwnedRun[] {
    return [...this.runCache.all()].flatMap((object) => this.runOf(object) ?? []);
  }

  runsNaming(definition: Address): OwnedRun[] {
    return this.runCache.byIndex(BY_DEFINITION, keyOf(definition)).flatMap((run) => this.runOf(run) ?? []);
  }

  run(at: Address): OwnedRun | undefined {
    const [object] = this.runCache.byIndex(BY_RUN, keyOf(at));
    return object && this.runOf(object);
  }

  /** Tells of each definition and run that a change touches. */
  subscribe(touch: (what: "definitions" | "runs", ref: Ref) => void): void {
    const ref = ({ metadata }: KubeObject, name: string): Ref => ({
      dialect: this.adapter.dialect.name,
      namespace: metadata.namespace,
      name,
    });
    this.definitionCache.subscribe((...versions) => {
      for (const object of versions) if (object) touch("definitions", ref(object, object.metadata.name));
    });
    this.runCache.subscribe((...versions) => {
      for (const run of versions.map((object) => object && this.runOf(object))) {
        if (run) touch("runs", ref(run.object, run.name));
        if (run?.definition) touch("definitions", ref(run.object, run.definition));
      }
    });
  }

  #factsOf(object: KubeObject): Facts {
    const { adapter } = this;
    const reader = readerOver(this.#informers);
    const { definitions } = adapter.dialect;
    const { now } = reader;
    const definition = definitions?.read(object, reader) ?? {
      createdAt: Date.parse(object.metadata.creationTimestamp),
    };
    const runs = (definitions?.runs(object, reader) ?? this.runsNaming(object.metadata)).sort(newestFirst);
    const memory = absorb(definitions?.memory(object, reader) ?? {}, runs, definition, now);
    return { adapter, object, description: this.#describe(object), definition, memory, runs, now };
  }
}

function describe(adapter: ClientAdapter, object: KubeObject): Description {
  const why = unsupportedFormat(object);
  if (!why) return adapter.describe(object);
  return { ...adapter.describe({ ...object, status: undefined }), readiness: { state: "stalled", why } };
}

/** With the dialect's own indexes, which its readers need, and its trim, which keeps a long history small. */
function asOperatorCaches(
  { dialect }: ClientAdapter,
  resource: Resource,
  ours: Indexes<KubeObject> = {},
): InformerOptions<KubeObject> {
  const { trim = withoutLastApplied, indexes = {} } = dialect.watches.find((it) => it.resource === resource) ?? {};
  return {
    trim,
    indexes: {
      ...Object.fromEntries(Object.entries(indexes).map(([name, { keysOf }]) => [name, keysOf])),
      [BY_OWNER]: (object) => [controllerOf(object)?.uid ?? []].flat(),
      ...ours,
    },
  };
}
