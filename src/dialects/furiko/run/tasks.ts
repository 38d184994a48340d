/** `status.tasks`: the engine's attempts, with the detail that their pods show. */

import type { FurikoJob, FurikoTask } from "../../../api/furiko/resources.js";
import { type ContainerStatus, hasFinalPhase, type Pod } from "../../../kube/objects.js";
import { MAX_MESSAGE_LENGTH, truncate } from "../../../model/result.js";
import type { Attempt } from "../../../model/run.js";
import { formatSeconds, type Instant, latest, parseTime } from "../../../model/time.js";
import { indexAt } from "./pod.js";

type FurikoTaskStatus = FurikoTask["status"];
type TaskReason = Pick<FurikoTaskStatus, "reason" | "message">;

/** The engine's reasons for stopping an attempt, where Furiko has a word for them. */
const STOP_REASONS: Readonly<Record<string, string>> = { PendingTimeout: "PendingTimeout", Deleted: "JobDeleted" };

export function timeText(at: Instant | undefined): string | undefined {
  return at === undefined ? undefined : formatSeconds(at);
}

/** Oldest first. An attempt whose pod was never created is no task. */
export function tasksOf(job: FurikoJob, attempts: readonly Attempt[], pods: readonly Pod[]): FurikoTask[] {
  const stored = new Map(job.status?.tasks?.map((task) => [task.name, task]));
  const podsByUid = new Map(pods.map((pod) => [pod.metadata.uid, pod]));
  const order = ({ creationTimestamp, name }: FurikoTask): string => `${creationTimestamp} ${name}`;
  return attempts
    .flatMap((attempt) => {
      if (attempt.uid === undefined) return [];
      const before = stored.get(attempt.name);
      if (before?.finishTimestamp && attempt.endedAt !== undefined) return before;
      return taskOf(job, attempt, podsByUid.get(attempt.uid), before);
    })
    .sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

function taskOf(job: FurikoJob, attempt: Attempt, pod: Pod | undefined, before: FurikoTask | undefined): FurikoTask {
  const final = finalStatus(attempt, pod, before);
  const hasEnded = attempt.endedAt !== undefined;
  const starts = pod?.status?.containerStatuses?.map(startOf) ?? [];
  return {
    name: attempt.name,
    creationTimestamp: pod?.metadata.creationTimestamp ?? before?.creationTimestamp ?? formatSeconds(attempt.createdAt),
    runningTimestamp: timeText(latest(starts)) ?? before?.runningTimestamp ?? timeText(attempt.startedAt),
    finishTimestamp: timeText(attempt.endedAt),
    retryIndex: attempt.number - 1,
    parallelIndex: indexAt(job, attempt.index).value,
    status: hasEnded ? (final ?? { state: "DeletedFinalStateUnknown", ...attempt.why }) : liveStatus(attempt, pod),
    deletedStatus: hasEnded || attempt.verdict === "stopped" ? final : undefined,
    nodeName: pod?.spec.nodeName ?? before?.nodeName,
    containerStates: pod?.status?.containerStatuses?.map(containerState) ?? before?.containerStates ?? [],
  };
}

/** The runtime reports the epoch for a container that never started. */
function startOf({ state }: ContainerStatus): Instant | undefined {
  return parseTime(state?.running?.startedAt ?? state?.terminated?.startedAt) || undefined;
}

function containerState({ state, containerID }: ContainerStatus): NonNullable<FurikoTask["containerStates"]>[number] {
  const { exitCode = 0, signal, reason, message } = state?.terminated ?? {};
  return { exitCode, signal, reason, message: message && truncate(message, MAX_MESSAGE_LENGTH), containerID };
}

function liveStatus({ startedAt }: Attempt, pod: Pod | undefined): FurikoTaskStatus {
  if (pod?.metadata.deletionTimestamp) return { state: "Killing", ...explain(pod) };
  // A pod is Pending until all its containers have started.
  const phase = pod?.status?.phase;
  const isRunning = phase === "Running" || (startedAt !== undefined && phase !== "Pending");
  return { state: isRunning ? "Running" : "Starting", ...(pod && explain(pod)) };
}

function wasForced(pod: Pod): boolean {
  const { nodeName, terminationGracePeriodSeconds } = pod.spec;
  const hadGrace = nodeName !== undefined && terminationGracePeriodSeconds !== 0;
  return hadGrace && pod.metadata.deletionGracePeriodSeconds === 0 && !hasFinalPhase(pod);
}

/** Undefined where the pod went, or may yet go, without showing how it ended. */
function finalStatus(
  attempt: Attempt,
  pod: Pod | undefined,
  before: FurikoTask | undefined,
): FurikoTaskStatus | undefined {
  const { verdict, why } = attempt;
  const state = "Terminated";
  const shown = pod && explain(pod);
  const wasBeingKilled = verdict === "stopped" || (verdict === "lost" && before?.status.state === "Killing");
  if (pod && wasBeingKilled && wasForced(pod)) {
    return { state, result: "Killed", reason: "ForceDeleted", message: "The pod was deleted without a grace period" };
  }
  switch (verdict) {
    case "succeeded":
      return { state, result: "Succeeded", ...shown };
    case "failed":
      return { state, result: "Failed", ...(shown ?? why) };
    case "stopped":
      return { state, result: "Killed", ...whyKilled(attempt, shown) };
    default:
      return pod && hasFinalPhase(pod) ? { state, result: "Failed", ...(shown ?? why) } : undefined;
  }
}

/** Furiko's word for the cause. Without one, a task that has ended says how its pod did. */
function whyKilled({ why, endedAt }: Attempt, shown: TaskReason | undefined): TaskReason | undefined {
  const reason = why && STOP_REASONS[why.reason];
  if (reason) return { reason, message: why.message };
  return endedAt === undefined ? undefined : (shown ?? { reason: "Deleted", message: why?.message });
}

/** The first source that gives both a reason and a message. */
function explain({ status = {} }: Pod): TaskReason | undefined {
  const unmet = (type: string): TaskReason | undefined =>
    status.conditions?.find((condition) => condition.type === type && condition.status === "False");
  const containers = [...(status.containerStatuses ?? []), ...(status.initContainerStatuses ?? [])];
  const sources = [
    status,
    unmet("PodScheduled"),
    unmet("Initialized"),
    ...containers.map(({ state }) => state?.waiting),
    ...containers.map(exitOf),
  ];
  const source = sources.find((candidate) => candidate?.reason && candidate.message);
  return source && { reason: source.reason, message: source.message && truncate(source.message, MAX_MESSAGE_LENGTH) };
}

function exitOf({ state }: ContainerStatus): TaskReason {
  const { reason, message, exitCode } = state?.terminated ?? {};
  const isFailure = reason === "Error" || reason === "OOMKilled";
  return { reason, message: message || (isFailure ? `Container exited with status ${exitCode}` : undefined) };
}

/** As much as fits in `bytes`: first the detail goes, then the oldest tasks. */
export function fitTasks(tasks: readonly FurikoTask[], bytes: number): FurikoTask[] {
  const size = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
  if (size(tasks) <= bytes) return [...tasks];
  let left = bytes;
  const brief = tasks.map(({ status: { message: _, ...status }, ...task }) => ({
    ...task,
    status,
    deletedStatus: undefined,
    nodeName: undefined,
    containerStates: [],
  }));
  const lastDropped = brief.findLastIndex((task) => {
    left -= size(task) + 1;
    return left < 0;
  });
  return brief.slice(lastDropped + 1);
}
