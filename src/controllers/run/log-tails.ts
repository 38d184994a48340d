import type { StepReplies } from "../../engine/run/kinds/index.js";
import type { Call } from "../../engine/run/kinds/step.js";
import { MAX_LOG_TAIL_BYTES } from "../../engine/run/log-tails.js";
import type { KubeObject, Pod } from "../../kube/objects.js";
import { isOurContainer } from "../../model/collector.js";
import type { WorkloadPlan } from "../../model/plan.js";
import type { Attempt } from "../../model/run.js";
import { SECOND } from "../../model/time.js";
import type { ReconcileContext } from "../context.js";
import { podOf } from "./harvest.js";

/** A run's end waits no longer for a node that does not answer. */
const PATIENCE_MS = 5 * SECOND;

export async function readLogTails(
  context: ReconcileContext,
  run: KubeObject,
  { attempts, plan }: Call<"readLogTails", WorkloadPlan>,
): Promise<StepReplies> {
  const late = new AbortController();
  const cancel = context.clock.after(PATIENCE_MS, () => late.abort());
  const tailOf = async (attempt: Attempt): Promise<string> => {
    const pod = await podOf(context, run, attempt, plan);
    const container = pod && (failedContainer(pod) ?? plan.taskContainers[0]);
    if (!pod || container === undefined) return "";
    const log = await context.client.logs(pod.metadata, { container, tailLines: plan.logTail, signal: late.signal });
    let text = "";
    for await (const chunk of log.setEncoding("utf8")) text = (text + chunk).slice(-2 * MAX_LOG_TAIL_BYTES);
    return text;
  };
  const tails = await Promise.all(
    attempts.map(async (each) => [each.name, await tailOf(each).catch(() => "")] as const),
  );
  cancel();
  return { logTails: new Map(tails) };
}

function failedContainer({ status }: Pod): string | undefined {
  return [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])].find(
    ({ name, state }) => !isOurContainer(name) && state?.terminated?.exitCode,
  )?.name;
}
