/** Pods and Jobs: each change goes to the run that owns it, and one whose run is gone loses our finalizer. */
import { jobSettled } from "../engine/observe/job.js";
import { podEnded } from "../engine/observe/pod.js";
import { controllerOf, isA, jobs, type KubeObject, pods, type Resource } from "../kube/objects.js";
import { FINALIZER, hasOurFinalizer } from "../model/marks.js";
import { idOf, type ObjectContext, type ReconcileContext, type Reconciler } from "./context.js";

export function workloadReconciler(resource: Resource): Reconciler {
  return {
    resource,
    changed: workloadChanged,
    reconcile: (context, workload) => releaseOrphan(context, resource, workload),
  };
}

function workloadChanged(
  { id, wake, dialect, admission }: ObjectContext,
  before?: KubeObject,
  after?: KubeObject,
): void {
  const workload = after ?? before;
  if (!workload) return;
  if (after && isLive(after)) admission.queues.occupy(after, 1);
  if (before && isLive(before)) admission.queues.occupy(before, -1);
  const owner = controllerOf(workload);
  const isHeld = hasOurFinalizer(after);
  if (hasOurFinalizer(before) !== isHeld || (isHeld && before && controllerOf(before)?.uid !== owner?.uid)) wake(id);
  if (owner?.kind === dialect.runs.resource.kind && owner.apiVersion !== jobs.apiVersion)
    wake(idOf(dialect.runs.resource, { namespace: workload.metadata.namespace, name: owner.name }));
}

function isLive(workload: KubeObject): boolean {
  return isA(pods, workload) ? !podEnded(workload) : isA(jobs, workload) && !jobSettled(workload);
}

async function releaseOrphan(context: ReconcileContext, resource: Resource, workload: KubeObject): Promise<undefined> {
  if (hasOurFinalizer(workload) && !(await isWanted(context, workload))) {
    await context.writer.dropFinalizer(resource, workload, FINALIZER);
  }
  return undefined;
}

async function isWanted({ reader, dialect }: ReconcileContext, workload: KubeObject): Promise<boolean> {
  const owner = controllerOf(workload);
  if (!owner) return false;
  const ofJob = owner.apiVersion === jobs.apiVersion && owner.kind === jobs.kind;
  const resource: Resource = ofJob ? jobs : dialect.runs.resource;
  const at = { namespace: workload.metadata.namespace, name: owner.name };
  // A Job's pods are kept for as long as the Job is.
  const wants = (found: KubeObject | undefined): boolean =>
    found?.metadata.uid === owner.uid && (!ofJob || hasOurFinalizer(found));
  return (
    (await reader.ask((cluster) => wants((ofJob ? cluster : cluster.specs).get(resource, at)))) ||
    reader.confirm((cluster) => wants(cluster.specs.get(resource, at)))
  );
}
