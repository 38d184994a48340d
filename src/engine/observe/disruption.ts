/** Whether someone stopped a pod before its task had ended. A task that is told to stop may well exit 0. */
import type { Pod } from "../../kube/objects.js";
import type { ReasonName } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { type Instant, latest, parseTime, SECOND } from "../../model/time.js";

/** By the `status.reason` that the kubelet leaves on a pod that it takes off its node. */
const KUBELET_REASONS: ReadonlyMap<string | undefined, { reason: ReasonName; fate: string }> = new Map([
  ["Evicted", { reason: "Evicted", fate: "was evicted" }],
  ["Preempting", { reason: "Preempted", fate: "was preempted" }],
  ["Terminated", { reason: "NodeShutdown", fate: "was stopped by its node's shutdown" }],
  ["NodeShutdown", { reason: "NodeShutdown", fate: "was refused by a node that is shutting down" }],
]);

/** The longest that a kubelet takes from signaling a pod's containers to reporting their end. */
export function longestStop({ spec }: Pod): number {
  return ((spec.terminationGracePeriodSeconds ?? 0) + 10) * SECOND;
}

type Condition = NonNullable<NonNullable<Pod["status"]>["conditions"]>[number];

function conditionOf({ status }: Pod, wanted: string): Condition | undefined {
  return status?.conditions?.find(({ type, status }) => type === wanted && status === "True");
}

/** Kueue announces its deletions by a condition of its own. Its older releases give one reason for all of them. */
function evictionByKueue(pod: Pod): Condition | undefined {
  const condition = conditionOf(pod, "TerminationTarget");
  return /^(WorkloadEvicted|StoppedByKueue)/.test(condition?.reason ?? "") ? condition : undefined;
}

/**
 * Shutdown, pressure or a critical pod. The kubelet dates its condition after the last exit, so the time says nothing.
 * When the task exits 0 it may also drop the reason, and leave only the condition.
 */
export function stoppedByKubelet(pod: Pod): Reason | undefined {
  const condition = conditionOf(pod, "DisruptionTarget");
  const byKubelet = condition?.reason === "TerminationByKubelet" ? condition : undefined;
  const known = KUBELET_REASONS.get(pod.status?.reason);
  if (!known && !byKubelet) return undefined;
  const { reason, fate } = known ?? { reason: "Evicted", fate: "was stopped by its node" };
  const detail = pod.status?.message ?? byKubelet?.message;
  return { reason, message: `Pod ${pod.metadata.name} ${fate}${detail ? `: ${detail}` : ""}` };
}

/** By a user, the scheduler, Kueue, the eviction API, the taint manager or the garbage collector. */
export function stoppedByDeletion(pod: Pod, ended: boolean, exitedAt: Instant | undefined): Reason | undefined {
  const cutShortBy = (at: Instant | undefined): boolean => exitedAt === undefined || (at ?? 0) <= exitedAt;
  const { name, deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;

  const byKueue = evictionByKueue(pod);
  const disruption = byKueue ?? conditionOf(pod, "DisruptionTarget");
  // The condition announces a deletion that may never come.
  if (disruption && (deletionTimestamp || ended) && cutShortBy(parseTime(disruption.lastTransitionTime))) {
    const preempted = byKueue !== undefined || disruption.reason === "PreemptionByScheduler";
    const message = `Pod ${name} was ${preempted ? "preempted" : "evicted"}: ${disruption.message ?? disruption.reason}`;
    return { reason: preempted ? "Preempted" : "Evicted", message };
  }
  const deadline = parseTime(deletionTimestamp);
  if (deadline === undefined || (exitedAt !== undefined && endedBeforeDeletion(pod))) return undefined;
  if (cutShortBy(deadline - deletionGracePeriodSeconds * SECOND) || removedByKubelet(pod, exitedAt)) {
    return { reason: "PodDeleted", message: `Pod ${name} was deleted before its task had finished` };
  }
  return undefined;
}

/**
 * Times have whole seconds, so they cannot order an exit and a deletion that are close. Generations can: a deletion
 * makes a new one, and a pod that had ended by then gets no grace period and no further report.
 */
function endedBeforeDeletion({ metadata: { generation = 0, deletionGracePeriodSeconds }, status = {} }: Pod): boolean {
  const reported = "observedGeneration" in status ? Number(status.observedGeneration) : generation;
  return deletionGracePeriodSeconds === 0 && reported < generation;
}

/**
 * When the kubelet has stopped a deleted pod it deletes it again, which moves `deletionTimestamp` past the task's
 * exit. What then tells it from a pod deleted after its end is that the kubelet reported on it after the deletion.
 */
function removedByKubelet(pod: Pod, exitedAt = 0): boolean {
  const { metadata, status = {} } = pod;
  const removedAt = parseTime(metadata.deletionTimestamp) ?? 0;
  if (metadata.deletionGracePeriodSeconds !== 0 || removedAt - exitedAt > longestStop(pod)) return false;
  if ("observedGeneration" in status) return status.observedGeneration === metadata.generation;
  // Before Kubernetes 1.34 only the times are there to go by.
  const reportedAt = latest((status.conditions ?? []).map(({ lastTransitionTime }) => parseTime(lastTransitionTime)));
  return removedAt - Math.max(reportedAt ?? 0, exitedAt) <= SECOND;
}
