import type { ApprovalDemand } from "./approval.js";
import type { ReasonName } from "./reasons.js";
import type { WorkloadRef } from "./rollout.js";
import type { Instant } from "./time.js";
import type { Write } from "./write.js";

/** Concurrency limits, locks and every policy are this one thing. */
export interface Gate {
  /** Unique within a namespace. */
  readonly key: string;
  /** Completes "Waiting for ...". */
  readonly label: string;
  /** The reason shown by a run that it holds back. */
  readonly reason: ReasonName;
  /** May be `Infinity`. */
  readonly limit: number;
  /** `ignore` starts regardless, but still counts against others. */
  readonly whenFull: "wait" | "skip" | "replace" | "ignore";
  /** A new run that would have to wait behind this many is skipped. */
  readonly maxWaiting?: number;
  /** The reason of a run that `skip` refuses only because others wait ahead of it. By default, `reason`. */
  readonly reasonBehindWaiters?: ReasonName;
  /** A run that waits for something else gives way to a later one, so that they do not pile up. */
  readonly keepsNewest?: boolean;
  /** A later run that replaces others leaves this one its turn. */
  readonly keepsPlace?: boolean;
  /** It is one gate for all namespaces and dialects. Only runs that could pass their other gates line up at it. */
  readonly clusterWide?: true;
  /** It is the place that an ancestor holds at the gate with this key, and either of the two will do. */
  readonly lentFor?: string;
}

export function loanKey(ancestorUid: string, key: string): string {
  return `lent/${ancestorUid}/${key}`;
}

/** The key of the gate that a loan stands for. Any other key stands for itself. */
export function lentGateOf(key: string): string {
  return key.replace(/^lent\/[^/]*\//, "");
}

/** What governs a run from outside. It is read afresh each time, so edits apply at once. */
export interface Controls {
  readonly gates: readonly Gate[];
  /** Orders runs created in the same second; by default, their arrival does. */
  readonly tieBreak?: number;
  /** The slot that the run backfills. Backfills go after all other runs, oldest slot first. */
  readonly backfillSlot?: Instant;
  /** The UIDs of the runs above a child, nearest first. */
  readonly ancestors?: readonly string[];
  readonly overridesFreeze?: boolean;
  readonly approval?: ApprovalDemand;
  readonly warnAfterMs?: number;
  readonly cancelAt?: Instant;
  readonly queuedTimeoutMs?: number;
  /** Deletes the run this long after it has finished. */
  readonly ttlMs?: number;
  /** `ttlMs` is set because the run's definition is gone, which only the API server can say for sure. */
  readonly isStray?: boolean;
  /** Is deleted as soon as the run has finished. */
  readonly spentWorkspace?: Workspace;
  /** Gives back what the run took and never used. It is made before the run may go. */
  readonly release?: Write;
  /** The Secrets and ConfigMaps that exist, and that only the run needed. */
  readonly spentConfig?: readonly { readonly kind: "Secret" | "ConfigMap"; readonly name: string }[];
}

export interface Workspace {
  /** The name of a PersistentVolumeClaim. */
  readonly claim: string;
  /** A label selector for the pods that mount it. Even finished ones keep it from being deleted. */
  readonly pods: string;
}

export interface Retry {
  /** Per index. */
  readonly maxAttempts: number;
  readonly delayMs: number;
  readonly backoff: number;
  readonly maxDelayMs: number;
  readonly exceptExitCodes: readonly number[];
  /** Only these are retried, besides disruptions and what `outOfMemory` covers. */
  readonly onExitCodes?: readonly number[];
  /** An attempt that ran out of memory is retried whatever its exit code, since the next gets more. */
  readonly outOfMemory?: boolean;
  /** So many evicted or preempted attempts of an index do not count. */
  readonly disruptions?: number;
}

/** Of one index. */
export function mostAttempts({ maxAttempts, disruptions = 0 }: Pick<Retry, "maxAttempts" | "disruptions">): number {
  return maxAttempts + disruptions;
}

export const NO_RETRY: Retry = { maxAttempts: 1, delayMs: 0, backoff: 1, maxDelayMs: 0, exceptExitCodes: [] };

/** What every kind of step has: indexes, and attempts at each. */
export interface BasePlan {
  readonly approval?: StepApprovalPlan;
  readonly indexes: number;
  /** How many indexes may be under way at once. */
  readonly parallelism: number;
  readonly until: "AllSucceed" | "AnySucceeds";
  /** The other indexes go on after one has failed for good. */
  readonly keepsGoing?: boolean;
  /** What messages call an index, besides its number. */
  readonly keyOf?: (index: number) => string | undefined;
  /** A handler follows it. */
  readonly isHandled?: boolean;
  readonly retry: Retry;
  readonly timeouts: {
    readonly pendingMs?: number;
    readonly attemptMs?: number;
    /** How long after its creation an attempt may still wait for admission. */
    readonly heldMs?: number;
  };
  /** What each index that succeeds must leave. With `perIndex`, a result is a JSON array. */
  readonly results?: {
    readonly names: readonly string[];
    readonly perIndex: boolean;
    /** A handler follows, so what the other attempts have written is read too. */
    readonly ofFailures?: boolean;
  };
}

/** Each attempt is a pod or a Job. */
export interface WorkloadPlan extends BasePlan {
  readonly kind: "Pod" | "Job";
  /** The containers that decide the outcome. Any other was injected, and is not waited for. */
  readonly taskContainers: readonly string[];
  /** `deadline` keeps a stopped pod, with its logs. A Job is always deleted. */
  readonly stopBy: "deadline" | "delete";
  /** Force-deletes a pod that is still there this long after its grace period. */
  readonly forceAfterMs?: number;
  readonly collect: "never" | "onSuccess" | "always";
  /** How many last lines of a failed attempt's log are kept. */
  readonly logTail?: number;
  /** A kubelet can stop its task and leave no trace but an Event, so an exit 0 counts only after those are read. */
  readonly checksEvents?: boolean;
  /** Unknown fields in the workload fail the run. */
  readonly strict: boolean;
}

/** Each index restarts one workload. */
export interface RestartPlan extends BasePlan {
  readonly kind: "Restart";
  readonly restarts: readonly WorkloadRef[];
}

/** Each attempt is a run of another definition. */
export interface ChildPlan extends BasePlan {
  readonly kind: "Child";
  readonly definition: string;
}

/** It has no work, and only waits for its approval. */
export interface PausePlan extends BasePlan {
  readonly kind: "Pause";
}

/** What must be given before a step's work begins. */
export interface StepApprovalPlan {
  readonly count: number;
  readonly expiresAfterMs: number;
}

/** How a step proceeds. */
export type Plan = WorkloadPlan | RestartPlan | ChildPlan | PausePlan;
