import type { Logger } from "pino";
import type { Dialect } from "../dialects/contract/dialect.js";
import type { PolicyDialect } from "../dialects/contract/policies.js";
import type { ClusterGates, GateQueues } from "./gate-queues.js";
import type { SlowAction, StepReplies } from "../engine/run/decision.js";
import { CREATE_GRACE_MS } from "../engine/run/patience.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import type { KubeObject, Resource } from "../kube/objects.js";
import type { ByteBudget } from "../kube/queue/byte-budget.js";
import type { Pacer } from "../kube/queue/pacer.js";
import type { WorkResult } from "../kube/queue/work-queue.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import type { DefinitionStatus } from "../model/definition.js";
import type { Reason } from "../model/result.js";
import type { Instant } from "../model/time.js";
import type { ChannelNames } from "../notify/channel-names.js";
import type { OutboxDispatcher } from "../notify/dispatcher.js";
import type { Harvester } from "../outputs/harvester.js";
import type { Keys } from "../outputs/keys.js";
import type { ApprovalGuard } from "./approval-guard.js";
import type { Archive } from "../runtime/archive.js";
import type { Cache } from "../runtime/cache.js";
import type { Attendance } from "../runtime/chores.js";
import type { EventRecorder } from "../runtime/event-recorder.js";
import type { Expectations } from "../runtime/expectations.js";
import type { KeyedMutex } from "../runtime/keyed-mutex.js";
import type { LogicalClock } from "./logical-clock.js";
import type { Observer } from "../runtime/observer.js";
import type { Operations } from "../runtime/calls.js";
import type { OperatorRights } from "./operator-rights.js";
import type { TrackedReader } from "../runtime/tracked-reader.js";
import type { Tries } from "../runtime/tries.js";
import type { Writer } from "../runtime/writer.js";

/** What all dialects share during one term as leader. */
export interface Services {
  readonly client: Api;
  readonly clock: Clock;
  /** Shares the event loop among namespaces. */
  readonly pacer: Pacer;
  readonly log: Logger;
  readonly keys: Keys;
  readonly logicalClock: LogicalClock;
  readonly recorder: EventRecorder;
  readonly harvester: Harvester;
  readonly observer: Observer;
  readonly outbox: OutboxDispatcher;
  readonly channels: ChannelNames;
  readonly archive?: Archive;
  /** The system namespace. */
  readonly install: string;
  /** Absent unless they are served. */
  readonly policies?: PolicyDialect;
  readonly clusterGates: ClusterGates;
}

/** What one reconcile works with. */
export interface ReconcileContext extends Services {
  readonly dialect: Dialect;
  readonly cache: Cache;
  readonly writer: Writer;
  readonly queues: GateQueues;
  readonly expectations: Expectations;
  /** Each run's creates or save. */
  readonly operations: Operations<SlowAction, StepReplies | undefined>;
  /** Each definition's dry run, by its generation. The reply is what is wrong with the template. */
  readonly dryRuns: Operations<number, Reason | undefined>;
  readonly tries: Tries;
  readonly approvalGuard: ApprovalGuard;
  readonly rights: OperatorRights;
  /** For the manifests of workloads, from their rendering to the reply. */
  readonly manifests: ByteBudget;
  /** For storing outputs, by definition. */
  readonly saveLocks: KeyedMutex;
  /** How each definition stood at its last reconcile, by UID. */
  readonly statuses: Map<string, DefinitionStatus>;
  /** Has the object with this key reconciled. */
  readonly wake: (id: string) => void;
  /** Since when the dialect has been served in the object's namespace. */
  readonly upSince: Instant;
  /** The object's key in the work queue. */
  readonly id: string;
  readonly reader: TrackedReader;
  readonly chores: Attendance;
}

/** Restoring has no reader that could fetch, so it cannot fail or wait on the network. */
export type RestoreContext = Omit<ReconcileContext, "reader" | "chores" | "upSince">;

/** What is done for each object of a resource. */
export interface Reconciler {
  readonly resource: Resource;
  /** For all objects of a namespace before any is reconciled. It writes nothing, and `cluster` is a glance. */
  restore?(context: RestoreContext, object: KubeObject, cluster: ClusterReader): void;
  reconcile(context: ReconcileContext, object: KubeObject): Promise<WorkResult | undefined>;
}

/**
 * Frees a run's gates, and drops all else that this process keeps for it. While a create of its pod may still be answered
 * it does neither, and gives false. The end of that wakes the run.
 */
export function forgetRun(
  context: Pick<ReconcileContext, "queues" | "expectations" | "harvester" | "operations" | "tries">,
  id: string,
): boolean {
  if (context.operations.isUnderway(id)) {
    context.operations.withdrawAll(id, CREATE_GRACE_MS.gates);
    return false;
  }
  context.operations.drop(id);
  context.queues.leave(id);
  context.expectations.drop(id);
  context.harvester.drop(id);
  context.tries.drop(id);
  return true;
}
