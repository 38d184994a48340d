import type { Clock } from "../kube/clock.js";
import type { Instant } from "../model/time.js";

/** For a call's requests to the API server. */
export interface Signals {
  readonly queueSignal: AbortSignal;
  readonly signal: AbortSignal;
}

export type CallOutcome<Reply> = { readonly reply: Reply } | { readonly error: unknown };

export interface CallState<Task, Reply> {
  readonly task: Task;
  readonly since: Instant;
  withdrawnAt?: Instant;
  outcome?: CallOutcome<Reply>;
}

interface TrackedCall<Task, Reply> extends CallState<Task, Reply> {
  readonly withdrawal: AbortController;
  readonly cut: AbortController;
  ended?: Promise<void>;
  onCut?: () => void;
  cancelCut?: () => void;
  /** Set by the first reconcile that waits for it. No later one does. */
  awaited?: Promise<void>;
  /** Set for as long as that reconcile waits. */
  resume?: () => void;
  /** By `awaitOrDetach`. */
  isRead?: boolean;
  /** By this reconcile, when all calls had ended. */
  isPolled?: boolean;
}

type Key = string | undefined;

/**
 * One object's calls that admission or a node can keep waiting, at most one for each key. They outlive the reconcile
 * that starts them, so a cancel can be decided meanwhile. The end of each wakes the object, and its outcome is kept
 * until the end of the reconcile that reads it.
 */
export class Calls<Task, Reply> {
  readonly #calls = new Map<Key, TrackedCall<Task, Reply>>();
  #isDetached = false;
  #cancelWait: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly wake: () => void,
  ) {}

  get isEmpty(): boolean {
    return this.#calls.size === 0;
  }

  get underway(): number {
    let count = 0;
    for (const { outcome } of this.#calls.values()) if (!outcome) count++;
    return count;
  }

  has(key: Key): boolean {
    return this.#calls.has(key);
  }

  start(key: Key, task: Task, work: (signals: Signals) => Promise<Reply>): void {
    const [withdrawal, cut] = [new AbortController(), new AbortController()];
    const call: TrackedCall<Task, Reply> = { task, since: this.clock.now(), withdrawal, cut };
    const end = (outcome: CallOutcome<Reply>): void => {
      if (this.#calls.get(key) !== call) return;
      call.outcome = outcome;
      call.cancelCut?.();
      (call.resume ?? this.wake)();
    };
    this.#calls.set(key, call);
    const answered = work({ queueSignal: withdrawal.signal, signal: cut.signal }).then(
      (reply) => end({ reply }),
      (error: unknown) => end({ error }),
    );
    call.ended = new Promise((resolve) => {
      call.onCut = resolve;
      void answered.then(resolve);
    });
  }

  /** Outcomes count as read only once all calls have ended, or two that keep failing would wake each other's retries. */
  poll(): [Key, CallState<Task, Reply>][] {
    if (this.underway === 0) for (const call of this.#calls.values()) call.isPolled = true;
    return [...this.#calls];
  }

  /** Undefined if the call goes on without the reconcile. All waits of one reconcile end `ms` after its first began. */
  async awaitOrDetach(key: Key, ms: number): Promise<CallOutcome<Reply> | undefined> {
    const call = this.#calls.get(key);
    if (!call) return undefined;
    call.awaited ??= new Promise((resume) => {
      if (this.#isDetached) return resume();
      call.resume = resume;
      this.#cancelWait ??= this.clock.after(ms, () => this.detach());
    });
    await call.awaited;
    call.isRead = call.outcome !== undefined;
    return call.outcome;
  }

  /** The present reconcile waits for no call any longer. */
  detach(): void {
    this.#isDetached = true;
    for (const call of this.#calls.values()) {
      call.resume?.();
      call.resume = undefined;
    }
  }

  endReconcile(): void {
    this.#cancelWait?.();
    this.#cancelWait = undefined;
    this.#isDetached = false;
    // A call that began after the poll will wake the object, which must not take that for the time to retry the others.
    const hasNewCall = [...this.#calls.values()].some(({ isRead, isPolled }) => !isRead && !isPolled);
    for (const [key, call] of this.#calls) {
      if (call.isRead || (call.isPolled && !hasNewCall)) this.#calls.delete(key);
      else call.isPolled = false;
    }
  }

  /** Nothing more is sent. What has been sent gets `graceMs` to be answered, and is then cut and leaves no outcome. */
  withdraw(graceMs: number, keys: Iterable<Key> = this.#calls.keys()): void {
    for (const key of keys) {
      const call = this.#calls.get(key);
      if (!call || call.outcome || call.withdrawnAt !== undefined) continue;
      call.withdrawnAt = this.clock.now();
      call.withdrawal.abort();
      call.cancelCut = this.clock.after(graceMs, () => {
        this.cut([key]);
        this.wake();
      });
    }
  }

  cut(keys: Iterable<Key> = this.#calls.keys()): void {
    for (const key of keys) {
      const call = this.#calls.get(key);
      this.#calls.delete(key);
      if (!call || call.outcome) continue;
      call.cancelCut?.();
      call.withdrawal.abort();
      call.cut.abort();
      call.onCut?.();
    }
  }

  /** Resolves once each call has ended or been cut, or after `ms`. Unlike `awaitOrDetach`, it reads no outcome. */
  async drain(ms?: number): Promise<void> {
    const ends = [...this.#calls.values()].filter(({ outcome }) => !outcome).map(({ ended }) => ended);
    if (ends.length === 0) return;
    await new Promise<unknown>((resolve) => {
      const cancel = ms === undefined ? undefined : this.clock.after(ms, () => resolve(undefined));
      void Promise.all(ends).then(resolve).finally(cancel);
    });
  }
}

export function replyOf<Reply>(outcome: CallOutcome<Reply>): Reply {
  if ("error" in outcome) throw outcome.error;
  return outcome.reply;
}

/** Like `Promise.all`, but leaves nothing under way when it fails, so that reconciles of one object never overlap. */
export async function settleAll<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
