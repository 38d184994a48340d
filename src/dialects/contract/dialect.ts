/** The seam between the one engine and the APIs it serves. Everything here is pure. */

import type { FieldMask } from "../../engine/deferral.js";
import type { Address, KubeObject, ObjectMeta, Pod, Resource } from "../../kube/objects.js";
import type { Definition, DefinitionStatus, Memory } from "../../model/definition.js";
import type { Event } from "../../model/event.js";
import type { Freeze, Frozen } from "../../model/freeze.js";
import type { Attributes, Measurement } from "../../model/measurement.js";
import type { Announcement } from "../../model/outbox.js";
import type { Collected } from "../../model/output.js";
import type { Controls, Plan } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { AttemptId, Run, Trigger } from "../../model/run.js";
import type { Save } from "../../model/save.js";
import type { Instant } from "../../model/time.js";
import type { Revision } from "../../model/trigger-inputs.js";
import type { Creation, Write } from "../../model/write.js";
import type { ClusterReader, Indexes, Watch } from "./cluster-reader.js";

export interface Dialect {
  readonly name: string;
  /** One for each resource that it reads, its own kinds included. Secrets and ConfigMaps need none. */
  readonly watches: readonly Watch[];
  /** Additions to the shared watch on the metadata of Secrets and ConfigMaps. */
  readonly config?: {
    readonly indexes?: Indexes<KubeObject>;
    /** By kind, because the right to list Secrets is the right to read them. */
    readonly alsoIn?: { readonly [kind: string]: readonly string[] };
  };
  readonly definitions?: DefinitionDialect;
  /** If its resource is that of `definitions`, each definition holds its run in its own status. */
  readonly runs: RunDialect;
  readonly upkeep?: readonly Upkeep[];
  /** The operator that served these kinds before. They are not served beside it, or under its CRDs. */
  readonly predecessor?: { readonly name: string; readonly lease?: Address };
  /** Recorded once, when the process starts. */
  readonly startupMeasurements?: readonly Measurement[];
}

/** What the collector of a run's last pod sent. */
export interface CollectedOutput {
  readonly pod: Pod;
  readonly collected: Collected;
  readonly succeeded: boolean;
}

export interface RunDialect<O extends KubeObject = KubeObject, Work = unknown> {
  readonly resource: Resource<O>;
  /** Keeps a run until it has finished and its definition has recorded that; with `deleted`, also until it is deleted. */
  readonly finalizer?: { readonly name: string; readonly until: "recorded" | "deleted" };
  /** The run as stored, or as inferred from what another operator left. Undefined if the object holds none. */
  read(object: O, cluster: ClusterReader): Run<Work> | undefined;
  controls(object: O, run: Run<Work>, cluster: ClusterReader): Controls;
  /** Asked for as long as the run is queued. The answer at the moment it starts is stored. */
  freeze(object: O, run: Run<Work>, cluster: ClusterReader): Freeze<Frozen<Work>>;
  /** Labels, annotations and owners that a run should have and lacks, as a merge patch. */
  adopt?(object: O, cluster: ClusterReader): ObjectMeta | undefined;
  plan(object: O, work: Work, cluster: ClusterReader): Plan;
  /** The same for the same attempt, so that a repeated create meets `AlreadyExists`. */
  attemptName(object: O, run: Run<Work>, work: Work, id: AttemptId): string;
  /** The operator sets the workload's name, namespace, controller and finalizer. `support` is created first. */
  attempt(
    object: O,
    run: Run<Work>,
    work: Work,
    id: AttemptId,
    cluster: ClusterReader,
  ): { readonly workload: Creation; readonly support?: readonly Creation[] };
  /** Its `cluster` reads directly from the API server. */
  save?(object: O, run: Run<Work>, work: Work, harvest: CollectedOutput, cluster: ClusterReader): Save;
  /** The object's whole status. `read` must give the same state back. */
  render(object: O, run: Run<Work>, cluster: ClusterReader): unknown;
  /** The fields of its status that only repeat what its new workloads store, so that writing them may wait. */
  readonly echoes?: FieldMask;
  /** Events for a change of state that has been stored. */
  events(object: O, before: Run<Work>, after: Run<Work>): readonly Event[];
  /** Notifications for a change of state that is about to be stored. They are stored with it, in `status.outbox`. */
  announce?(object: O, before: Run<Work>, after: Run<Work>, cluster: ClusterReader): readonly Announcement[];
  /** A W3C `traceparent` to continue, by default the annotation of that name, and more attributes for its span. */
  traceContext?(object: O): { readonly parent?: string; readonly attributes: Attributes };
  /** For its own counters and histograms, from a change of state that has been stored. */
  measure?(object: O, before: Run<Work>, after: Run<Work>, now: Instant): readonly Measurement[];
  /** For its own gauges, asked at each scrape. Values with equal attributes are added up. */
  gauges?(object: O): readonly Measurement[];
}

