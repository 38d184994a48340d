/** What the three decisions about a run (admission, progress, cleanup) take and give. */
import type { KubeObject, ObjectMeta, Pod, Resource } from "../../kube/objects.js";
import type { LogicalTime } from "../../model/logical-time.js";
import type { Controls, Plan, Workspace } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Attempt, AttemptId, Ending, Run, RunState, StepState, StoredOutput } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import type { QueueAt } from "../admission/gates.js";
import type { Place } from "../admission/place.js";
import type { Sightings, StepCall, StepReplies } from "./kinds/index.js";
import { type Denial, type FirstSave, PATIENCE_MS, retryAt } from "./patience.js";
import type { ResultRoom } from "./results.js";
import type { Stop } from "./stopping.js";
import type { Workload, Workloads } from "./workload.js";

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
  readonly calls: ReadonlyMap<string | undefined, StepCalls>;
}

/** What has come of a step's calls. */
export interface StepCalls {
  readonly underway?: Underway;
  readonly replies: StepReplies;
  readonly firstSave?: FirstSave;
}

export interface Underway {
  readonly task: StepCall["kind"];
  readonly since: Instant;
  readonly withdrawnAt?: Instant;
}

/** What the API server answered to the last decision's actions, where that calls for another decision. */
export interface Replies {
  /** What is refused is invalid or too large, and always will be. What is denied may be allowed later. */
  readonly amendRefused?: Reason;
  readonly amendDenied?: Denial;
  readonly adoptionRefused?: Reason;
  readonly adoptionDenied?: Denial;
  readonly statusRefused?: Reason;
  /** Whether a forged approval was refused, after so many entries had been read. */
  readonly approvalProbe?: { readonly entries: number; readonly isEnforced: boolean };
  /** With the last time that a write of the status was left in doubt. */
  readonly statusDenied?: Denial & { readonly unansweredAt?: Instant };
}

/** A call for some attempts of one step. */
export interface Call<Kind extends string, P extends Plan> {
  readonly kind: Kind;
  readonly step?: string;
  readonly attempts: readonly Attempt[];
  readonly plan: P;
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
  | { readonly kind: "stopWorkload"; readonly workload: Workload; readonly stop: Stop }
  /** Opens the collector's log before a deletion takes it away. */
  | { readonly kind: "followLog"; readonly pod: Pod }
  /** Sends no more of the step's action that is under way, and cuts what is still unanswered after the grace. */
  | { readonly kind: "withdraw"; readonly step?: string; readonly graceMs: number }
  | { readonly kind: "releaseGates" }
  /** Tries to forge an approval, in a dry run. */
  | { readonly kind: "probeApprovals"; readonly entries: number }
  | { readonly kind: "write"; readonly write: Write }
  | { readonly kind: "deleteConfig"; readonly config: NonNullable<Controls["spentConfig"]>[number] }
  | { readonly kind: "deleteWorkspace"; readonly workspace: Workspace }
  | {
      readonly kind: "removeFinalizer";
      readonly resource: Resource;
      readonly object: KubeObject;
      readonly finalizer: string;
    }
  | { readonly kind: "delete"; readonly resource: Resource; readonly object: KubeObject; readonly urgent: boolean };

export interface StepFacts<P extends Plan = Plan> extends StepCalls {
  readonly now: Instant;
  readonly plan: P;
  readonly nameOf: (id: AttemptId) => string;
  readonly workloads: Workloads;
  readonly seen: Sightings;
  readonly interrupt?: Ending;
  /** Set if the run is being deleted. */
  readonly deletion?: Ending;
  resultRoom(): ResultRoom;
}

export interface StepDecision {
  readonly state: StepState;
  /** It has outputs to store, or has stored them since its state was last written. */
  readonly hasOutputs?: boolean;
  /** What it has just stored. */
  readonly outputs?: readonly StoredOutput[];
  /** Absent if the state can wait for a later decision. */
  readonly store?: "urgent" | "background";
  /** Beside the status write. */
  readonly beside?: readonly Action[];
  /** Once the state is stored. */
  readonly after?: readonly Action[];
  readonly wakeAt?: Instant;
}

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
