import type { LocalFacts } from "../../engine/run/decision.js";
import type { StepCall, StepReplies } from "../../engine/run/kinds/index.js";
import type { StepCalls } from "../../engine/run/kinds/step.js";
import { CREATE_GRACE_MS, type FirstSave } from "../../engine/run/patience.js";
import type { Expectation } from "../../engine/run/workload.js";
import type { CallOptions } from "../../kube/api.js";
import type { Clock } from "../../kube/clock.js";
import type { Reason } from "../../model/result.js";
import { type Instant, SECOND } from "../../model/time.js";
import type { Harvester } from "../../outputs/harvester.js";
import { Calls } from "../../runtime/calls.js";
import { BOOKKEEPING } from "../../runtime/writer.js";
import type { GateQueues } from "../gate-queues.js";

export type RunWrite = "amendment" | "adoption" | "status" | `outputs of ${string}`;

/** An object that never stops changing still has its status written. */
const LONGEST_OUTDATED_MS = 30 * SECOND;
const OUTDATED = new Error("the status was outdated before it was sent");

/**
 * All that this process has under way for one run or definition, and remembers of it between reconciles. None of it is
 * stored: a new leader starts without it, so time without an operator counts against no run.
 */
export class InFlight {
  /** Each step's create, read or save, by the step's name. No reconcile waits for them. */
  readonly steps: Calls<StepCall["kind"], StepReplies | undefined>;
  /** Writes that are safe to land late, such as stopping a pod. A reconcile waits until it has something else to decide. */
  readonly writes: Calls<undefined, unknown>;
  /** A definition's dry run, by its generation. The reply is what is wrong with the template. */
  readonly dryRuns: Calls<undefined, Reason | undefined>;
  /** The workloads that were made and whose UIDs are not stored yet, by attempt. */
  readonly expected = new Map<string, Expectation>();
  readonly deniedSince = new Map<RunWrite, Instant>();
  /** By the step's name. */
  readonly firstSaves = new Map<string | undefined, FirstSave>();
  /** By the workload's UID, on the monotonic clock. */
  readonly terminatingSince = new Map<string, number>();
  /** When a write of the status last went unanswered, and so may yet land. */
  unansweredAt: Instant | undefined;
  #isReconciling = false;
  /** Withdraws the status write that waits for its turn. */
  #queuedStatus: AbortController | undefined;
  /** Since when each reconcile's status has been withdrawn, on the monotonic clock. */
  #outdatedSince: number | undefined;
  #wasOutdated = false;

  constructor(
    private readonly id: string,
    private readonly clock: Clock,
    wake: (id: string) => void,
    private readonly queues: GateQueues,
    /** Keeps what the run's pods have sent, under the run's key. */
    readonly harvester: Harvester,
  ) {
    this.steps = new Calls(clock, () => wake(id));
    this.writes = new Calls(clock, () => wake(id));
    this.dryRuns = new Calls(clock, () => wake(id));
  }

  get isEmpty(): boolean {
    const hasCalls = !this.steps.isEmpty || !this.writes.isEmpty || !this.dryRuns.isEmpty;
    return (
      !hasCalls &&
      (this.unansweredAt ?? this.#outdatedSince) === undefined &&
      this.#records.every(({ size }) => size === 0)
    );
  }

  get isCalling(): boolean {
    return this.steps.underway + this.writes.underway + this.dryRuns.underway > 0;
  }

  async reconcile<T>(work: () => Promise<T>): Promise<T> {
    // An answer that the next decision no longer asks for must not stay.
    this.writes.poll();
    this.#isReconciling = true;
    this.#wasOutdated = false;
    try {
      return await work();
    } finally {
      this.#isReconciling = false;
      if (!this.#wasOutdated) this.#outdatedSince = undefined;
      for (const calls of [this.steps, this.writes, this.dryRuns]) calls.endReconcile();
    }
  }

  /** For news that may stop the run, which must not wait behind a write that hangs. */
  interrupt(): void {
    if (this.#isReconciling) this.writes.detach();
  }

  /** The object will be reconciled again. */
  outdate(): void {
    this.#queuedStatus?.abort(OUTDATED);
  }

  /**
   * Makes a background status write, unless news comes while it waits for its turn. It then gives undefined, and the
   * next reconcile writes one status in place of two.
   */
  async unlessOutdated<T>(write: (options: CallOptions) => Promise<T>): Promise<T | undefined> {
    const since = this.#outdatedSince ?? this.clock.elapsed();
    if (this.clock.elapsed() >= since + LONGEST_OUTDATED_MS) return write(BOOKKEEPING);
    this.#queuedStatus = new AbortController();
    try {
      return await write({ ...BOOKKEEPING, queueSignal: this.#queuedStatus.signal });
    } catch (error) {
      if (error !== OUTDATED) throw error;
      this.#outdatedSince = since;
      this.#wasOutdated = true;
      return undefined;
    } finally {
      this.#queuedStatus = undefined;
    }
  }

  /** The steps' calls as a decision takes them, and the errors of those that failed. */
  pollSteps(): { calls: LocalFacts["calls"]; errors: unknown[] } {
    const calls = new Map<string | undefined, StepCalls<StepReplies>>();
    const errors: unknown[] = [];
    for (const [step, firstSave] of this.firstSaves) calls.set(step, { replies: {}, firstSave });
    for (const [step, { task, since, withdrawnAt, outcome }] of this.steps.poll()) {
      const isAnswered = outcome && "reply" in outcome;
      if (outcome && !isAnswered) errors.push(outcome.error);
      // One that failed counts as under way, so that only the retry of the reconcile starts it again.
      const underway = isAnswered ? undefined : { task, since, withdrawnAt };
      calls.set(step, { underway, replies: (isAnswered && outcome.reply) || {}, firstSave: this.firstSaves.get(step) });
    }
    return { calls, errors };
  }

  /**
   * Frees the run's gates and forgets it. While a create of its pod may still be answered it does neither, and gives
   * false. The end of that create wakes the run.
   */
  release(): boolean {
    if (this.steps.underway > 0) {
      this.steps.withdraw(CREATE_GRACE_MS.gates);
      return false;
    }
    this.steps.cut();
    this.queues.leave(this.id);
    this.harvester.drop(this.id);
    for (const record of this.#records) record.clear();
    this.unansweredAt = undefined;
    return true;
  }

  get #records(): Map<unknown, unknown>[] {
    return [this.expected, this.deniedSince, this.firstSaves, this.terminatingSince];
  }
}

/** The value that `key` was first given. */
export function first<K, V>(record: Map<K, V>, key: K, value: V): V {
  const kept = record.get(key) ?? value;
  record.set(key, kept);
  return kept;
}
