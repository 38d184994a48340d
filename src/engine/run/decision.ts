/** What the three decisions about a run (admission, progress, cleanup) take and give. */
import type { KubeObject, ObjectMeta, Resource } from "../../kube/objects.js";
import type { Controls, Workspace } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Run, RunState } from "../../model/run.js";
import type { Instant, LogicalTime } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import type { QueueAt } from "../admission/gates.js";
import type { Place } from "../admission/place.js";
import type { ApprovalReplies } from "./kinds/approval.js";
import type { StepCall, StepReplies } from "./kinds/index.js";
import type { StepAction, StepCalls } from "./kinds/step.js";
import { type Denial, PATIENCE_MS, retryAt } from "./patience.js";

/** A run and all that bears on it, read at one instant. */
export interface RunFacts {
  readonly now: Instant;
  readonly object: KubeObject;
  readonly run: Run;
  readonly controls: Controls;
  /** The finalizer, owner and labels that a run made by someone else still lacks, as a merge patch. */
  readonly adoption?: ObjectMeta;
}

/** What only this process knows. It is read in the same turn as the decision is made and its `place` taken. */
export interface LocalFacts {
  /** The logical time of whatever the decision starts or finishes. */
  readonly logicalTime: LogicalTime;
  /** The run's present place in the queues at its gates. */
  readonly place?: Place;
  readonly queueAt: QueueAt;
  /** The turn that it would get at cluster-wide gates. */
  readonly nextTurn: number;
  readonly replies: Replies;
  /** By the name of the step. */
  readonly calls: ReadonlyMap<string | undefined, StepCalls<StepReplies>>;
}

/** What the API server answered to the last decision's actions, where that calls for another decision. */
export interface Replies extends ApprovalReplies {
  /** What is refused is invalid or too large, and always will be. What is denied may be allowed later. */
  readonly amendRefused?: Reason;
  readonly amendDenied?: Denial;
  readonly adoptionRefused?: Reason;
  readonly adoptionDenied?: Denial;
  readonly statusRefused?: Reason;
  /** With the last time that a write of the status was left in doubt. */
  readonly statusDenied?: Denial & { readonly unansweredAt?: Instant };
}

export type Action =
  | {
      readonly kind: "storeState";
      readonly state: RunState;
      readonly urgent: boolean;
      /** When each workload was created whose first news would change the status again. */
      readonly awaited?: readonly Instant[];
    }
  | { readonly kind: "adopt"; readonly metadata: ObjectMeta; readonly urgent: boolean }
  /** Completes the run's own object, as its dialect asks. */
  | { readonly kind: "amend"; readonly write: Write }
  | StepCall
  | StepAction
  | { readonly kind: "releaseGates" }
  | { readonly kind: "write"; readonly write: Write }
  | { readonly kind: "deleteConfig"; readonly config: NonNullable<Controls["spentConfig"]>[number] }
  | { readonly kind: "deleteWorkspace"; readonly workspace: Workspace }
  | { readonly kind: "delete"; readonly resource: Resource; readonly object: KubeObject; readonly urgent: boolean };

export interface RunDecision {
  /** Taken before anything is awaited, so that two runs never see the same free place. */
  readonly place?: Place;
  /** The actions of a stage go side by side. A stage begins only if the one before it succeeded. */
  readonly stages: readonly (readonly Action[])[];
  readonly wakeAt?: Instant;
}

type Adoptable = RunFacts & Pick<LocalFacts, "replies">;

export function adoptionOf({ adoption, replies }: Adoptable, urgent: boolean): Action[] {
  const hasTried = replies.adoptionRefused ?? replies.adoptionDenied;
  return adoption && !hasTried ? [{ kind: "adopt", metadata: adoption, urgent }] : [];
}

export function adoptionRetryAt({ replies: { adoptionDenied }, now }: Adoptable): Instant | undefined {
  return adoptionDenied && retryAt(adoptionDenied.since, now);
}

/** Stores a run's final state. Its finalizer comes first, or it could be deleted before its definition has seen it. */
export function finishing(facts: Adoptable, state: RunState): RunDecision {
  const { adoptionDenied } = facts.replies;
  if (adoptionDenied && facts.now < adoptionDenied.since + PATIENCE_MS.adoption)
    return { stages: [], wakeAt: adoptionRetryAt(facts) };
  return {
    stages: [adoptionOf(facts, true), [{ kind: "storeState", state, urgent: true }], [{ kind: "releaseGates" }]],
  };
}

/** The run whose step makes a call. */
export type Caller = Pick<RunFacts, "object" | "run">;
