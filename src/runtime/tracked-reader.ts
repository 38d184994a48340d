import type { ClusterReader } from "../model/cluster-reader.js";
import { type Depth, Query, type QueryContext, QueryReader } from "./query.js";

/** Evaluates one reconcile's pure functions over the cache. It fetches what they lack, and records what they read. */
export class TrackedReader {
  readonly #topics = new Set<string>();
  #hasEnded = false;

  constructor(
    private readonly context: QueryContext,
    /** The key to queue when something that was read changes. */
    private readonly id: string,
    private readonly namespace: string,
  ) {}

  ask<T>(question: (cluster: ClusterReader) => T): Promise<T> {
    return this.#query("cache", question);
  }

  /** Like `ask`, but each of the question's own `get`s goes to the API server. For answers that cannot be taken back. */
  confirm<T>(question: (cluster: ClusterReader) => T): Promise<T> {
    return this.#query("server", question);
  }

  end(): void {
    this.#hasEnded = true;
    this.context.cache.dependencies.settle(this.id, this.#topics);
  }

  #query<T>(depth: Depth, question: (cluster: ClusterReader) => T): Promise<T> {
    const query = new Query(this.context);
    const note = (topic: string): void => {
      // A create or a save can outlast its reconcile, and nothing would ever drop what it noted.
      if (this.#hasEnded) return;
      this.#topics.add(topic);
      this.context.cache.dependencies.add(this.id, topic);
    };
    return query.answer(() => question(new QueryReader(query, depth, note)), this.namespace);
  }
}

/** A reader that tracks and fetches nothing, so Secrets and ConfigMaps read as absent. */
export function untracked(context: QueryContext): ClusterReader {
  return new QueryReader(new Query(context), "memory", () => undefined);
}
