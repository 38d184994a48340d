/** For a dialect with objects that create runs when a trigger fires. */
import type { FieldMask } from "../../engine/deferral.js";
import type { KubeObject, Resource } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Definition, DefinitionStatus, Memory } from "../../model/definition.js";
import type { Reason } from "../../model/result.js";
import type { Run, Trigger } from "../../model/run.js";
import type { Creation } from "../../model/write.js";
import type { DryRun } from "./dry-run.js";
import type { DefinitionReporting } from "./reporting.js";
import type { Requirements } from "./requirements.js";
import type { StateTriggers } from "./state-triggers.js";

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
  readonly dryRun?: DryRun<O>;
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
  /** The names of the operator's notification channels. */
  readonly channels: Pick<ReadonlySet<string>, "has">;
}
