/** Which children a resume carries on from. */

import type { ErrandWork } from "../../../api/errand/frozen-work.js";
import { type Errand, errandRuns } from "../../../api/errand/resources.js";
import type { ParallelSpec } from "../../../api/errand/spec.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { shortHash } from "../../../model/names.js";
import { isHandler } from "../../../model/pipeline.js";
import { ok, type Result } from "../../../model/result.js";
import { hasDoneWork } from "../../../model/run.js";
import { type Call, callsOf, lookupIn } from "../children/calls.js";
import { withKeys } from "../parallel.js";
import { parametersOf } from "../plan.js";
import { readRun } from "../status.js";
import { identityOf } from "./head-start.js";
import { historyIn } from "./later-runs.js";
import { stepsToRedo } from "./redo.js";
import { cannotResume, type Earlier, resumable } from "./resumable.js";

/** Names an index of a step, wherever its key stands in the list. */
export function childKey(step: string | undefined, parallel: ParallelSpec | undefined, index: number): string {
  return `${step}/${shortHash(identityOf(parallel, index), 12)}`;
}

/** Refuses the resume where that of a child would be, so that the earlier run is not used up. */
export function childrenToResume(
  earlier: Earlier,
  errand: Errand,
  redo: ReadonlySet<string | undefined>,
  childrenRedoNothing: boolean,
  cluster: ClusterReader,
): Result<NonNullable<ErrandWork["resumed"]>["children"]> {
  const { namespace } = errand.metadata;
  const children: [key: string, name: string][] = [];
  for (const call of callsOf(errand.spec)) {
    const callee = lookupIn(cluster, namespace)(call.errand.name);
    if (!callee || isHandler(call) || redo.has(call.name)) continue;
    for (const [key, name] of unfinishedChildren(earlier, call, cluster)) {
      const child = resumable(name, cluster.get(errandRuns, { namespace, name }), callee);
      const steps =
        child.kind === "ok"
          ? stepsToRedo(child.value.run, callee, historyIn(cluster, callee), childrenRedoNothing ? [] : undefined)
          : child;
      if (steps.kind === "invalid")
        return cannotResume(
          earlier.run.name,
          `step ${call.name} cannot carry on, unless --redo ${call.name} gives it fresh children. ${steps.why.message}`,
        );
      children.push([key, name]);
    }
  }
  return ok(children.length > 0 ? Object.fromEntries(children) : undefined);
}

/** For each index that has not succeeded, the last child that did some work, in this run or one that it resumed. */
function unfinishedChildren({ object, run, work }: Earlier, call: Call, cluster: ClusterReader): Map<string, string> {
  const was = callsOf(work).find(({ name }) => name === call.name);
  const step = run.state.steps.find(({ name }) => name === call.name);
  if (was?.errand.name !== call.errand.name || step?.phase === "Succeeded") return new Map();
  const children = new Map(
    Object.entries(work.resumed?.children ?? {}).filter(([key]) => key.startsWith(`${call.name}/`)),
  );
  const parallel = withKeys(work, was, { ...parametersOf(object, work), ...run.state.results });
  for (const { name, uid, index, verdict, startedAt } of step?.attempts ?? []) {
    const key = childKey(call.name, parallel, index);
    const child =
      verdict === "succeeded" ? undefined : cluster.get(errandRuns, { namespace: object.metadata.namespace, name });
    // One that is gone may have done any part of its work, unless it was seen to end in its queue.
    if (startedAt === undefined && (!uid || verdict === "failed" || child?.metadata.uid === uid)) continue;
    const hasWork =
      verdict !== "succeeded" && (!child || child.metadata.uid !== uid || hasDoneWork(readRun(child).state));
    if (hasWork) children.set(key, name);
    else children.delete(key);
  }
  return children;
}
