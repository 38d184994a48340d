/** Patches the workloads of a restart, and looks at their rollouts. */
import {
  hasNoReplicas,
  isFromBefore,
  isPodOf,
  isSubstitute,
  type RestartSighting,
  ROLLING,
  type Rolling,
  rolloutLeft,
} from "../../../engine/observe/rollout.js";
import type { Caller } from "../../../engine/run/decision.js";
import type { StepReplies } from "../../../engine/run/kinds/index.js";
import { awaitsPatch, type RestartCall } from "../../../engine/run/kinds/restart.js";
import type { Api } from "../../../kube/api.js";
import { hasStatus } from "../../../kube/errors.js";
import { type KubeObject, LIVE_PODS, pods } from "../../../kube/objects.js";
import { RESTARTED_BY_ANNOTATION, type WorkloadRef } from "../../../model/rollout.js";
import type { Attempt } from "../../../model/run.js";
import { selectorText } from "../../../model/selector.js";
import type { Signals } from "../../../runtime/calls.js";
import { settleAll } from "../../../runtime/calls.js";
import { faultsOf, isDenied, isMalformed } from "../../../runtime/refusals.js";
import type { ReconcileContext } from "../../context.js";
import { makeCopies } from "../input-copies.js";

/** A tool that applies the workload again removes only the fields that it owns. */
const FIELD_MANAGER = "errand-restart";
const LACKS_RIGHT = /cannot (get|patch) resource/;

export async function restartWorkloads(
  context: ReconcileContext,
  { object, run }: Caller,
  { attempts, plan }: RestartCall,
  signals: Signals,
): Promise<StepReplies> {
  // A rollout takes long, and the later steps' inputs could change meanwhile. A refusal is theirs to report.
  await makeCopies(context, object, run, signals);
  const looks = attempts.flatMap((attempt) => {
    const target = plan.restarts[attempt.index];
    if (!target) return [];
    return look(context.client, object.metadata.namespace, target, attempt, signals)
      .catch(refusalOf)
      .then((seen) => (seen ? [[attempt.name, seen] as const] : []));
  });
  return { restartsSeen: new Map((await settleAll(looks)).flat()) };
}

async function look(
  client: Api,
  namespace: string,
  { kind, name }: WorkloadRef,
  attempt: Attempt,
  signals: Signals,
): Promise<RestartSighting> {
  let workload = await client.get(ROLLING[kind], { namespace, name }, signals);
  if (!workload) return { kind: "absent" };
  if (hasNoReplicas(workload)) {
    const scaledDown = workload;
    const substitute = (await podsOf(client, workload, signals)).find((pod) => isSubstitute(scaledDown, pod));
    if (substitute) return { kind: "found", workload, substitute };
  }
  if (awaitsPatch(attempt, workload)) {
    const { resourceVersion } = workload.metadata;
    const template = { metadata: { annotations: { [RESTARTED_BY_ANNOTATION]: attempt.name } } };
    const patch = { metadata: { resourceVersion }, spec: { template } };
    workload = await client.patch(ROLLING[kind], workload.metadata, patch, { ...signals, fieldManager: FIELD_MANAGER });
  }
  const isComplete = attempt.notes?.restart !== undefined && rolloutLeft(workload) === undefined;
  return {
    kind: "found",
    workload,
    oldPods: isComplete ? await oldPods(client, workload, attempt, signals) : undefined,
  };
}

/** Terminating pods count: they still hold their connections. */
async function oldPods(client: Api, workload: Rolling, attempt: Attempt, signals: Signals): Promise<number> {
  const matching = await podsOf(client, workload, signals);
  return matching.filter((pod) => isPodOf(workload, pod) && isFromBefore(pod, attempt, workload)).length;
}

/** The metadata of the live pods that its selector matches. */
async function podsOf(client: Api, workload: Rolling, signals: Signals): Promise<KubeObject[]> {
  const selection = {
    namespace: workload.metadata.namespace,
    labelSelector: selectorText(workload.spec?.selector),
    fieldSelector: LIVE_PODS,
    metadataOnly: true,
  };
  const found: KubeObject[] = [];
  for await (const { items } of client.pages(pods, { ...selection, ...signals })) found.push(...items);
  return found;
}

/** Undefined if the workload has changed under the patch, and the next look must tell. */
function refusalOf(error: unknown): RestartSighting | undefined {
  if (hasStatus(error, 404, 409)) return undefined;
  if (isMalformed(error)) return { kind: "refused", message: faultsOf(error), final: true };
  if (hasStatus(error, 403) && LACKS_RIGHT.test(error.message))
    return { kind: "refused", message: "the operator lacks the right. Set rollouts.restart in its chart", final: true };
  if (isDenied(error) || hasStatus(error, 500)) return { kind: "refused", message: error.message, final: false };
  throw error;
}
