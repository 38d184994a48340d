import type { Dialect } from "../dialects/contract/dialect.js";
import type { Hold } from "../engine/run/retention.js";
import type { ObservedWorkload } from "../engine/run/workload.js";
import type { Api } from "../kube/api.js";
import type { KubeObject } from "../kube/objects.js";
import type { Run } from "../model/run.js";

/** The part of a reconcile's context that the archive uses. */
export interface ArchiveContext {
  readonly dialect: Dialect;
  readonly client: Api;
  /** The reconciled object's key in the work queue. */
  readonly id: string;
  readonly wake: (id: string) => void;
}

export interface RunObject {
  readonly object: KubeObject;
  readonly run: Run;
}

/** Keeps finished runs and their logs outside the cluster. No method throws, and only `untilFollowed` waits. */
export interface Archive {
  /** Called with the reply to each write of a run's state. Unlike the cache's copy, that object is whole. */
  changed(context: ArchiveContext, after: RunObject, before: Run): void;
  /** Called at each reconcile of a started run. It takes up the logs of containers that have started. */
  follow(context: ArchiveContext, seen: RunObject, workloads: Iterable<ObservedWorkload>): void;
  /** Called at each reconcile of a finished run, after a restart too. */
  offer(context: ArchiveContext, finished: RunObject): void;
  /** The object is gone, whether or not its run had finished. */
  deleted(context: ArchiveContext, last: RunObject): void;
  /** The run's namespace is no longer served. */
  abandon(last: RunObject): void;
  /**
   * Whether the finished run must stay (`pruning`), or keep its finalizer and its pods (`finalizer`). If so, the
   * context's object is woken when that may have changed.
   */
  holds(hold: Hold, context: ArchiveContext, finished: RunObject): boolean;
  /** Resolves once the workload can be deleted without losing its logs, or after a few seconds. */
  untilFollowed(seen: RunObject, workload: string): Promise<void>;
}
