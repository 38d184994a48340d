import { pause } from "../kube/backoff.js";
import type { Clock } from "../kube/clock.js";
import type { Instant } from "../model/time.js";

/** For an operation's calls to the API server. */
export interface Signals {
  readonly queueSignal: AbortSignal;
  readonly signal: AbortSignal;
}

export interface Underway<Task> {
  readonly task: Task;
  readonly since: Instant;
  readonly withdrawnAt?: Instant;
}

export type Outcome<Reply> = { readonly reply: Reply } | { readonly error: unknown };

interface Operation<Task, Reply> {
  underway: Underway<Task>;
  outcome?: Outcome<Reply>;
  readonly withdrawal: AbortController;
  readonly cut: AbortController;
  cancelCut?: () => void;
  /** A reconcile is waiting for it, and need not be woken. */
  awaited?: boolean;
  readonly ended: Promise<void>;
  readonly end: () => void;
}

/**
 * Calls that admission or a node can keep waiting, at most one for each object. They go on between its reconciles, so
 * they hold no worker and the object can be decided on meanwhile. The end of each wakes the object.
 */
export class Operations<Task, Reply> {
  readonly #operations = new Map<string, Operation<Task, Reply>>();
  readonly #clock: Clock;
  readonly #wake: (id: string) => void;

  constructor(clock: Clock, wake: (id: string) => void) {
    this.#clock = clock;
    this.#wake = wake;
  }

  start(id: string, task: Task, work: (signals: Signals) => Promise<Reply>): void {
    const [withdrawal, cut] = [new AbortController(), new AbortController()];
    let end = (): void => undefined;
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    const operation = { underway: { task, since: this.#clock.now() }, withdrawal, cut, ended, end };
    this.#operations.set(id, operation);
    work({ queueSignal: withdrawal.signal, signal: cut.signal }).then(
      (reply) => this.#settle(id, operation, { reply }),
      (error: unknown) => this.#settle(id, operation, { error }),
    );
  }

  /** Waits for the operation to end, but no longer than `ms`. */
  async wait(id: string, ms: number): Promise<void> {
    const operation = this.#operations.get(id);
    if (!operation) return;
    const ended = new AbortController();
    void operation.ended.then(() => ended.abort());
    operation.awaited = true;
    await pause(ms, ended.signal, this.#clock);
    operation.awaited = false;
  }

  isUnderway(id: string): boolean {
    const operation = this.#operations.get(id);
    return operation !== undefined && !operation.outcome;
  }

  /** An operation that has ended is given once, with its outcome. */
  poll(id: string): (Underway<Task> & { readonly outcome?: Outcome<Reply> }) | undefined {
    const operation = this.#operations.get(id);
    if (operation?.outcome) this.#operations.delete(id);
    return operation && { ...operation.underway, outcome: operation.outcome };
  }

  /** Nothing more is sent. What has been sent gets `graceMs` to be answered, and is then cut and leaves no outcome. */
  withdraw(id: string, graceMs: number): void {
    const operation = this.#operations.get(id);
    if (!operation || operation.outcome || operation.withdrawal.signal.aborted) return;
    operation.underway = { ...operation.underway, withdrawnAt: this.#clock.now() };
    operation.withdrawal.abort();
    operation.cancelCut = this.#clock.after(graceMs, () => {
      this.drop(id);
      this.#wake(id);
    });
  }

  /** Cuts the operation, and forgets it. */
  drop(id: string): void {
    const operation = this.#operations.get(id);
    if (!operation) return;
    this.#operations.delete(id);
    operation.cancelCut?.();
    operation.withdrawal.abort();
    operation.cut.abort();
    operation.end();
  }

  async drain(): Promise<void> {
    await Promise.all([...this.#operations.values()].map(({ ended }) => ended));
  }

  #settle(id: string, operation: Operation<Task, Reply>, outcome: Outcome<Reply>): void {
    if (this.#operations.get(id) !== operation) return;
    operation.outcome = outcome;
    operation.cancelCut?.();
    operation.end();
    if (!operation.awaited) this.#wake(id);
  }
}
