import type { Clock } from "../kube/clock.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import type { Cache } from "./cache.js";
import { type Depth, Query, type QuerySetting, type ReaderKeys } from "./query.js";

/** Evaluates one reconcile's pure functions over the cache. It fetches what they lack, and records what they read. */
export class TrackedReader {
  readonly #topics = new Set<string>();
  readonly #setting: QuerySetting;
  readonly #reader: string;
  readonly #namespace: string;
  #hasEnded = false;

  constructor(cache: Cache, keys: ReaderKeys, clock: Clock, reader: string, namespace: string) {
    this.#setting = { cache, keys, clock };
    this.#reader = reader;
    this.#namespace = namespace;
  }

  ask<T>(question: (cluster: ClusterReader) => T): Promise<T> {
    return this.#query("cache", question);
  }

  /** Like `ask`, but each of the question's own `get`s goes to the API server. For answers that cannot be taken back. */
  confirm<T>(question: (cluster: ClusterReader) => T): Promise<T> {
    return this.#query("server", question);
  }

  /** A view for looking only: it tracks nothing, and Secrets and ConfigMaps read as absent. */
  static glance(cache: Cache, keys: ReaderKeys, clock: Clock): ClusterReader {
    return new Query({ cache, keys, clock }).view("glance", () => undefined);
  }

  end(): void {
    this.#hasEnded = true;
    this.#setting.cache.dependencies.settle(this.#reader, this.#topics);
  }

  #query<T>(depth: Depth, question: (cluster: ClusterReader) => T): Promise<T> {
    const query = new Query(this.#setting);
    const note = (topic: string): void => {
      // A create or a save can outlast its reconcile, and nothing would ever drop what it noted.
      if (this.#hasEnded) return;
      this.#topics.add(topic);
      this.#setting.cache.dependencies.add(this.#reader, topic);
    };
    return query.answer(() => question(query.view(depth, note)), this.#namespace);
  }
}
