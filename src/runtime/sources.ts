/** Turns what dialects want to read into informers. */

import type { Dialect } from "../dialects/contract/dialect.js";
import type { Api, ListOptions } from "../kube/api.js";
import { type Feed, isRefusal } from "../kube/cache/feed.js";
import { Informer, type InformerOptions } from "../kube/cache/informer.js";
import { configMaps, controllerOf, type KubeObject, type Resource, secrets } from "../kube/objects.js";
import { BY_OWNER, type Indexes, type Watch } from "../model/cluster-reader.js";
import type { NeededFeeds } from "./availability.js";

/** An informer, and the indexes that it was given. */
export interface Source {
  readonly resource: Resource;
  readonly informer: Informer<KubeObject>;
  readonly indexes: Indexes<KubeObject>;
  /** Resolves if the watch is optional and refused. Its informer keeps trying. */
  readonly forbidden?: Promise<void>;
}

/** What all the informers of one process share. */
export interface SourceOptions extends Pick<InformerOptions<KubeObject>, "clock" | "onRestored" | "namespaces"> {
  readonly onError: (resource: Resource, error: unknown) => void;
}

/** Secrets can carry their whole content in an annotation, which makes even a page of metadata large. */
const CONFIG_PAGE_SIZE = 100;

/** The metadata of Secrets and ConfigMaps, which all dialects share. */
export function configSources(client: Api, dialects: readonly Dialect[], options: SourceOptions): Source[] {
  const indexes = Object.fromEntries(dialects.flatMap(({ config }) => Object.entries(config?.indexes ?? {})));
  const alsoIn = ({ kind }: Resource): string[] => dialects.flatMap(({ config }) => config?.alsoIn?.[kind] ?? []);
  return [secrets, configMaps].map((resource: Resource) =>
    sourceFor(
      client,
      { resource, indexes, alsoIn: alsoIn(resource), trim: identityOnly },
      { ...options, metadataOnly: true, pageSize: CONFIG_PAGE_SIZE },
    ),
  );
}

export function sourcesOf(client: Api, watches: readonly Watch[], options: SourceOptions): Source[] {
  const byOwner = {
    [BY_OWNER]: { keysOf: (object: KubeObject): string[] => [controllerOf(object)?.uid ?? []].flat() },
  };
  return watches.map((watch) => sourceFor(client, { ...watch, indexes: { ...watch.indexes, ...byOwner } }, options));
}

export async function fill(sources: readonly Source[], signal: AbortSignal): Promise<void> {
  await Promise.all(
    sources.map(({ informer, forbidden }) => Promise.race([informer.start(signal), forbidden ?? []].flat())),
  );
}

/** The feeds that a dialect reads to serve one namespace, or all. Another dialect's `alsoIn` is none of them. */
export function needsOf(
  { watches, config }: Dialect,
  sources: readonly Source[],
  namespace: string | undefined,
): NeededFeeds {
  const required: Feed[] = [];
  const optional: Feed[] = [];
  for (const { resource, informer } of sources) {
    const watch = watches.find((each) => each.resource === resource);
    const alsoIn = (watch ? watch.alsoIn : config?.alsoIn?.[resource.kind]) ?? [];
    (watch?.optional ? optional : required).push(...informer.feedsOf(namespace, ...alsoIn));
  }
  return { required, optional };
}

function sourceFor(client: Api, watch: Watch, options: SourceOptions & ListOptions): Source {
  const { resource, labelSelector, fieldSelector, trim, alsoIn = [], indexes = {} } = watch;
  let giveWay: () => void;
  const forbidden = new Promise<void>((resolve) => {
    giveWay = resolve;
  });
  const informer = new Informer(client, resource, {
    ...options,
    onError: (error) => (watch.optional && isRefusal(error) ? giveWay() : options.onError(resource, error)),
    namespaces: options.namespaces && [...new Set([...options.namespaces, ...alsoIn])],
    labelSelector,
    fieldSelector,
    trim,
    indexes: Object.fromEntries(Object.entries(indexes).map(([name, { keysOf }]) => [name, keysOf])),
  });
  return { resource, informer, indexes, forbidden };
}

/** Every Secret and ConfigMap in scope is cached, so each keeps as little as it can. */
function identityOnly({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, labels },
  };
}
