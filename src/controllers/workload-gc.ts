/** Pods and Jobs: each change goes to the run that owns it, and one whose run is gone loses our finalizer. */
import { jobSettled } from "../engine/observe/job.js";
import { podEnded } from "../engine/observe/pod.js";
import { type Address, controllerOf, isA, jobs, type KubeObject, pods, type Resource } from "../kube/objects.js";
import { BY_OWNER } from "../model/cluster-reader.js";
import { FINALIZER, hasOurFinalizer } from "../model/marks.js";
import { idOf, type ObjectContext, type ReconcileContext, type Reconciler } from "./context.js";

export function workloadReconciler(resource: Resource): Reconciler {
  return {
    resource,
    changed: workloadChanged,
    reconcile: (context, workload) => releaseOrphan(context, resource, workload),
  };
}

/** A workload is reconciled only when it may be an orphan, which it seldom is. */
function workloadChanged(context: ObjectContext, before?: KubeObject, after?: KubeObject): void {
  const { id, wake, dialect, admission } = context;
  const workload = after ?? before;
  if (!workload) return;
  if (after && isLive(after)) admission.queues.occupy(after, 1);
  if (before && isLive(before)) admission.queues.occupy(before, -1);
  if (hasOurFinalizer(before) && !hasOurFinalizer(after)) wakeWorkloadsOf(context, workload);
  if (after && hasOurFinalizer(after) && !hasCachedOwner(context, after)) wake(id);
  const owner = controllerOf(workload);
  if (owner?.kind === dialect.runs.resource.kind && owner.apiVersion !== jobs.apiVersion)
    wake(idOf(dialect.runs.resource, { namespace: workload.metadata.namespace, name: owner.name }));
}

function isLive(workload: KubeObject): boolean {
  return isA(pods, workload) ? !podEnded(workload) : isA(jobs, workload) && !jobSettled(workload);
}

export function wakeWorkloadsOf({ cache, wake }: ObjectContext, owner: KubeObject): void {
  for (const resource of [pods, jobs]) {
    const owned = cache.watches(resource) ? cache.list<KubeObject>(resource, BY_OWNER, owner.metadata.uid) : [];
    for (const workload of owned) if (hasOurFinalizer(workload)) wake(idOf(resource, workload.metadata));
  }
}

async function releaseOrphan(context: ReconcileContext, resource: Resource, workload: KubeObject): Promise<undefined> {
  if (!hasOurFinalizer(workload) || hasCachedOwner(context, workload)) return;
  const owner = ownerOf(context, workload);
  // The cache may lag.
  if (owner?.holds(await context.cache.read(owner.resource, owner.at))) return;
  await context.writer.dropFinalizer(resource, workload, FINALIZER);
}

function hasCachedOwner(context: ObjectContext, workload: KubeObject): boolean {
  const owner = ownerOf(context, workload);
  return (
    owner !== undefined &&
    context.cache.watches(owner.resource) &&
    owner.holds(context.cache.get(owner.resource, owner.at))
  );
}

interface Owner {
  readonly resource: Resource;
  readonly at: Address;
  /** Whether the object with the owner's name is there to remove the workload's finalizer. */
  holds(found: KubeObject | undefined): boolean;
}

function ownerOf({ dialect }: ObjectContext, workload: KubeObject): Owner | undefined {
  const owner = controllerOf(workload);
  if (!owner) return undefined;
  const isJob = owner.apiVersion === jobs.apiVersion && owner.kind === jobs.kind;
  return {
    resource: isJob ? jobs : dialect.runs.resource,
    at: { namespace: workload.metadata.namespace, name: owner.name },
    // A Job's pods are kept for as long as the Job is.
    holds: (found) => found?.metadata.uid === owner.uid && (!isJob || hasOurFinalizer(found)),
  };
}
