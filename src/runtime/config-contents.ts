/** What is kept of the Secrets and ConfigMaps that something reads. The watch on them brings only metadata. */

import { type Address, isOlder, type KubeObject, type Resource, withoutLastApplied } from "../kube/objects.js";
import { sizeOf } from "../kube/queue/byte-budget.js";
import { LaneLimiter } from "../kube/queue/limiter.js";
import type { Pacer } from "../kube/queue/pacer.js";
import type { Extraction } from "../model/cluster-reader.js";
import { settleAll } from "./calls.js";
import { objectTopic, sourceOf } from "./topics.js";

/** For whole objects, which spare a request to a reader that comes just after another. */
const RECENT_BYTES = 8 * 1024 * 1024;
const [MAX_LOADS, MAX_LOADS_PER_NAMESPACE] = [12, 6];

interface Extract {
  /** The version of the object that it was taken from. */
  version: string;
  take(config: KubeObject): void;
}

type Read = (resource: Resource, at: Address) => Promise<KubeObject | undefined>;

export class ConfigContents {
  /** By the object's topic, and then by their own. */
  readonly #extracts = new Map<string, Map<string, Extract>>();
  /** Least recently used first. */
  readonly #recent = new Map<string, { config: KubeObject; bytes: number }>();
  readonly #fetches = new Map<string, Promise<KubeObject | undefined>>();
  readonly #loads = new Map<string, Promise<void>>();
  readonly #places = new LaneLimiter(MAX_LOADS, MAX_LOADS_PER_NAMESPACE);
  #recentBytes = 0;

  constructor(
    private readonly read: Read,
    private readonly pacer: Pacer,
  ) {}

  /** The whole object, if it is still here and as new as `listed`, its metadata. */
  recent(resource: Resource, listed: KubeObject): KubeObject | undefined {
    const topic = objectTopic(resource, listed.metadata);
    const kept = this.#recent.get(topic);
    if (!kept || isBehind(kept.config, listed)) return undefined;
    this.#recent.delete(topic);
    this.#recent.set(topic, kept);
    return kept.config;
  }

  /** The whole object. One request serves all who ask while it is under way. */
  async fetch(resource: Resource, listed: KubeObject): Promise<KubeObject | undefined> {
    const topic = objectTopic(resource, listed.metadata);
    const request = async (): Promise<KubeObject | undefined> => {
      const found = await this.read(resource, listed.metadata);
      return found && this.#keep(topic, withoutLastApplied(found));
    };
    return this.recent(resource, listed) ?? singleFlight(this.#fetches, topic, request);
  }

  /** Undefined until `load` has taken it from a version as new as `listed`. */
  extract<A, V>(
    topic: string,
    listed: KubeObject | undefined,
    extraction: Extraction<A, V>,
    argument: A,
    digest: (text: string) => string,
  ): { readonly value: V } | undefined {
    const source = sourceOf(topic);
    const extracts = this.#extracts.get(source) ?? new Map<string, Extract>();
    const extract = extracts.get(topic) ?? newExtract(extraction, argument, digest);
    this.#extracts.set(source, extracts.set(topic, extract));
    return listed && !isOlder(extract.version, versionOf(listed)) ? extraction.answers.get(extract) : undefined;
  }

  /** Takes the extracts of all its readers from one fetch of an object, so that none of them needs another. */
  load(resource: Resource, listed: KubeObject): Promise<void> {
    const { namespace } = listed.metadata;
    const topic = objectTopic(resource, listed.metadata);
    const takeAll = async (): Promise<void> => {
      const config = await this.fetch(resource, listed);
      if (!config) return;
      const outdated = (): Extract[] =>
        [...(this.#extracts.get(topic)?.values() ?? [])].filter(({ version }) => isOlder(version, versionOf(config)));
      // Readers that come meanwhile add theirs.
      for (let due = outdated(); due.length > 0; due = outdated()) {
        await settleAll(due.map((extract) => this.pacer.run(namespace, () => extract.take(config))));
      }
    };
    return singleFlight(this.#loads, topic, () => this.#places.run({ lane: namespace }, takeAll));
  }

  /** Drops what was kept for a topic that nobody reads any more. */
  drop(topic: string): void {
    this.#evict(topic);
    const source = sourceOf(topic);
    const extracts = this.#extracts.get(source);
    if (extracts?.delete(topic) && extracts.size === 0) this.#extracts.delete(source);
  }

  #keep(topic: string, config: KubeObject): KubeObject {
    const bytes = sizeOf(config);
    this.#evict(topic);
    this.#recent.set(topic, { config, bytes });
    this.#recentBytes += bytes;
    for (const oldest of this.#recent.keys()) {
      if (this.#recentBytes <= RECENT_BYTES) break;
      this.#evict(oldest);
    }
    return config;
  }

  #evict(topic: string): void {
    this.#recentBytes -= this.#recent.get(topic)?.bytes ?? 0;
    this.#recent.delete(topic);
  }
}

export function isBehind(config: KubeObject, listed: KubeObject): boolean {
  return isOlder(versionOf(config), versionOf(listed));
}

function versionOf({ metadata }: KubeObject): string {
  return metadata.resourceVersion;
}

function newExtract<A, V>(extraction: Extraction<A, V>, argument: A, digest: (text: string) => string): Extract {
  return {
    version: "",
    take(config) {
      extraction.answers.set(this, { value: extraction.compute(config, argument, digest) });
      this.version = versionOf(config);
    },
  };
}

function singleFlight<T>(flights: Map<string, Promise<T>>, key: string, start: () => Promise<T>): Promise<T> {
  const flight = flights.get(key) ?? start().finally(() => flights.delete(key));
  flights.set(key, flight);
  return flight;
}
