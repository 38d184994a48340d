/** The mark by which one run has the sole right to resume another. */

import { type ErrandRun, errandRuns, RESUMED_BY_ANNOTATION } from "../../../api/errand/resources.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Freeze } from "../../../model/freeze.js";
import { own } from "../../../model/json.js";
import { FINALIZER, hasOurFinalizer } from "../../../model/marks.js";
import { ok, type Result } from "../../../model/result.js";
import { endedUnstarted, type Run } from "../../../model/run.js";
import { patch, type Write } from "../../../model/write.js";
import { readRun } from "../status.js";
import { cannotResume } from "./resumable.js";

export function resumerOf({ metadata }: ErrandRun): { name: string; uid: string } | undefined {
  const [name, uid = ""] = own(metadata.annotations, RESUMED_BY_ANNOTATION)?.split("/") ?? [];
  return name === undefined ? undefined : { name, uid };
}

/** Refuses `object` if another run has the right. It passes on from a run that ended without starting. */
export function soleRight({ metadata }: ErrandRun, earlier: ErrandRun, cluster: ClusterReader): Freeze<undefined> {
  const holder = resumerOf(earlier);
  if (!holder || holder.uid === metadata.uid) return ok(undefined);
  const rival = cluster.get(errandRuns, { namespace: metadata.namespace, name: holder.name });
  const taken: Result<undefined> = cannotResume(
    earlier.metadata.name,
    `run ${holder.name} has resumed it. Resume that one, or start a new run`,
  );
  if (rival?.metadata.uid !== holder.uid) return taken;
  const { start, finish } = readRun(rival).state;
  if (start) return taken;
  if (finish) return ok(undefined);
  if (!rival.spec.cancel && !rival.metadata.deletionTimestamp) return taken;
  return { kind: "wait", why: { reason: "LaterRun", message: `Waiting for run ${holder.name} to end` } };
}

/** The next write on the way to the right, if `object` lacks it. Of two rivals, only one can make the last. */
export function takingRight(object: ErrandRun, earlier: ErrandRun): Write | undefined {
  const { name, uid, finalizers = [] } = object.metadata;
  if (resumerOf(earlier)?.uid === uid) return undefined;
  // Without its finalizer it could be deleted before it has given the right back.
  if (!hasOurFinalizer(object))
    return patch(errandRuns, object, { metadata: { finalizers: [...finalizers, FINALIZER] } });
  return marked(earlier, `${name}/${uid}`);
}

/** Takes off the mark of a run that never started. Once that run is gone, nothing else would show that it did no work. */
export function unusedRight({ metadata }: ErrandRun, run: Run, cluster: ClusterReader): Write | undefined {
  if (run.resumes === undefined || !endedUnstarted(run)) return undefined;
  const earlier = cluster.get(errandRuns, { namespace: metadata.namespace, name: run.resumes });
  return earlier && resumerOf(earlier)?.uid === metadata.uid ? marked(earlier, null) : undefined;
}

function marked(earlier: ErrandRun, by: string | null): Write {
  return patch(errandRuns, earlier, { metadata: { annotations: { [RESUMED_BY_ANNOTATION]: by } } });
}
