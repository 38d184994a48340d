import type { KubeObject } from "../kube/objects.js";

/** Keeps a run, a pod or a Job until its result is recorded. */
export const FINALIZER = "errand.dev/until-recorded";

export function hasOurFinalizer(object: KubeObject | undefined): boolean {
  return object?.metadata.finalizers?.includes(FINALIZER) ?? false;
}

/** On a workload: the gates that it holds for as long as it is live, even if its run is gone. */
export const GATES_ANNOTATION = "errand.dev/gates";

/** In the operator's system namespace. */
export const LEASE_NAME = "errand";

/** On a run that a definition made: a keyed hash of its trigger, which users cannot forge. */
export const SIGNATURE_ANNOTATION = "errand.dev/signature";
