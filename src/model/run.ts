import { type ApprovalState, awaitsApproval, type StepApproval } from "./approval.js";
import type { Reason } from "./result.js";
import type { Instant, LogicalTime } from "./time.js";
import type { TriggerInputs } from "./trigger-inputs.js";

export type Outcome = "Succeeded" | "Failed" | "Canceled" | "Skipped";
export type Phase = "Queued" | "Pending" | "Running" | Outcome;

export interface Cause {
  readonly type: "Manual" | "Once" | "Change" | "Schedule" | "After" | "Rollout" | "Step";
  readonly message: string;
}

/** What made a run. A run that someone created directly has neither a sequence number nor a slot. */
export interface Trigger {
  readonly cause: Cause;
  /** When the run became due. */
  readonly at: Instant;
  /** Numbers the runs that a definition made because of its state. */
  readonly sequence?: number;
  readonly slot?: Instant;
  /** The slot whose work a request repeats. The task is told of it, and the schedule is not. */
  readonly repeats?: Instant;
  /** The slot had been missed. */
  readonly catchUp?: boolean;
  /** It is a request that makes up the slot `repeats`. */
  readonly backfill?: true;
  /** It resumes a run that stood for the slot `repeats`, and so stands for it too. */
  readonly inheritsSlot?: true;
  /** The finished rollouts that it was made for. It serves them even if they are being scaled when it starts. */
  readonly rollouts?: TriggerInputs["rollouts"];
}

/** One try at one index of one step. */
export interface AttemptId {
  /** Absent if its step has no name. */
  readonly step?: string;
  readonly index: number;
  /** From 1. */
  readonly number: number;
}

/** `lost`: its workload was deleted, evicted or killed by someone else. `stopped`: we ended it. */
export type Verdict = "succeeded" | "failed" | "lost" | "stopped";

/** An attempt is stored before its workload is created, and a verdict, once stored, stands. */
export interface Attempt extends AttemptId {
  /** Of its pod, Job or child. */
  readonly name: string;
  readonly createdAt: Instant;
  /** Set once the workload is known to exist. From then on it is never created again. */
  readonly uid?: string;
  readonly startedAt?: Instant;
  /** May come before the end: a sidecar can outlive the task. */
  readonly verdict?: Verdict;
  /** Nothing of it runs any more. */
  readonly endedAt?: Instant;
  /** Without a verdict it is 0: the task was seen to exit before any deletion, and its node has yet to confirm it. */
  readonly exitCode?: number;
  readonly why?: Reason;
  /** The containers that ran out of memory, if its plan gives them more. */
  readonly outOfMemory?: readonly string[];
  readonly notes?: AttemptNotes;
  /** The end of its log. Empty if that could not be read, or has made room for a newer one. */
  readonly logTail?: string;
  /** It succeeded in the run that this one resumes. */
  readonly resumed?: true;
}

/** What a workload showed once and may not show again. It is kept until there is a verdict. */
export interface AttemptNotes {
  /** It waits for admission. */
  readonly held?: true;
  /** When it last stopped waiting. Its time limits count from here. */
  readonly releasedAt?: Instant;
  /** A pod of its Job was cut short, and the Job may count it as a success. */
  readonly doubt?: Reason;
  readonly restart?: RestartNote;
  /** When its pods' Events are to be read. With `exitedAt`, only that stands between it and its success. */
  readonly events?: { readonly dueAt: Instant; readonly exitedAt?: Instant; readonly failure?: Reason };
}

/** A workload as it was before its restart. It is stored first, and the patch is sent only while it holds. */
export interface RestartNote {
  readonly uid: string;
  readonly generation: number;
  /** Who had restarted it last. */
  readonly former?: string;
  readonly patched?: true;
}

export interface Ending {
  readonly outcome: Outcome;
  readonly why: Reason;
}

export interface StoredOutput {
  readonly kind: "Secret" | "ConfigMap";
  readonly name: string;
  readonly keys: readonly string[];
}

/** What a run serves for its definition. */
export interface Claim {
  readonly logicalTime: LogicalTime;
  readonly inputs: TriggerInputs;
}

/** Small texts that steps hand on, by name. */
export type Results = Readonly<Record<string, string>>;

/** What one attempt has written of its results. */
export interface ResultsLeft {
  readonly written: Results;
  /** Why they are not all there. */
  readonly problem?: Reason;
}

export interface StepState {
  /** A run's only step may have none. */
  readonly name?: string;
  readonly phase: Phase;
  readonly why?: Reason;
  readonly start?: { readonly at: Instant };
  readonly attempts: readonly Attempt[];
  /** How it will finish once its attempts have ended and its outputs are stored. */
  readonly ending?: Ending;
  /** Each result as far as it has been read, by index. A success moves them to the run's `results`. */
  readonly gathered?: Readonly<Record<string, readonly (string | null)[]>>;
  readonly finish?: { readonly at: Instant };
  /** How many keys it was given, if they come from a result or a parameter. */
  readonly indexes?: number;
  /** What attempts that did not succeed have written, for handlers. */
  readonly partial?: {
    readonly results: NonNullable<StepState["gathered"]>;
    /** The number of the last such attempt that has been read, by index. */
    readonly read: Readonly<Record<string, number>>;
  };
  readonly approval?: StepApproval;
  /** It, or a child of it, has ended without an approval that it needed. */
  readonly unapproved?: true;
  /** It has failed, and counts as a success all the same. */
  readonly failureAllowed?: true;
  /** It succeeded in the run that this one resumes. */
  readonly resumed?: true;
}

/** Among a run's requesters, it stands for a request that has no name. */
export const UNNAMED = "";

