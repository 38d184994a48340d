/** For a dialect with objects that create runs when a trigger fires. */
import type { FieldMask } from "../../engine/deferral.js";
import type { KubeObject, Resource, Right } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Definition, DefinitionStatus, Memory } from "../../model/definition.js";
import type { Event } from "../../model/event.js";
import type { Announcement, ChannelFormats } from "../../model/outbox.js";
import type { Reason } from "../../model/result.js";
import type { Run, Trigger } from "../../model/run.js";
import type { Revision, TriggerInputs } from "../../model/trigger-inputs.js";
import type { Creation } from "../../model/write.js";

export interface DefinitionDialect<O extends KubeObject = KubeObject> {
  readonly resource: Resource<O>;
  /** Undefined if the object is not ours to serve. */
  read(object: O, cluster: ClusterReader): Definition | undefined;
  /** What its triggers have served: as stored, or as inferred from what another operator left. */
  memory(object: O, cluster: ClusterReader): Memory;
  runs(object: O, cluster: ClusterReader): OwnedRun[];
  /** The run for a trigger. Its name must follow from the definition and the trigger alone. */
  spawn(object: O, trigger: Trigger, cluster: ClusterReader): Spawn<O>;
  /** The object's whole status. `memory` must give the same memory back. */
  render(object: O, view: DefinitionView, cluster: ClusterReader): unknown;

  /** Status fields that only repeat what the definition's new runs store. A write of these alone may be deferred. */
  readonly echoes?: FieldMask;
  readonly stateTriggers?: StateTriggers<O>;
  /** Sent as dry runs, once for each generation, so that the API server checks the pod templates. A CRD cannot. */
  trialWorkloads?(object: O, cluster: ClusterReader): TrialWorkload[] | undefined;
  requirements?(object: O, cluster: ClusterReader): Requirements | undefined;
  readonly reporting?: DefinitionReporting<O>;
}

export interface OwnedRun extends Run {
  readonly object: KubeObject;
  /** A deploy tool would create it again if it were deleted. */
  readonly isKeptInSync?: boolean;
}

export type Spawn<O> =
  | { readonly kind: "create"; readonly run: Creation }
  /** The definition with the new run in its status. The run and the memory are stored in one write. */
  | { readonly kind: "embed"; readonly object: O }
  | { readonly kind: "skip"; readonly why: Reason };

export interface DefinitionView {
  readonly memory: Memory;
  readonly standing: DefinitionStatus;
  readonly runs: readonly OwnedRun[];
  /** The operator's notification channels. */
  readonly channels: ChannelFormats;
}

/** For triggers that compare the present with what the last run saw: `once`, `onChange`, `after` and requests. */
export interface StateTriggers<O> {
  /** Digests of the definition's work and inputs. */
  revision(object: O, cluster: ClusterReader): Revision;
  /** For a definition with `afterRollout`. */
  rollouts?(object: O, cluster: ClusterReader): TriggerInputs["rollouts"];
  readonly chains?: {
    /** The definitions that must settle before this one's triggers fire. */
    upstreams(object: O, cluster: ClusterReader): O[];
    /** At least all the definitions of a namespace that have upstreams. */
    followers(namespace: string, cluster: ClusterReader): O[];
  };
}

export interface TrialWorkload {
  readonly workload: Creation;
  /** The path in the definition that errors are reported under. */
  readonly field: string;
  /** Unknown fields are accepted. */
  readonly lenient?: boolean;
}

/** What a definition needs of the install. While any is lacking, it is stalled and no run of it starts. */
export interface Requirements {
  /** Something that it needs is known to be off. */
  readonly switchedOff?: Reason;
  readonly rights: readonly RequiredRight[];
}

export interface RequiredRight extends Right {
  /** What to say if the operator lacks it. */
  readonly why: Reason;
}

/** As `RunReporting`, for a definition. */
export interface DefinitionReporting<O> {
  events(before: O, after: O, outcomes: readonly TriggerOutcome[]): readonly Event[];
  announce?(
    before: O,
    after: O,
    outcomes: readonly TriggerOutcome[],
    view: DefinitionView,
    cluster: ClusterReader,
  ): readonly Announcement[];
}

/** What one reconcile of a definition did that its status does not show. */
export type TriggerOutcome =
  | { readonly kind: "spawned"; readonly trigger: Trigger; readonly name: string }
  | { readonly kind: "skipped"; readonly trigger: Trigger; readonly why: Reason }
  | { readonly kind: "missed"; readonly count: number; readonly obstacle?: string }
  | { readonly kind: "keyLost" };
