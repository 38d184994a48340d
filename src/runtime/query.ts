/** Evaluates a pure function over the cache. If it read something that is not loaded, loads that and evaluates it again. */

import type { Clock } from "../kube/clock.js";
import { type Address, isA, type KubeObject, type Resource } from "../kube/objects.js";
import type { ClusterReader, Derivation } from "../model/cluster-reader.js";
import type { Extraction } from "../model/memo.js";
import { type Cache, isConfig } from "./cache.js";
import { isBehind } from "./config-contents.js";
import type { Answer, Evaluator, Refresher } from "./derived-answers.js";
import type { FetchPermit } from "./fetch-permits.js";
import { derivedTopic, extractTopic, feedTopic, indexTopic, objectTopic, specTopic } from "./topics.js";

export type ReaderKeys = Pick<ClusterReader, "keyId" | "digest" | "publicKey">;

export interface QuerySetting {
  readonly cache: Cache;
  readonly keys: ReaderKeys;
  readonly clock: Clock;
}

/** Where `get` looks. A `glance` fetches nothing. */
export type Depth = "glance" | "cache" | "server";
type Note = (topic: string) => void;
type Outcome<T> = { readonly value: T } | undefined;

/** Ends a try, from however deep. */
const UNFINISHED = new Error("the question has to be asked again");

/** The time slice of one evaluation. It begins once a new answer has been computed, so every slice makes progress. */
const TRY_MS = 10;

export class Query implements Evaluator {
  /** What this try lacked, by topic. */
  readonly #wanted = new Map<string, () => Promise<unknown>>();
  /** Likewise, for the Secrets and ConfigMaps that it needs whole. */
  readonly #wantedWhole = new Map<string, () => Promise<unknown>>();
  /** What was fetched for this query. Those of `server` are kept apart, since only they are known to be current. */
  readonly #held = { cache: new Map<string, KubeObject>(), server: new Map<string, KubeObject | undefined>() };
  readonly #setting: QuerySetting;
  readonly #permit: FetchPermit;
  #now: number;
  #progressedAt: number | undefined;

  constructor(setting: QuerySetting) {
    this.#setting = setting;
    this.#permit = setting.cache.fetchPermits.open();
    this.#now = setting.clock.now();
  }

