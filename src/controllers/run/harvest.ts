/** Fetches what an attempt's collector sent. */

import { newestFirst } from "../../engine/observe/job.js";
import { observePod } from "../../engine/observe/pod.js";
import type { Action } from "../../engine/run/decision.js";
import type { StepReplies } from "../../engine/run/kinds/index.js";
import { type KubeObject, type Pod, pods } from "../../kube/objects.js";
import { BY_OWNER } from "../../model/cluster-reader.js";
import type { Collected } from "../../model/output.js";
import type { WorkloadPlan } from "../../model/plan.js";
import { invalid, ok, type Result } from "../../model/result.js";
import type { Attempt, ResultsLeft } from "../../model/run.js";
import type { Signals } from "../../runtime/calls.js";
import { settleAll } from "../../runtime/calls.js";
import type { ReconcileContext } from "../context.js";

/** Throws while the pod's log is out of reach and may come back. */
export async function harvest(
  context: ReconcileContext,
  run: KubeObject,
  attempt: Attempt,
  plan: WorkloadPlan,
  signals: Signals,
): Promise<Result<{ pod: Pod; collected: Collected }>> {
  const pod = await podOf(context, run, attempt, plan);
  if (!pod) return invalid("OutputLost", `The pod of ${attempt.name} was removed before its output was read`);
  signals.queueSignal.throwIfAborted();
  const collected = await context.inFlight.harvester.open(
    context.id,
    pod,
    observePod(pod, plan.taskContainers).endedAt,
  );
  return collected.kind === "ok" ? ok({ pod, collected: collected.value }) : collected;
}

export async function readResults(
  context: ReconcileContext,
  run: KubeObject,
  { attempts, plan }: Extract<Action, { kind: "readResults" }>,
  signals: Signals,
): Promise<StepReplies> {
  const { name, runs } = context.dialect;
  const read = async (attempt: Attempt): Promise<[string, ResultsLeft]> => {
    const sent = await harvest(context, run, attempt, plan, signals);
    const results =
      sent.kind === "ok"
        ? runs.outputs?.results?.(plan.results?.names ?? [], sent.value.collected)
        : { written: {}, problem: sent.why };
    if (!results) throw new Error(`the dialect ${name} plans results that it cannot read`);
    return [attempt.name, results];
  };
  return { resultsRead: new Map(await settleAll(attempts.map(read))) };
}

export async function podOf(
  { cache }: ReconcileContext,
  object: KubeObject,
  { name, uid = "" }: Attempt,
  plan: WorkloadPlan,
): Promise<Pod | undefined> {
  if (plan.kind === "Job") {
    const tries = newestFirst(cache.list(pods, BY_OWNER, uid));
    return tries.find((pod) => observePod(pod, plan.taskContainers).verdict === "succeeded") ?? tries[0];
  }
  const at = { namespace: object.metadata.namespace, name };
  const pod = cache.get(pods, at) ?? (await cache.read(pods, at));
  return pod?.metadata.uid === uid ? pod : undefined;
}