export interface OwnedRun extends Run {
  readonly object: KubeObject;
}

export type Spawn<O> =
  | { readonly kind: "create"; readonly run: Creation }
  /** The definition with the new run in its status, which is stored together with its memory. */
  | { readonly kind: "embed"; readonly object: O }
  | { readonly kind: "skip"; readonly why: Reason };

export type Happening =
  | { readonly kind: "spawned"; readonly trigger: Trigger; readonly name: string }
  | { readonly kind: "skipped"; readonly trigger: Trigger; readonly why: Reason }
  | { readonly kind: "missed"; readonly count: number }
  | { readonly kind: "keyLost" };

export interface DefinitionView {
  readonly memory: Memory;
  readonly standing: DefinitionStatus;
  readonly runs: readonly OwnedRun[];
}

export interface Probe {
  readonly workload: Creation;
  /** The part of the spec that its mistakes are in. */
  readonly field: string;
  /** Unknown fields are no mistake. */
  readonly lenient?: boolean;
}

export interface DefinitionDialect<O extends KubeObject = KubeObject> {
  readonly resource: Resource<O>;
  /** Undefined if the object is not ours to serve. */
  read(object: O, cluster: ClusterReader): Definition | undefined;
  /** As stored, or as inferred from what another operator left. */
  memory(object: O, cluster: ClusterReader): Memory;
  runs(object: O, cluster: ClusterReader): OwnedRun[];
  /** Needed for `once`, `onChange`, `after` and requests. */
  revision?(object: O, cluster: ClusterReader): Revision;
  /** The definitions that its triggers wait for. */
  upstreams?(object: O, cluster: ClusterReader): O[];
  /** A workload to create as a dry run, once for each generation, so that the API server finds its mistakes. */
  probe?(object: O, cluster: ClusterReader): Probe | undefined;
  /** A run's name must follow from the definition and the trigger alone. */
  spawn(object: O, trigger: Trigger, cluster: ClusterReader): Spawn<O>;
  /** The object's whole status. `memory` must give the same memory back. */
  render(object: O, view: DefinitionView, cluster: ClusterReader): unknown;
  /** The fields of its status that only repeat what its new runs store, so that writing them may wait. */
  readonly echoes?: FieldMask;
  /** Events for a change of status that has been stored. */
  events(before: O, after: O, happenings: readonly Happening[]): readonly Event[];
  /** Notifications for a change of status that is about to be stored. They are stored with it, in `status.outbox`. */
  announce?(before: O, after: O, happenings: readonly Happening[]): readonly Announcement[];
}

/** Housekeeping that follows from stored state alone. It is done after an object's run and before its triggers. */
export interface Upkeep<O extends KubeObject = KubeObject> {
  readonly resource: Resource<O>;
  review(
    object: O,
    cluster: ClusterReader,
  ): {
    readonly writes: readonly Write[];
    /** Recorded once the writes are done, if there were any. */
    readonly events?: readonly Event[];
    /** The object's whole status, stored after the writes. */
    readonly status?: unknown;
  };
  /** Events for a write that the API server refused. */
  refused?(object: O, message: string): readonly Event[];
}
