/** What a child has from the runs above it. Its link counts only once the parent's status has its UID. */

import type { ErrandWork } from "../../../api/errand/frozen-work.js";
import { MAX_CALL_DEPTH } from "../../../api/errand/limits.js";
import { type Errand, type ErrandRun, errandRuns } from "../../../api/errand/resources.js";
import type { ErrandRunSpec } from "../../../api/errand/run-spec.js";
import { type ClusterReader, derivation } from "../../../model/cluster-reader.js";
import type { Freeze } from "../../../model/freeze.js";
import { canonicalJson, own } from "../../../model/json.js";
import { SIGNATURE_ANNOTATION } from "../../../model/marks.js";
import { perObject } from "../../../model/memoize.js";
import { isHandler } from "../../../model/pipeline.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import { problemOf } from "../../definition/adapter.js";
import { approvedFor, calleeDigest } from "../approval/inputs.js";
import { readRun } from "../status.js";
import { taskNamed } from "../tasks.js";
import { calleeProblem, callProblem, lookupIn } from "./calls.js";

/** Shows that the operator made a run as it is, until its parent has stored its UID. */
export function signatureOf(name: string, spec: ErrandRunSpec, cluster: ClusterReader): string {
  const { errand, parent, parameters, resume, redo, scheduledTime, overrideFreeze, requestedBy } = spec;
  return cluster.digest(
    canonicalJson([name, errand, parent, parameters, resume, redo, scheduledTime, overrideFreeze, requestedBy]),
  );
}

export function isSignedChild({ metadata, spec }: ErrandRun, cluster: ClusterReader): boolean {
  return metadata.annotations?.[SIGNATURE_ANNOTATION] === signatureOf(metadata.name, spec, cluster);
}

export function parentOf(
  { metadata: { namespace }, spec: { parent } }: ErrandRun,
  cluster: ClusterReader,
): ErrandRun | undefined {
  const found = parent && cluster.get(errandRuns, { namespace, name: parent.name });
  return found?.metadata.uid === parent?.uid ? found : undefined;
}

/** Nearest first. A parent's status changes with each child, so that wakes none of them. */
export function runsAbove(object: ErrandRun, cluster: ClusterReader): ErrandRun[] {
  const above: ErrandRun[] = [];
  for (
    let run = parentOf(object, cluster.specs);
    run && above.length <= MAX_CALL_DEPTH;
    run = parentOf(run, cluster.specs)
  )
    above.push(run);
  return above;
}

/** Undefined for a run that is gone or has finished. */
const STOPPED = derivation("stopped children", (at, cluster) => {
  const run = cluster.get(errandRuns, at);
  if (!run || run.status?.finishTime) return undefined;
  const attempts = run.status?.steps?.flatMap((step) => step.attempts ?? []) ?? [];
  return { uid: run.metadata.uid, names: attempts.flatMap(({ name, result }) => (result === "Stopped" ? name : [])) };
});

export function isStoppedByParent(
  { metadata: { namespace, name }, spec: { parent } }: ErrandRun,
  cluster: ClusterReader,
): boolean {
  if (!parent) return false;
  const stopped = cluster.derive(STOPPED, { namespace, name: parent.name });
  return stopped?.uid !== parent.uid || stopped.names.includes(name);
}

/** Undefined for a run that has no parent, or whose parent has stored its UID. */
export function whyUnlinked(object: ErrandRun, cluster: ClusterReader): Freeze<never> | undefined {
  const { metadata, spec } = object;
  if (!spec.parent) return undefined;
  const attemptIn = (view: ClusterReader): { uid?: string; result?: string } | undefined =>
    parentOf(object, view)
      ?.status?.steps?.find(({ name }) => name === spec.parent?.step)
      ?.attempts?.find(({ name }) => name === metadata.name);
  if (attemptIn(cluster.specs)?.uid === metadata.uid) return undefined;
  const attempt = attemptIn(cluster);
  if (attempt && !attempt.uid && !attempt.result && isSignedChild(object, cluster)) return { kind: "ignore" };
  return invalid(
    "InvalidRun",
    `Run ${spec.parent.name} did not make this run. Only the operator sets spec.parent; leave it out`,
  );
}

const runOf = perObject(readRun);

/** What was approved above a child, or why its Errand, which may have been edited since, no longer fits the call. */
export function inheritanceOf(
  object: ErrandRun,
  errand: Errand,
  cluster: ClusterReader,
): Result<ErrandWork["approved"]> {
  const above = runsAbove(object, cluster);
  const [parent] = above;
  const work = parent?.status?.work;
  if (!parent || !work) return ok(undefined);
  const approved = approvedFor(runOf(parent), work, taskNamed(work, object.spec.parent?.step));
  const path = {
    callers: above.map(({ spec }) => spec.errand).reverse(),
    isForHandler: [object, ...above].some(({ spec }, place) =>
      above[place]?.status?.work?.steps?.some((step) => step.name === spec.parent?.step && isHandler(step)),
    ),
    isApproved: own(approved?.calls, errand.metadata.name) !== undefined,
  };
  const { name, namespace } = errand.metadata;
  const why =
    calleeProblem(errand.spec, path) ?? callProblem(errand, { lookup: lookupIn(cluster, namespace), problemOf }, path);
  if (why) return { kind: "invalid", why };
  if (!path.isApproved || own(approved?.calls, name) === calleeDigest(errand, cluster)) return ok(approved);
  return invalid(
    "InputChanged",
    `Errand ${name} is no longer as it was approved for run ${parent.metadata.name}. Resume that run`,
  );
}