  /** Tries take `namespace`'s turns at the pacer. The first needs none while there is time, unless it is `deferred`. */
  async answer<T>(question: () => T, namespace: string, deferred = false): Promise<T> {
    const { pacer } = this.#setting.cache;
    const attempt = (): Outcome<T> => this.#try(question);
    try {
      let outcome = deferred || pacer.isSpent() ? await pacer.later(namespace, attempt) : attempt();
      while (!outcome) {
        await Promise.all([...this.#wanted.values()].map((fetch) => fetch()));
        for (const fetch of this.#wantedWhole.values()) await fetch();
        // One fetch can end the wait of many questions.
        outcome = await pacer.later(namespace, attempt);
      }
      return outcome.value;
    } finally {
      this.#permit.release();
    }
  }

  view(depth: Depth, note: Note, ignoresStatus = false): ClusterReader {
    const { cache, keys } = this.#setting;
    const topicFor = (resource: Resource, topic: string): string =>
      ignoresStatus && !isConfig(resource) ? specTopic(topic) : topic;
    const specs = (): ClusterReader => this.view(depth, note, true);
    const cluster: ClusterReader = {
      now: this.#now,
      keyId: keys.keyId,
      digest: keys.digest,
      publicKey: keys.publicKey,
      get: (resource, at) => {
        note(topicFor(resource, objectTopic(resource, at)));
        const object = depth === "server" ? this.#direct(resource, at) : this.#cached(depth, resource, at);
        return isA(resource, object) ? object : undefined;
      },
      list: (resource, index, key) => {
        note(topicFor(resource, indexTopic(resource, index, key)));
        return cache.list(resource, index, key);
      },
      exists: (resource, at) => {
        note(topicFor(resource, objectTopic(resource, at)));
        return cache.get(resource, at) !== undefined;
      },
      sees: (resource, namespace) => {
        note(feedTopic(resource));
        return cache.sees(resource, namespace);
      },
      listingOf: (resource) => {
        note(feedTopic(resource));
        return cache.listingOf(resource);
      },
      extract: (resource, at, extraction, argument) =>
        depth === "glance" ? undefined : this.#extract(note, resource, at, extraction, argument),
      derive: (derivation, at) =>
        depth === "glance" ? derivation.compute(at, cluster) : this.#derive(note, derivation, at),
      get specs(): ClusterReader {
        return specs();
      },
    };
    return cluster;
  }

  pace(): void {
    if (this.#progressedAt !== undefined && this.#setting.clock.elapsed() >= this.#progressedAt + TRY_MS)
      throw UNFINISHED;
  }

  evaluate<T>(note: Note, compute: (cluster: ClusterReader) => T): T {
    const value = compute(this.view("cache", note));
    // What was not loaded read as absent, so the answer must not be kept.
    if (this.#lacks) throw UNFINISHED;
    this.#progressedAt ??= this.#setting.clock.elapsed();
    return value;
  }

  refresh(answer: Answer): void {
    this.#setting.cache.derived.refresh(answer, this);
  }

  get #lacks(): boolean {
    return this.#wanted.size + this.#wantedWhole.size > 0;
  }

  #try<T>(question: () => T): Outcome<T> {
    this.#wanted.clear();
    this.#wantedWhole.clear();
    this.#progressedAt = undefined;
    this.#now = this.#setting.clock.now();
    this.#setting.cache.derived.expire(this.#now);
    try {
      const value = question();
      return this.#lacks ? undefined : { value };
    } catch (error) {
      // What was not loaded read as absent, and may be the cause.
      if (error === UNFINISHED || this.#lacks) return undefined;
      throw error;
    }
  }

  #cached(depth: Depth, resource: Resource, at: Address): KubeObject | undefined {
    const { cache } = this.#setting;
    if (!isConfig(resource)) return cache.get(resource, at);
    const listed = depth === "glance" ? undefined : cache.get(resource, at);
    if (!listed) return undefined;
    const topic = objectTopic(resource, at);
    const config = cache.contents.recent(resource, listed) ?? this.#held.cache.get(topic);
    if (config && !isBehind(config, listed)) return config;
    this.#wantedWhole.set(topic, async () => {
      const fetched = await this.#permit.fetch(at.namespace, () => cache.contents.fetch(resource, listed));
      if (fetched) this.#held.cache.set(topic, fetched);
    });
    return undefined;
  }

  #direct(resource: Resource, at: Address): KubeObject | undefined {
    const topic = objectTopic(resource, at);
    const held = this.#held.server;
    if (held.has(topic)) return held.get(topic);
    const read = (): Promise<KubeObject | undefined> => this.#setting.cache.read(resource, at);
    if (!isConfig(resource)) this.#wanted.set(topic, async () => held.set(topic, await read()));
    else this.#wantedWhole.set(topic, async () => held.set(topic, await this.#permit.fetch(at.namespace, read)));
    return undefined;
  }

  #extract<A, V>(
    note: Note,
    resource: Resource,
    at: Address,
    extraction: Extraction<A, V>,
    argument: A,
  ): V | undefined {
    const { cache, keys } = this.#setting;
    const source = objectTopic(resource, at);
    const topic = extractTopic(source, extraction.name, argument);
    note(source);
    note(topic);
    const listed = cache.get(resource, at);
    const extract = cache.contents.extract(topic, listed, extraction, argument, keys.digest);
    if (listed && !extract) this.#wanted.set(`extracts of ${source}`, () => cache.contents.load(resource, listed));
    return extract?.value;
  }

  #derive<V>(note: Note, derivation: Derivation<V>, at: Address): V {
    const topic = derivedTopic(derivation.name, at);
    note(topic);
    const answer = this.#setting.cache.derived.answerOf(topic, derivation, at, refresherFor(this.#setting));
    this.refresh(answer);
    const kept = derivation.answers.get(answer);
    if (!kept) throw new Error(`two derivations are named "${derivation.name}"`);
    return kept.value;
  }
}

function refresherFor(setting: QuerySetting): Refresher {
  return (answer) => {
    const query = new Query(setting);
    return query.answer(() => query.refresh(answer), answer.namespace, true);
  };
}
