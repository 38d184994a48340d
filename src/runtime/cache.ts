import { withoutLastApplied } from "../dialects/shared/slim.js";
import type { Api } from "../kube/api.js";
import type { Informer } from "../kube/cache/informer.js";
import { type Address, configMaps, isA, type KubeObject, type Resource, secrets } from "../kube/objects.js";
import { isOlder } from "../kube/resource-version.js";
import { sameJson } from "../model/json.js";
import { Dependencies } from "./dependencies.js";
import type { Source } from "./sources.js";

export function isConfig(resource: Resource): boolean {
  return resource === secrets || resource === configMaps;
}

export function objectTopic({ plural, apiVersion }: Resource, { namespace, name }: Address): string {
  return `${plural}.${apiVersion} ${namespace}/${name}`;
}

export function indexTopic({ plural }: Resource, index: string, key: string): string {
  return `${plural} ${index}=${key}`;
}

/** The same topic for readers that do not care about status. */
export function specTopic(topic: string): string {
  return `spec ${topic}`;
}

/** One dialect's view of the cluster, and who must hear of each change to it. */
export class Cache {
  /** The Secrets and ConfigMaps that something reads, by topic. The watch on them brings only metadata. */
  readonly #contents = new Map<string, KubeObject>();
  readonly #fetches = new Map<string, Promise<void>>();
  readonly #sources: ReadonlyMap<Resource, Source>;
  readonly #client: Api;
  readonly dependencies = new Dependencies((topic) => this.#contents.delete(topic));

  constructor(client: Api, sources: readonly Source[], wake: (reader: string) => void) {
    this.#client = client;
    this.#sources = new Map(sources.map((source) => [source.resource, source]));
    for (const source of sources) {
      source.informer.subscribe((before, after) => {
        for (const topic of topicsOf(source, before, after)) {
          for (const reader of this.dependencies.readersOf(topic)) wake(reader);
        }
      });
    }
  }

  watches(resource: Resource): boolean {
    return this.#sources.has(resource);
  }

  informerOf(resource: Resource): Informer<KubeObject> {
    const source = this.#sources.get(resource);
    if (!source) throw new Error(`${resource.plural}.${resource.apiVersion} are not watched`);
    return source.informer;
  }

  get<T extends KubeObject>(resource: Resource<T>, at: Address): T | undefined {
    const object = this.informerOf(resource).get(at);
    return isA(resource, object) ? object : undefined;
  }

  list<T extends KubeObject>(resource: Resource<T>, index: string, key: string): T[] {
    return this.informerOf(resource)
      .byIndex(index, key)
      .filter((object) => isA(resource, object));
  }

  /** The whole of a Secret or ConfigMap, if what was fetched is as new as `listed`, its metadata. */
  content(resource: Resource, listed: KubeObject): KubeObject | undefined {
    const fetched = this.#contents.get(objectTopic(resource, listed.metadata));
    return fetched && !isOlder(fetched.metadata.resourceVersion, listed.metadata.resourceVersion) ? fetched : undefined;
  }

  /** One request serves all who ask while it is under way. */
  fetchContent(resource: Resource, at: Address): Promise<void> {
    const topic = objectTopic(resource, at);
    const fetching =
      this.#fetches.get(topic) ??
      this.read(resource, at)
        .then((object) => {
          if (object) this.#contents.set(topic, withoutLastApplied(object));
        })
        .finally(() => this.#fetches.delete(topic));
    this.#fetches.set(topic, fetching);
    return fetching;
  }

  /** Asks the API server, and lets the cache learn from the answer. */
  async read<T extends KubeObject>(resource: Resource<T>, at: Address): Promise<T | undefined> {
    const informer = this.#sources.get(resource)?.informer;
    if (!informer) return this.#client.get(resource, at);
    const object = await informer.read(at);
    return isA(resource, object) ? object : undefined;
  }

  observe(resource: Resource, object: KubeObject): void {
    this.#sources.get(resource)?.informer.observe(object);
  }

  forget(resource: Resource, object: KubeObject): void {
    this.#sources.get(resource)?.informer.forget(object);
  }
}

function topicsOf({ resource, indexes }: Source, before?: KubeObject, after?: KubeObject): Iterable<string> {
  const topics = new Set<string>();
  for (const object of [before, after]) {
    if (!object) continue;
    topics.add(objectTopic(resource, object.metadata));
    for (const [index, { keysOf }] of Object.entries(indexes)) {
      for (const key of keysOf(object)) topics.add(indexTopic(resource, index, key));
    }
  }
  return before && after && onlyStatusChanged(before, after) ? topics : [...topics, ...[...topics].map(specTopic)];
}

function onlyStatusChanged({ metadata: a }: KubeObject, { metadata: b }: KubeObject): boolean {
  return (
    a.generation !== undefined &&
    a.generation === b.generation &&
    sameJson(a.labels, b.labels) &&
    sameJson(a.annotations, b.annotations)
  );
}
