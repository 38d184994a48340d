/** What every dialect provides: how one of its objects is a run. */
import type { FieldMask } from "../../engine/deferral.js";
import type { ApprovalSighting } from "../../engine/run/kinds/approval.js";
import type { ChildSighting } from "../../engine/run/kinds/child.js";
import type { KubeObject, Manifest, ObjectMeta, Pod, Resource } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Event } from "../../model/event.js";
import type { Freeze, Frozen } from "../../model/freeze.js";
import type { Attributes, Measurement } from "../../model/measurement.js";
import type { Announcement } from "../../model/outbox.js";
import type { Collected } from "../../model/output.js";
import type { Pipeline } from "../../model/pipeline.js";
import type { ChildPlan, Controls } from "../../model/plan.js";
import type { Reason, Result } from "../../model/result.js";
import type { Attempt, AttemptId, ResolvedRequest, Results, ResultsLeft, Run } from "../../model/run.js";
import type { Save } from "../../model/save.js";
import type { Binding } from "../../model/sealed-parameter.js";
import type { Instant } from "../../model/time.js";
import type { Creation, Write } from "../../model/write.js";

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
  plan(object: O, work: Work, cluster: ClusterReader): Pipeline;
  /** Always the same for the same attempt, so that a repeated create fails with `AlreadyExists`. */
  attemptName(object: O, run: Run<Work>, work: Work, id: AttemptId): string;
  attempt(object: O, run: Run<Work>, work: Work, id: AttemptId, cluster: ClusterReader): AttemptObjects;
  /** Why none of a step's workloads may be made. It is asked before each batch of them. */
  whyStepRefused?(
    object: O,
    run: Run<Work>,
    work: Work,
    step: string | undefined,
    cluster: ClusterReader,
  ): Reason | undefined;
  /** The copies of approved inputs that must be made before any workload, or why the run cannot have them. */
  missingCopies?(
    object: O,
    run: Run<Work>,
    work: Work,
    cluster: ClusterReader,
    step?: string,
  ): Result<readonly Creation[]>;
  /** The object's whole status. `read` must give the same state back. */
  render(object: O, run: Run<Work>, cluster: ClusterReader): unknown;

  /** Status fields that only repeat what the run's new workloads store. A write of these alone may be deferred. */
  readonly echoes?: FieldMask;
  /** A change to the run's object that whoever sees its workload must see too. The run has started by then. */
  beforeWorkload?(object: O, run: Run<Work>): Write | undefined;
  /** The labels that policies select it by, where it has no definition in `definitions`. By default, its own. */
  labelsOf?(object: O, cluster: ClusterReader): KubeObject["metadata"]["labels"];
  readonly approvals?: Approvals<O, Work>;
  readonly children?: Children<O, Work>;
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

/** Events are recorded after a status write. Notifications are stored by it, in `status.outbox`, so a crash loses none. */
export interface RunReporting<O, Work> {
  events(object: O, before: Run<Work>, after: Run<Work>): readonly Event[];
  announce?(object: O, before: Run<Work>, after: Run<Work>, cluster: ClusterReader): readonly Announcement[];
}

/** Metadata that the operator adds to a run, in place of a mutating webhook. */
export interface Adoption<O> {
  /** Removed once the run has finished and its definition has recorded that; with `deleted`, only on deletion. */
  readonly finalizer: { readonly name: string; readonly until: "recorded" | "deleted" };
  /** The labels, annotations and owners that the run lacks, as a merge patch. */
  missingMetadata(object: O, cluster: ClusterReader): ObjectMeta | undefined;
}

/** For a dialect whose runs can need approval. Only admission ties an approval to a person, so that is tested. */
export interface Approvals<O = KubeObject, Work = unknown> {
  /** A run with an approval that nobody gave, for a dry run. */
  forgery(namespace: string): Creation;
  /** Whether a refusal of it comes from our own rule. */
  isOurRefusal(message: string): boolean;
  ofStep(object: O, run: Run<Work>, step: string | undefined, cluster: ClusterReader): Omit<ApprovalSighting, "hold">;
}

/** For a dialect whose steps can run other definitions. */
export interface Children<O, Work> {
  look(object: O, attempt: Attempt, plan: ChildPlan, cluster: ClusterReader): ChildSighting;
  request(object: O, run: Run<Work>, attempt: Attempt, cluster: ClusterReader): Result<ChildRequest>;
}

export interface ChildRequest {
  /** The parent's envelopes, which the operator opens and seals afresh for the child. */
  readonly secrets: readonly { readonly envelope: string; readonly from: Binding; readonly to: Binding }[];
  manifestOf(sealed: Results, traceparent: string | undefined): Manifest;
}

/** For a dialect whose runs store what their pods wrote. `Plan.collect` says when. */
export interface Outputs<O, Work> {
  /** The writes that store the output. Here `cluster` reads from the API server, not from the cache. */
  save(object: O, run: Run<Work>, work: Work, output: CollectedOutput, cluster: ClusterReader): Save;
  /** The results that an attempt has left, for a plan that has `results`. */
  results?(names: readonly string[], collected: Collected): ResultsLeft;
}

/** What the collector of a step's last pod sent. */
export interface CollectedOutput {
  readonly step?: string;
  readonly pod: Pod;
  readonly collected: Collected;
  readonly succeeded: boolean;
}

/** Metrics and trace attributes that an API's users expect, on top of those that every run has. */
export interface RunTelemetry<O, Work> {
  /** Recorded once, when the process starts. */
  readonly atStartup?: readonly Measurement[];
  /** Counters and histograms, for a change of state that has been stored. */
  measure?(object: O, before: Run<Work>, after: Run<Work>, now: Instant): readonly Measurement[];
  /** Called at each scrape. Values with equal attributes are added up. */
  gauges?(object: O): readonly Measurement[];
  /** More attributes for the run's span, and a W3C `traceparent` to use in place of the annotation of that name. */
  traceContext?(object: O): { readonly parent?: string; readonly attributes: Attributes };
}