/** It follows the definition while the run is queued, and is fixed from then on. */
export interface ResolvedRequest {
  /** Each parameter that is declared, and not as secret, with the value that the work gets. */
  readonly parameters?: Results;
  /** Whoever asked for it, for the run that it resumes, or for a run that set it off, however indirectly. */
  readonly requesters?: readonly string[];
}

/** All that the engine remembers about a run. */
export interface RunState<Work = unknown> extends ResolvedRequest {
  readonly phase: Phase;
  readonly why?: Reason;
  /** Why it ends, once that is decided and before its steps have ended. */
  readonly ending?: Ending;
  /** Breaks ties in a queue between runs created in the same second. */
  readonly arrival?: number;
  /** Set when the run leaves the queue, together with `work`. It holds `gates` until `finish`. */
  readonly start?: { readonly at: Instant; readonly logicalTime: LogicalTime; readonly gates: readonly string[] };
  /** What to run, in the dialect's own terms. Later edits do not reach it. */
  readonly work?: Work;
  readonly claim?: Claim;
  /** For a run without a claim: a digest of the key and revision that its work was begun on. */
  readonly startedOn?: string;
  /** Each comes after those that it needs. A run that never started has none. */
  readonly steps: readonly StepState[];
  readonly results?: Results;
  readonly outputs?: readonly StoredOutput[];
  readonly approval?: ApprovalState;
  /** When a freeze let go of it. Its time in the queue counts from here. */
  readonly thawedAt?: Instant;
  /** It has taken longer than it should. */
  readonly slow?: true;
  /** After this the state never changes. */
  readonly finish?: { readonly at: Instant; readonly logicalTime: LogicalTime };
}

export const NEW_RUN: RunState<never> = { phase: "Queued", steps: [] };

export interface Run<Work = unknown> {
  readonly name: string;
  /** The name of the definition it belongs to, in its own namespace. */
  readonly definition?: string;
  readonly trigger: Trigger;
  readonly createdAt: Instant;
  readonly startAfter?: Instant;
  readonly requestedBy?: string;
  readonly canceledBy?: string;
  readonly rejectedBy?: string;
  /** Requests with one key make one run. */
  readonly key?: string;
  /** With `key`: a digest of what was asked for, which a repeat must match. */
  readonly requestDigest?: string;
  /** It was asked for together with its definition, from the file of this name. */
  readonly fromFile?: string;
  /** The run whose step it is the work of, and the definition that it was made for. */
  readonly parent?: {
    readonly name: string;
    readonly step: string;
    readonly definitionUid?: string;
    readonly isOwner: boolean;
  };
  /** The name of the run that it carries on from. */
  readonly resumes?: string;
  /** The steps that had succeeded in that run, in whole or in part, and that it runs again. */
  readonly redone?: readonly string[];
  /** The names of its handlers that have started. */
  readonly handlers?: readonly string[];
  /** Its trigger is proved to come from its definition. */
  readonly signed?: boolean;
  readonly state: RunState<Work>;
}

export function isQueued({ state }: Run): boolean {
  return !state.start && !state.finish;
}

export function isActive({ state }: Run): boolean {
  return state.start !== undefined && !state.finish;
}

export function endedUnstarted({ state }: Run): boolean {
  return !state.start && state.finish !== undefined;
}

/** When the run started, or ended without. This orders a definition's runs. */
export function leftQueueAt({ state }: Run): LogicalTime | undefined {
  return (state.start ?? state.finish)?.logicalTime;
}

export function attemptsOf({ steps }: RunState): readonly Attempt[] {
  return steps.flatMap((step) => step.attempts);
}

/** A task of it has started, here or in the run that it resumes. */
export function hasDoneWork({ steps }: Pick<RunState, "steps">): boolean {
  return steps.some(({ resumed, attempts }) => resumed || attempts.some(({ startedAt }) => startedAt !== undefined));
}

export function isUnderWay({ start, finish }: StepState): boolean {
  return start !== undefined && !finish;
}

/** Its workloads are starting, running or winding down, and none reports an obstacle. */
export function isStepUnobstructed({ attempts, ending }: StepState): boolean {
  const live = attempts.filter(({ endedAt }) => endedAt === undefined);
  return live.length > 0 && (ending !== undefined || live.every(({ why }) => !why));
}

export function isUnobstructed({ start, steps }: RunState): boolean {
  return start !== undefined && steps.filter(isUnderWay).every(isStepUnobstructed);
}

/** All the attempts of a step have ended, and another will follow after the retry delay. */
export function awaitsRetry({ steps }: RunState): boolean {
  return steps.some(
    (step) =>
      isUnderWay(step) &&
      !step.ending &&
      !awaitsApproval(step) &&
      step.attempts.every(({ endedAt }) => endedAt !== undefined),
  );
}

export interface People extends Pick<Run, "requestedBy" | "canceledBy" | "rejectedBy"> {
  readonly approvedBy?: readonly string[];
}

/** Who did what. */
export function peopleOf({ requestedBy, canceledBy, rejectedBy, state }: Run): People {
  const approval = state.steps.find(awaitsApproval)?.approval ?? state.approval;
  return { requestedBy, approvedBy: approval?.by.length ? approval.by : undefined, rejectedBy, canceledBy };
}

/** Verdicts as people are shown them. */
export const RESULTS = { succeeded: "Succeeded", failed: "Failed", lost: "Lost", stopped: "Stopped" } as const;

/** Whether its pods may read copies of inputs that were approved for it, for a step of it, or above it. */
export function mayHaveCopies({ state, parent }: Run): boolean {
  return parent !== undefined || [state, ...state.steps].some(({ approval }) => approval?.inputs?.length);
}

/** It has failed, and so fails its run. */
export function failsRun({ phase, failureAllowed }: Pick<StepState, "phase" | "failureAllowed">): boolean {
  return phase === "Failed" && !failureAllowed;
}
