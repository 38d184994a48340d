/** What a kind of step takes and gives. Each has its own calls, replies to them, and sightings in the snapshot. */
import type { KubeObject, Pod, Resource } from "../../../kube/objects.js";
import type { Plan } from "../../../model/plan.js";
import type { Attempt, AttemptId, Ending, StepState, StoredOutput } from "../../../model/run.js";
import type { Instant } from "../../../model/time.js";
import type { FirstSave } from "../patience.js";
import type { ResultRoom } from "../results.js";
import type { Workload, Workloads } from "../workload.js";

/** A call for some attempts of one step. */
export interface Call<Kind extends string, P extends Plan> {
  readonly kind: Kind;
  readonly step?: string;
  readonly attempts: readonly Attempt[];
  readonly plan: P;
}

/** What has come of a step's calls. */
export interface StepCalls<Replies> {
  readonly underway?: Underway;
  readonly replies: Replies;
  readonly firstSave?: FirstSave;
}

export interface Underway {
  readonly task: string;
  readonly since: Instant;
  readonly withdrawnAt?: Instant;
}

export interface StepFacts<P extends Plan = Plan, Replies = unknown, Seen = unknown> extends StepCalls<Replies> {
  readonly now: Instant;
  readonly plan: P;
  readonly nameOf: (id: AttemptId) => string;
  readonly workloads: Workloads;
  readonly seen: Seen;
  readonly interrupt?: Ending;
  /** Set if the run is being deleted. */
  readonly deletion?: Ending;
  resultRoom(): ResultRoom;
}

export interface StepDecision<C = never> {
  readonly state: StepState;
  /** It has outputs to store, or has stored them since its state was last written. */
  readonly hasOutputs?: boolean;
  /** What it has just stored. */
  readonly outputs?: readonly StoredOutput[];
  /** Absent if the state can wait for a later decision. */
  readonly store?: "urgent" | "background";
  /** Beside the status write. */
  readonly beside?: readonly (StepAction | C)[];
  /** Once the state is stored. */
  readonly after?: readonly (StepAction | C)[];
  readonly wakeAt?: Instant;
}

export type Stop =
  /** Annotates a pod whose task has ended, so that the collector beside it seals the files and exits. */
  | { readonly kind: "tellCollector"; readonly at: Instant }
  /** Ends a Job, or a scheduled pod, which keeps its logs and exit codes. */
  | { readonly kind: "deadline" }
  | { readonly kind: "delete" }
  /** Deletes a Job, which stays until its pods are gone. */
  | { readonly kind: "deleteWithPods" }
  | { readonly kind: "force" }
  | { readonly kind: "wait"; readonly until?: Instant };

/** What any kind may ask for. */
export type StepAction =
  | { readonly kind: "stopWorkload"; readonly workload: Workload; readonly stop: Stop }
  /** Opens the collector's log before a deletion takes it away. */
  | { readonly kind: "followLog"; readonly pod: Pod }
  /** Sends no more of the step's action that is under way, and cuts what is still unanswered after the grace. */
  | { readonly kind: "withdraw"; readonly step?: string; readonly graceMs: number }
  /** Tries to forge an approval, in a dry run. */
  | { readonly kind: "probeApprovals"; readonly entries: number }
  | {
      readonly kind: "removeFinalizer";
      readonly resource: Resource;
      readonly object: KubeObject;
      readonly finalizer: string;
    };
