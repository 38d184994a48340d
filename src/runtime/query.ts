/** Evaluates a pure function over the cache. If it read something that is not loaded, loads that and evaluates it again. */

import type { Listing } from "../kube/cache/feed.js";
import type { Clock } from "../kube/clock.js";
import { type Address, isA, type KubeObject, type Resource } from "../kube/objects.js";
import type { ClusterReader, Derivation, Extraction } from "../model/cluster-reader.js";
import type { Instant } from "../model/time.js";
import { type Cache, isConfig } from "./cache.js";
import { isBehind } from "./config-contents.js";
import type { Answer, Evaluator, Refresher } from "./derived-answers.js";
import type { FetchPermit } from "./fetch-permits.js";
import { derivedTopic, extractTopic, feedTopic, indexTopic, objectTopic, specTopic } from "./topics.js";

export type ReaderKeys = Pick<ClusterReader, "keyId" | "digest" | "publicKey">;

export interface QueryContext {
  readonly cache: Cache;
  readonly keys: ReaderKeys;
  readonly clock: Clock;
}

/** Where `get` looks. `cache` fetches the Secrets and ConfigMaps that it lacks, and `memory` fetches nothing. */
export type Depth = "memory" | "cache" | "server";
type Note = (topic: string) => void;
/** Undefined if the try lacked something, or ran out of time. */
type TryResult<T> = { readonly value: T } | undefined;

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
  readonly context: QueryContext;
  readonly #permit: FetchPermit;
  /** One instant for all reads of a try. */
  now: Instant;
  #progressedAt: number | undefined;

  constructor(context: QueryContext) {
    this.context = context;
    this.#permit = context.cache.fetchPermits.open();
    this.now = context.clock.now();
  }

  /** Tries take `namespace`'s turns at the pacer. The first needs none while there is time, unless it is `deferred`. */
  async answer<T>(question: () => T, namespace: string, deferred = false): Promise<T> {
    const { pacer } = this.context.cache;
    const attempt = (): TryResult<T> => this.#try(question);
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

  pace(): void {
    if (this.#progressedAt !== undefined && this.context.clock.elapsed() >= this.#progressedAt + TRY_MS)
      throw UNFINISHED;
  }

  evaluate<T>(note: Note, compute: (cluster: ClusterReader) => T): T {
    const value = compute(new QueryReader(this, "cache", note));
    // What was not loaded read as absent, so the answer must not be kept.
    if (this.#lacks) throw UNFINISHED;
    this.#progressedAt ??= this.context.clock.elapsed();
    return value;
  }

  refresh(answer: Answer): void {
    this.context.cache.derived.refresh(answer, this);
  }

  get #lacks(): boolean {
    return this.#wanted.size + this.#wantedWhole.size > 0;
  }

  #try<T>(question: () => T): TryResult<T> {
    this.#wanted.clear();
    this.#wantedWhole.clear();
    this.#progressedAt = undefined;
    this.now = this.context.clock.now();
    this.context.cache.derived.expire(this.now);
    try {
      const value = question();
      return this.#lacks ? undefined : { value };
    } catch (error) {
      // What was not loaded read as absent, and may be the cause.
      if (error === UNFINISHED || this.#lacks) return undefined;
      throw error;
    }
  }

  cached(depth: Depth, resource: Resource, at: Address): KubeObject | undefined {
    const { cache } = this.context;
    if (!isConfig(resource)) return cache.get(resource, at);
    const listed = depth === "memory" ? undefined : cache.get(resource, at);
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

  direct(resource: Resource, at: Address): KubeObject | undefined {
    const topic = objectTopic(resource, at);
    const held = this.#held.server;
    if (held.has(topic)) return held.get(topic);
    const read = (): Promise<KubeObject | undefined> => this.context.cache.read(resource, at);
    if (!isConfig(resource)) this.#wanted.set(topic, async () => held.set(topic, await read()));
    else this.#wantedWhole.set(topic, async () => held.set(topic, await this.#permit.fetch(at.namespace, read)));
    return undefined;
  }

  extract<A, V>(note: Note, resource: Resource, at: Address, extraction: Extraction<A, V>, argument: A): V | undefined {
    const { cache, keys } = this.context;
    const source = objectTopic(resource, at);
    const topic = extractTopic(source, extraction.name, argument);
    note(source);
    note(topic);
    const listed = cache.get(resource, at);
    const extract = cache.contents.extract(topic, listed, extraction, argument, keys.digest);
    if (listed && !extract) this.#wanted.set(`extracts of ${source}`, () => cache.contents.load(resource, listed));
    return extract?.value;
  }

  derive<V>(note: Note, derivation: Derivation<V>, at: Address): V {
    const topic = derivedTopic(derivation.name, at);
    note(topic);
    const answer = this.context.cache.derived.answerOf(topic, derivation, at, refresherFor(this.context));
    this.refresh(answer);
    const kept = derivation.answers.get(answer);
    if (!kept) throw new Error(`two derivations are named "${derivation.name}"`);
    return kept.value;
  }
}

/** A class, since V8 would keep an object literal with a getter, and all that it holds, until a full collection. */
export class QueryReader implements ClusterReader {
  readonly now: Instant;
  readonly keyId: string;
  readonly publicKey: string;
  readonly digest: ClusterReader["digest"];
  readonly #cache: Cache;

  constructor(
    private readonly query: Query,
    private readonly depth: Depth,
    private readonly note: Note,
    private readonly ignoresStatus = false,
  ) {
    const { cache, keys } = query.context;
    this.now = query.now;
    this.keyId = keys.keyId;
    this.publicKey = keys.publicKey;
    this.digest = keys.digest;
    this.#cache = cache;
  }

  get specs(): ClusterReader {
    return new QueryReader(this.query, this.depth, this.note, true);
  }

  get<T extends KubeObject>(resource: Resource<T>, at: Address): T | undefined {
    const { query, depth } = this;
    this.#track(resource, objectTopic(resource, at));
    const object = depth === "server" ? query.direct(resource, at) : query.cached(depth, resource, at);
    return isA(resource, object) ? object : undefined;
  }

  list<T extends KubeObject>(resource: Resource<T>, index: string, key: string): T[] {
    this.#track(resource, indexTopic(resource, index, key));
    return this.#cache.list(resource, index, key);
  }

  exists(resource: Resource, at: Address): boolean {
    this.#track(resource, objectTopic(resource, at));
    return this.#cache.get(resource, at) !== undefined;
  }

  sees(resource: Resource, namespace: string): boolean {
    this.note(feedTopic(resource));
    return this.#cache.sees(resource, namespace);
  }

  listingOf(resource: Resource): Listing | undefined {
    this.note(feedTopic(resource));
    return this.#cache.listingOf(resource);
  }

  extract<A, V>(resource: Resource, at: Address, extraction: Extraction<A, V>, argument: A): V | undefined {
    return this.depth === "memory" ? undefined : this.query.extract(this.note, resource, at, extraction, argument);
  }

  derive<V>(derivation: Derivation<V>, at: Address): V {
    return this.depth === "memory" ? derivation.compute(at, this) : this.query.derive(this.note, derivation, at);
  }

  #track(resource: Resource, topic: string): void {
    this.note(this.ignoresStatus && !isConfig(resource) ? specTopic(topic) : topic);
  }
}

function refresherFor(context: QueryContext): Refresher {
  return (answer) => {
    const query = new Query(context);
    return query.answer(() => query.refresh(answer), answer.namespace, true);
  };
}
