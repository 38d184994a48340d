/**
 * The answers that derivations have given. Each is both a reader and a topic. A change puts in doubt all that rest on
 * it, but a reconcile is woken only once an answer that it read has come out differently.
 */
import { isDeepStrictEqual } from "node:util";
import type { Address } from "../kube/objects.js";
import type { ClusterReader, Derivation } from "../model/cluster-reader.js";
import type { Instant } from "../model/time.js";
import type { Dependencies } from "./dependencies.js";

export interface Answer {
  readonly topic: string;
  readonly namespace: string;
  /** `suspect`: another answer that it read may have changed. `stale`: something that it read has. */
  state: "fresh" | "suspect" | "stale";
  /** Gives the function that keeps the new value, and says whether it differs. */
  compute(cluster: ClusterReader): () => boolean;
}

/** One evaluation of a query. Either function throws to end one that cannot finish; the answers so far are kept. */
export interface Evaluator {
  /** Called before each piece of work. */
  pace(): void;
  evaluate<T>(note: (topic: string) => void, compute: (cluster: ClusterReader) => T): T;
}

/** Brings an answer up to date, outside any reconcile. */
export type Refresher = (answer: Answer) => Promise<unknown>;

export class DerivedAnswers {
  readonly #answers = new Map<string, Answer & { readonly refresher: Refresher }>();
  readonly #expiries = new Map<string, Instant>();
  #nextExpiry = Number.POSITIVE_INFINITY;

  constructor(
    private readonly dependencies: Dependencies,
    private readonly wake: (reader: string) => void,
  ) {}

  /** The caller has noted `topic`, which is what keeps the answer. */
  answerOf<V>(topic: string, derivation: Derivation<V>, at: Address, refresher: Refresher): Answer {
    const known = this.#answers.get(topic);
    if (known) return known;
    const address = { namespace: at.namespace, name: at.name };
    const keep = (value: V): boolean => {
      const before = derivation.answers.get(answer);
      derivation.answers.set(answer, { value });
      this.#expireAt(topic, derivation.expiresAt?.(value));
      return before !== undefined && !isDeepStrictEqual(before.value, value);
    };
    const compute = (cluster: ClusterReader): (() => boolean) => {
      const value = derivation.compute(address, cluster);
      return () => keep(value);
    };
    const answer: Answer & { refresher: Refresher } = {
      topic,
      namespace: address.namespace,
      state: "stale",
      compute,
      refresher,
    };
    this.#answers.set(topic, answer);
    return answer;
  }

  /** Computes again only what has to be. */
  refresh(answer: Answer, evaluator: Evaluator): void {
    if (answer.state === "fresh" || this.#answers.get(answer.topic) !== answer) return;
    evaluator.pace();
    for (const topic of this.dependencies.readsOf(answer.topic)) {
      if (answer.state !== "suspect") break;
      const source = this.#answers.get(topic);
      if (source) this.refresh(source, evaluator);
    }
    const hasChanged = answer.state === "stale" && this.#compute(answer, evaluator);
    answer.state = "fresh";
    if (hasChanged) this.announce(answer.topic);
  }

  /** Tells all who read a topic that it has changed. */
  announce(topic: string): void {
    for (const reader of this.dependencies.readersOf(topic)) {
      if (this.#answers.has(reader)) this.#doubt(reader, "stale");
      else this.wake(reader);
    }
  }

  /** Gives up the answers that time alone has outdated. */
  expire(now: Instant): void {
    if (now < this.#nextExpiry) return;
    this.#nextExpiry = Number.POSITIVE_INFINITY;
    for (const [topic, at] of this.#expiries) {
      this.#expireAt(topic, at > now ? at : undefined);
      if (at <= now) this.#doubt(topic, "stale");
    }
  }

  /** Drops the answer under a topic that nobody reads any more, and with it all that only it has read. */
  drop(topic: string): void {
    if (!this.#answers.delete(topic)) return;
    this.#expiries.delete(topic);
    this.dependencies.settle(topic, new Set());
  }

  #compute(answer: Answer, evaluator: Evaluator): boolean {
    const topics = new Set<string>();
    const note = (topic: string): void => {
      topics.add(topic);
      this.dependencies.add(answer.topic, topic);
    };
    try {
      return evaluator.evaluate(note, answer.compute)();
    } catch (error) {
      // The next evaluation will read what this one did not get to.
      for (const topic of this.dependencies.readsOf(answer.topic)) topics.add(topic);
      throw error;
    } finally {
      this.dependencies.settle(answer.topic, topics);
    }
  }

  #doubt(topic: string, state: "suspect" | "stale"): void {
    const answer = this.#answers.get(topic);
    if (!answer) return;
    const was = answer.state;
    if (was !== "stale") answer.state = state;
    if (was !== "fresh") return;
    let isAwaited = false;
    for (const reader of this.dependencies.readersOf(topic)) {
      if (this.#answers.has(reader)) this.#doubt(reader, "suspect");
      else isAwaited = true;
    }
    // After a failure its readers ask for themselves, and so report the error and try again.
    if (isAwaited) answer.refresher(answer).catch(() => this.announce(topic));
  }

  #expireAt(topic: string, at: Instant | undefined): void {
    if (at === undefined) this.#expiries.delete(topic);
    else this.#expiries.set(topic, at);
    this.#nextExpiry = Math.min(this.#nextExpiry, at ?? Number.POSITIVE_INFINITY);
  }
}
