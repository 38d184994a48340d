import type { ClusterReader } from "../dialects/contract/cluster-reader.js";
import type { Clock } from "../kube/clock.js";
import { type Address, isA, type KubeObject, type Resource } from "../kube/objects.js";
import { type Cache, indexTopic, isConfig, objectTopic, specTopic } from "./cache.js";

type ReaderKeys = Pick<ClusterReader, "keyId" | "digest" | "publicKey">;
/** What a question read that has to be fetched, by topic. */
type Wanted = Map<string, () => Promise<unknown>>;
type Finder = (resource: Resource, at: Address, wanted: Wanted) => KubeObject | undefined;

/** One reconcile's reading: it puts pure questions to the cache, fetching what they lack and noting what they read. */
export class TrackedReader {
  readonly #topics = new Set<string>();
  readonly #cache: Cache;
  readonly #keys: ReaderKeys;
  readonly #clock: Clock;
  readonly #reader: string | undefined;

  constructor(cache: Cache, keys: ReaderKeys, clock: Clock, reader: string | undefined) {
    this.#cache = cache;
    this.#keys = keys;
    this.#clock = clock;
    this.#reader = reader;
  }

  ask<T>(question: (cluster: ClusterReader) => T): Promise<T> {
    return this.#untilComplete(question, (resource, at, wanted) => {
      const cached = this.#cache.get(resource, at);
      if (!cached || !isConfig(resource)) return cached;
      const content = this.#cache.content(resource, cached);
      if (!content) wanted.set(objectTopic(resource, at), () => this.#cache.fetchContent(resource, at));
      return content;
    });
  }

  /** Like `ask`, but every `get` goes to the API server. For answers that cannot be taken back. */
  confirm<T>(question: (cluster: ClusterReader) => T): Promise<T> {
    const read = new Map<string, KubeObject | undefined>();
    return this.#untilComplete(question, (resource, at, wanted) => {
      const topic = objectTopic(resource, at);
      if (!read.has(topic)) wanted.set(topic, async () => read.set(topic, await this.#cache.read(resource, at)));
      return read.get(topic);
    });
  }

  /** A view for looking only: it tracks nothing, and Secrets and ConfigMaps read as absent. */
  static glance(cache: Cache, keys: ReaderKeys, clock: Clock): ClusterReader {
    return new TrackedReader(cache, keys, clock, undefined).#view(
      (resource, at) => (isConfig(resource) ? undefined : cache.get(resource, at)),
      new Map(),
    );
  }

  end(): void {
    if (this.#reader) this.#cache.dependencies.settle(this.#reader, this.#topics);
  }

  async #untilComplete<T>(question: (cluster: ClusterReader) => T, find: Finder): Promise<T> {
    for (;;) {
      const wanted: Wanted = new Map();
      try {
        const answer = question(this.#view(find, wanted));
        if (wanted.size === 0) return answer;
      } catch (error) {
        // What was not loaded read as absent, and may be the cause.
        if (wanted.size === 0) throw error;
      }
      await Promise.all([...wanted.values()].map((fetch) => fetch()));
    }
  }

  #view(find: Finder, wanted: Wanted): ClusterReader {
    const now = this.#clock.now();
    const { keyId, digest, publicKey } = this.#keys;
    const view = (ignoreStatus: boolean): ClusterReader => {
      const note = (resource: Resource, topic: string): void =>
        this.#note(ignoreStatus && !isConfig(resource) ? specTopic(topic) : topic);
      return {
        now,
        keyId,
        digest,
        publicKey,
        get: (resource, at) => {
          note(resource, objectTopic(resource, at));
          const object = find(resource, at, wanted);
          return isA(resource, object) ? object : undefined;
        },
        list: (resource, index, key) => {
          note(resource, indexTopic(resource, index, key));
          return this.#cache.list(resource, index, key);
        },
        get specs(): ClusterReader {
          return view(true);
        },
      };
    };
    return view(false);
  }

  #note(topic: string): void {
    if (!this.#reader) return;
    this.#topics.add(topic);
    this.#cache.dependencies.add(this.#reader, topic);
  }
}
