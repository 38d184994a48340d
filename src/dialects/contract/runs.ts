/** What every dialect provides: how one of its objects is a run. */
import type { FieldMask } from "../../engine/deferral.js";
import type { KubeObject, Resource } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Freeze, Frozen } from "../../model/freeze.js";
import type { Pipeline } from "../../model/pipeline.js";
import type { Controls, Plan } from "../../model/plan.js";
import type { Result } from "../../model/result.js";
import type { AttemptId, ResolvedRequest, Results, Run } from "../../model/run.js";
import type { Binding } from "../../model/sealed-parameter.js";
import type { Creation, Write } from "../../model/write.js";
import type { Adoption } from "./adoption.js";
import type { Approvals } from "./approvals.js";
import type { Outputs } from "./outputs.js";
import type { RunReporting } from "./reporting.js";
import type { RunTelemetry } from "./telemetry.js";

/** `Work` is what a run stores when it starts, so that later edits cannot change it. */
export interface RunDialect<O extends KubeObject = KubeObject, Work = unknown> {
  readonly resource: Resource<O>;
  /** The run as stored, or as inferred from what another operator left. Undefined if the object holds none. */
  read(object: O, cluster: ClusterReader): Run<Work> | undefined;
  /** Gates, cancellation and time to live: what may still change after the run has started. */
  controls(object: O, run: Run<Work>, cluster: ClusterReader): Controls;
  /** What a queued run is to record of its request. A field that is left out stays as it was stored. */
  resolve?(object: O, run: Run<Work>, cluster: ClusterReader): ResolvedRequest;
  /** The work, or why the run cannot start. Called while the run is queued; the answer at its start is stored. */
  freeze(object: O, run: Run<Work>, cluster: ClusterReader): Freeze<Frozen<Work>>;
  plan(object: O, work: Work, cluster: ClusterReader): Plan | Pipeline;
  /** Always the same for the same attempt, so that a repeated create fails with `AlreadyExists`. */
  attemptName(object: O, run: Run<Work>, work: Work, id: AttemptId): string;
  attempt(object: O, run: Run<Work>, work: Work, id: AttemptId, cluster: ClusterReader): AttemptObjects;
  /** The copies of approved inputs that must be made before any workload, or why the run cannot have them. */
  missingCopies?(object: O, run: Run<Work>, work: Work, cluster: ClusterReader): Result<readonly Creation[]>;
  /** The object's whole status. `read` must give the same state back. */
  render(object: O, run: Run<Work>, cluster: ClusterReader): unknown;

  /** Status fields that only repeat what the run's new workloads store. A write of these alone may be deferred. */
  readonly echoes?: FieldMask;
  /** A change to the run's object that whoever sees its workload must see too. The run has started by then. */
  beforeWorkload?(object: O, run: Run<Work>): Write | undefined;
  /** The labels that policies select it by, where it has no definition in `definitions`. By default, its own. */
  labelsOf?(object: O, cluster: ClusterReader): KubeObject["metadata"]["labels"];
  readonly approvals?: Approvals;
  readonly adoption?: Adoption<O>;
  readonly outputs?: Outputs<O, Work>;
  readonly reporting?: RunReporting<O, Work>;
  readonly telemetry?: RunTelemetry<O, Work>;
}

export interface AttemptObjects {
  /** A pod or a Job. The operator sets its name, namespace, controller and finalizer. */
  readonly workload: Creation;
  /** Objects that the workload needs, such as a ConfigMap. They are created, or patched, first. */
  readonly support?: readonly Write[];
  readonly sealed?: SealedSecret;
}

/** Values that only the operator can open, and the Secret that they go into. It is created first too. */
export interface SealedSecret {
  /** By name. */
  readonly values: Readonly<Record<string, { readonly envelope: string; readonly binding: Binding }>>;
  secretOf(opened: Results): Result<Creation>;
}
