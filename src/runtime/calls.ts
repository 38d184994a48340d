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

/** Tells apart the operations of one object, such as those of a run's steps. */
type Part = string | undefined;

export type Polled<Task, Reply> = Underway<Task> & { readonly outcome?: Outcome<Reply> };

/**
 * Calls that admission or a node can keep waiting, at most one for each part of an object. They go on between its
 * reconciles, so they hold no worker and the object can be decided on meanwhile. The end of each wakes the object.
 */
export class Operations<Task, Reply> {
  readonly #operations = new Map<string, Map<Part, Operation<Task, Reply>>>();
  readonly #clock: Clock;
  readonly #wake: (id: string) => void;

  constructor(clock: Clock, wake: (id: string) => void) {
    this.#clock = clock;
    this.#wake = wake;
  }

  start(id: string, task: Task, work: (signals: Signals) => Promise<Reply>, part?: Part): void {
    const [withdrawal, cut] = [new AbortController(), new AbortController()];
    let end = (): void => undefined;
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    const operation = { underway: { task, since: this.#clock.now() }, withdrawal, cut, ended, end };
    this.#operations.set(id, (this.#operations.get(id) ?? new Map()).set(part, operation));
    work({ queueSignal: withdrawal.signal, signal: cut.signal }).then(
      (reply) => this.#settle(id, part, operation, { reply }),
      (error: unknown) => this.#settle(id, part, operation, { error }),
    );
  }

  /** Waits for the operation of the object as a whole to end, but no longer than `ms`. */
  async wait(id: string, ms: number): Promise<void> {
    const operation = this.#operations.get(id)?.get(undefined);
    if (!operation) return;
    const ended = new AbortController();
    void operation.ended.then(() => ended.abort());
    operation.awaited = true;
    await pause(ms, ended.signal, this.#clock);
    operation.awaited = false;
  }

  isUnderway(id: string): boolean {
    return this.#partsOf(id).some(([, { outcome }]) => !outcome);
  }

  poll(id: string): Polled<Task, Reply> | undefined {
    return this.pollParts(id).get(undefined);
  }

  /**
   * Outcomes are given until all of the object's operations have ended, and are then forgotten together. Otherwise two
   * parts that keep failing would wake each other's retries without a pause.
   */
  pollParts(id: string): ReadonlyMap<Part, Polled<Task, Reply>> {
    const parts = this.#partsOf(id);
    if (parts.every(([, { outcome }]) => outcome)) this.#operations.delete(id);
    return new Map(parts.map(([part, { underway, outcome }]) => [part, { ...underway, outcome }]));
  }

  /** Nothing more is sent. What has been sent gets `graceMs` to be answered, and is then cut and leaves no outcome. */
  withdraw(id: string, graceMs: number, part?: Part): void {
    const operation = this.#operations.get(id)?.get(part);
    if (!operation || operation.outcome || operation.withdrawal.signal.aborted) return;
    operation.underway = { ...operation.underway, withdrawnAt: this.#clock.now() };
    operation.withdrawal.abort();
    operation.cancelCut = this.#clock.after(graceMs, () => {
      this.#cut(id, part, operation);
      this.#wake(id);
    });
  }

  withdrawAll(id: string, graceMs: number): void {
    for (const [part] of this.#partsOf(id)) this.withdraw(id, graceMs, part);
  }

  /** Cuts the object's operations, and forgets them. */
  drop(id: string): void {
    for (const [part, operation] of this.#partsOf(id)) this.#cut(id, part, operation);
  }

  async drain(): Promise<void> {
    await Promise.all([...this.#operations.values()].flatMap((parts) => [...parts.values()].map(({ ended }) => ended)));
  }

  #partsOf(id: string): [Part, Operation<Task, Reply>][] {
    return [...(this.#operations.get(id) ?? [])];
  }

  #cut(id: string, part: Part, operation: Operation<Task, Reply>): void {
    const parts = this.#operations.get(id);
    if (parts?.delete(part) && parts.size === 0) this.#operations.delete(id);
    operation.cancelCut?.();
    operation.withdrawal.abort();
    operation.cut.abort();
    operation.end();
  }

  #settle(id: string, part: Part, operation: Operation<Task, Reply>, outcome: Outcome<Reply>): void {
    if (this.#operations.get(id)?.get(part) !== operation) return;
    operation.outcome = outcome;
    operation.cancelCut?.();
    operation.end();
    if (!operation.awaited) this.#wake(id);
  }
}
