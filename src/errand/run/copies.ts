/** Whether an ErrandRun is the copy of one that the operator had adopted or made. */

import {
  ERRAND_UID_ANNOTATION,
  type Errand,
  type ErrandRun,
  RUN_UID_ANNOTATION,
  TRIGGER_ANNOTATION,
} from "../../api/errand/resources.js";
import { isCreatedAgain } from "../../engine/triggers/cursors.js";
import { isSigned } from "../../facts/signature.js";
import { controllerOf } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { hasOurFinalizer, SIGNATURE_ANNOTATION } from "../../model/marks.js";
import type { Run } from "../../model/run.js";
import { storedMemoryOf } from "../../model/stored/status.js";

export function isCopy(object: ErrandRun, run: Run, errand: Errand, cluster: ClusterReader): boolean {
  const { uid, annotations = {} } = object.metadata;
  if (annotations[RUN_UID_ANNOTATION] !== undefined) return annotations[RUN_UID_ANNOTATION] !== uid;
  const hasStatus = run.state.why !== undefined;
  if (run.trigger.cause.type === "Manual") {
    // A request gets its status before its Errand's UID. A trigger without a signature was written by hand.
    const isDressedUp = annotations[TRIGGER_ANNOTATION] && !annotations[SIGNATURE_ANNOTATION];
    return !hasStatus && annotations[ERRAND_UID_ANNOTATION] !== undefined && !isDressedUp;
  }
  // A triggered run cannot be given its own UID without one more write. It is made with a finalizer and an owner.
  if (!isSigned(object, errand, run.trigger, cluster)) return false;
  const isStripped = !hasOurFinalizer(object) || !controllerOf(object);
  return (!hasStatus && isStripped) || isCreatedAgain(run, storedMemoryOf(errand));
}
