/** Keeps an answer of the server up to date by asking again, from when someone subscribes. */
import type { ViewEvent } from "../client/types.js";
import { pause } from "../kube/backoff.js";
import { messageOf } from "../kube/errors.js";
import { SECOND } from "../model/time.js";
import { isTransient } from "./errors.js";

const POLL_MS = SECOND;

export class Polled<T> {
  /** Why `value` may be out of date. */
  problem: string | undefined;
  /** Rejects at a refusal that will not pass by itself. */
  readonly refused: Promise<never>;
  readonly #listeners = new Set<(event: ViewEvent) => void>();
  #refuse = (_error: unknown): void => {};
  #polling: Promise<void> | undefined;

  constructor(
    public value: T,
    private readonly read: () => Promise<T>,
    private readonly changeOf: (before: T, after: T) => ViewEvent,
    private readonly signal: AbortSignal,
  ) {
    this.refused = new Promise((_resolve, reject) => (this.#refuse = reject));
    this.refused.catch(() => {});
  }

  subscribe(listener: (event: ViewEvent) => void): () => void {
    this.#listeners.add(listener);
    this.#polling ??= this.#poll();
    return () => this.#listeners.delete(listener);
  }

  async #poll(): Promise<void> {
    const { signal } = this;
    for (await pause(POLL_MS, signal); !signal.aborted; await pause(POLL_MS, signal)) {
      const before = this.value;
      try {
        this.value = await this.read();
        this.#setProblem(undefined);
        this.#emit(this.changeOf(before, this.value));
      } catch (error) {
        if (signal.aborted) return;
        if (!isTransient(error)) this.#refuse(error);
        this.#setProblem(messageOf(error));
      }
    }
  }

  #setProblem(problem: string | undefined): void {
    if (problem === this.problem) return;
    this.problem = problem;
    this.#emit({ type: "connection", problem });
  }

  #emit(event: ViewEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}
