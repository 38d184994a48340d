import type { Api } from "../kube/api.js";
import type { Listing } from "../kube/cache/feed.js";
import type { Informer } from "../kube/cache/informer.js";
import { type Address, configMaps, isA, type KubeObject, type Resource, secrets } from "../kube/objects.js";
import { Pacer } from "../kube/queue/pacer.js";
import { sameJson } from "../model/json.js";
import { ConfigContents } from "./config-contents.js";
import { Dependencies } from "./dependencies.js";
import { DerivedAnswers } from "./derived-answers.js";
import { FetchPermits } from "./fetch-permits.js";
import type { Source } from "./sources.js";
import { feedTopic, indexTopic, objectTopic, specTopic } from "./topics.js";

export function isConfig(resource: Resource): boolean {
  return resource === secrets || resource === configMaps;
}

/** One dialect's view of the cluster, and who must hear of each change to it. */
export class Cache {
  readonly #sources: ReadonlyMap<Resource, Source>;
  readonly dependencies = new Dependencies((topic) => {
    this.contents.drop(topic);
    this.derived.drop(topic);
  });
  readonly fetchPermits = new FetchPermits();
  readonly contents: ConfigContents;
  readonly derived: DerivedAnswers;
  readonly pacer: Pacer;

  constructor(
    private readonly client: Api,
    sources: readonly Source[],
    wake: (reader: string) => void,
    pacer = new Pacer(),
  ) {
    this.pacer = pacer;
    this.contents = new ConfigContents((resource, at) => this.read(resource, at), this.pacer);
    this.derived = new DerivedAnswers(this.dependencies, wake);
    this.#sources = new Map(sources.map((source) => [source.resource, source]));
    for (const source of sources) {
      source.informer.subscribe((before, after) => {
        for (const topic of topicsOf(source, before, after)) this.derived.announce(topic);
      });
      for (const feed of source.informer.feeds) feed.subscribe(() => this.derived.announce(feedTopic(source.resource)));
    }
  }

  watches(resource: Resource): boolean {
    return this.#sources.has(resource);
  }

  sees(resource: Resource, namespace: string): boolean {
    const feeds = this.#sources.get(resource)?.informer.feedsOf(namespace) ?? [];
    return feeds.some(({ state }) => state === "filled");
  }

  listingOf(resource: Resource): Listing | undefined {
    return this.informerOf(resource).feeds[0]?.listing;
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

  /** Asks the API server, and lets the cache learn from the answer. */
  async read<T extends KubeObject>(resource: Resource<T>, at: Address): Promise<T | undefined> {
    const informer = this.#sources.get(resource)?.informer;
    if (!informer) return this.client.get(resource, at);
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

export function onlyStatusChanged({ metadata: a }: KubeObject, { metadata: b }: KubeObject): boolean {
  return (
    a.generation !== undefined &&
    a.generation === b.generation &&
    sameJson(a.labels, b.labels) &&
    sameJson(a.annotations, b.annotations)
  );
}
