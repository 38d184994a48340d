import { controllerOf, jobs, type KubeObject, type Resource } from "../kube/objects.js";
import { FINALIZER, hasOurFinalizer } from "../model/marks.js";
import type { ReconcileContext } from "./context.js";

/** Removes our finalizer from a pod or Job that no run is left to remove it from. */
export async function releaseOrphan(
  context: ReconcileContext,
  resource: Resource,
  workload: KubeObject,
): Promise<undefined> {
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
