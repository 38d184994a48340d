import type { Logger } from "pino";
import type { Dialect, PolicyDialect } from "../dialects/contract/dialect.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import type { Address, KubeObject, Resource } from "../kube/objects.js";
import type { WorkResult } from "../kube/queue/work-queue.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import type { Measurement } from "../model/measurement.js";
import type { AttemptId, Run } from "../model/run.js";
import type { Instant } from "../model/time.js";
import type { Keys } from "../outputs/keys.js";
import type { Cache } from "../runtime/cache.js";
import type { EventRecorder } from "../runtime/event-recorder.js";
import type { TrackedReader } from "../runtime/tracked-reader.js";
import type { Writer } from "../runtime/writer.js";
import type { ApprovalGuard } from "./approval-guard.js";
import type { Archive } from "./archive.js";
import type { GateQueues } from "./gate-queues.js";
import type { LogicalClock } from "./logical-clock.js";
import type { OperatorRights } from "./operator-rights.js";
import type { InFlight } from "./run/in-flight.js";

/** An object's key in the work queue. */
export function idOf(resource: Resource, { namespace, name }: Address): string {
  return `${kindOf(resource)}/${namespace}/${name}`;
}

export function kindOf({ plural, apiVersion, alias = plural }: Resource): string {
  return `${alias}.${apiVersion.split("/")[0]}`;
}

/** What one reconcile works with. */
export interface ReconcileContext {
  /** The object's key in the work queue. */
  readonly id: string;
  /** Has the object with this key reconciled. */
  readonly wake: (id: string) => void;
  readonly inFlight: InFlight;
  readonly dialect: Dialect;
  readonly reader: TrackedReader;
  readonly writer: Writer;
  readonly cache: Cache;
  readonly client: Api;
  readonly admission: RunAdmission;
  readonly clock: Clock;
  readonly keys: Keys;
  readonly log: Logger;
  readonly recorder: EventRecorder;
  readonly observer: Observer;
  readonly archive?: Archive;
}

/** What says whether, and in which order, runs may start. */
export interface RunAdmission {
  readonly queues: GateQueues;
  readonly logicalClock: LogicalClock;
  /** Absent unless they are served. */
  readonly policies?: PolicyDialect;
  readonly approvalGuard: ApprovalGuard;
  readonly rights: OperatorRights;
}

/** Outside a reconcile there is no reader that could fetch, so nothing fails or waits on the network. */
export type ObjectContext = Omit<ReconcileContext, "reader" | "inFlight">;

/** What is done for each object of a resource. */
export interface Reconciler {
  readonly resource: Resource;
  /** Queues what a change concerns. Without it, each change queues the object. */
  changed?(context: ObjectContext, before: KubeObject | undefined, after: KubeObject | undefined): void;
  /** Called for all objects of a namespace before any is reconciled. It writes nothing, and `cluster` fetches nothing. */
  restore?(context: ObjectContext, object: KubeObject, cluster: ClusterReader): void;
  /** `upSince` is since when the dialect has been served in the object's namespace. */
  reconcile(context: ReconcileContext, object: KubeObject, upSince: Instant): Promise<WorkResult | undefined>;
  /**
   * The object will not be reconciled as it is. Without `why`, it is stored in a later format, or was deleted while its
   * namespace was not served.
   */
  forget?(context: ObjectContext, object: KubeObject, why?: "deleted" | "deselected"): void;
  /** At each scrape of the metrics. */
  gauges?(object: KubeObject, cluster: ClusterReader): Measurement[];
}

export interface Transition {
  readonly dialect: Dialect;
  /** As stored. */
  readonly object: KubeObject;
  readonly before: Run;
  readonly after: Run;
}

/** Hears of what has been stored, and so of each change once. It must neither throw nor wait. */
export interface Observer {
  runChanged(transition: Transition): void;
  measured(measurements: readonly Measurement[]): void;
  /** For an attempt's `TRACEPARENT`. Undefined while nothing is traced. */
  traceparent(dialect: Dialect, object: KubeObject, run: Run, attempt: AttemptId): string | undefined;
}
