/** Between a task's status and the engine's state, in both directions. */

import type { KeptnTask, TaskWork } from "../../../api/keptn/resources.js";
import { jobFailure } from "../../../engine/observe/job.js";
import { type Job, jobs } from "../../../kube/objects.js";
import { BY_OWNER, type ClusterReader } from "../../../model/cluster-reader.js";
import { relayed } from "../../../model/reasons.js";
import type { Reason } from "../../../model/result.js";
import {
  type Attempt,
  attemptsOf,
  isUnobstructed,
  NEW_RUN,
  type Outcome,
  type Run,
  type RunState,
} from "../../../model/run.js";
import { decodeRun, encodeRun, withOneStep } from "../../../model/stored/run.js";
import { opaqueRun, statusErrand } from "../../../model/stored/status.js";
import { formatSeconds, type Instant, parseTime } from "../../../model/time.js";

const FINISHED: ReadonlyMap<string | undefined, Outcome> = new Map([
  ["Succeeded", "Succeeded"],
  ["Failed", "Failed"],
  ["Warning", "Failed"],
  ["Deprecated", "Skipped"],
]);

/** Stands for a Job that existed once. No Job has this UID, so the attempt is found lost and is not made again. */
const VANISHED = "vanished";

export function readTask(task: KeptnTask, cluster: ClusterReader): Run<TaskWork> {
  const createdAt = parseTime(task.metadata.creationTimestamp) ?? cluster.now;
  return {
    name: task.metadata.name,
    trigger: { cause: { type: "Manual", message: "The KeptnTask was created" }, at: createdAt },
    createdAt,
    state: stateOf(task, createdAt, cluster),
  };
}

export function isFinished({ status }: KeptnTask): boolean {
  return FINISHED.has(status?.status);
}

function stateOf(task: KeptnTask, createdAt: Instant, cluster: ClusterReader): RunState<TaskWork> {
  const stored = statusErrand.decode(task);
  if (stored.kind === "invalid") return opaqueRun(stored.why, inheritedState(task, createdAt, cluster));
  if (!stored.value) return inheritedState(task, createdAt, cluster);
  const state = decodeRun(stored.value);
  // If Keptn was put back for a while and took up a task that we had left waiting, its status wins over our record.
  return state.start || state.finish || isUntouched(task) ? state : inheritedState(task, createdAt, cluster);
}

/** No Job was ever made for it. An `endTime` on an unfinished task shows that Keptn set out to run it again. */
function isUntouched(task: KeptnTask): boolean {
  return !isFinished(task) && !task.status?.jobName && !task.status?.endTime;
}

/** What Keptn left, or a new task. */
function inheritedState(task: KeptnTask, createdAt: Instant, cluster: ClusterReader): RunState<TaskWork> {
  const { status, jobName, startTime, endTime, reason, message = "" } = task.status ?? {};
  const startedAt = parseTime(startTime) ?? createdAt;
  const start = { at: startedAt, logicalTime: startedAt, gates: [] };
  const outcome = FINISHED.get(status);
  if (outcome) {
    const at = parseTime(endTime) ?? startedAt;
    const why = { reason: relayed(reason ?? outcome), message };
    return { phase: outcome, why, start, steps: [], finish: { at, logicalTime: at } };
  }
  const job = inheritedJob(task, cluster);
  if (!job && isUntouched(task)) return NEW_RUN;
  const attempt: Attempt = {
    index: 0,
    number: 1,
    name: job?.metadata.name ?? (jobName || task.metadata.name),
    uid: job?.metadata.uid ?? VANISHED,
    createdAt: parseTime(job?.metadata.creationTimestamp) ?? startedAt,
  };
  const container = job?.spec.template.spec?.containers[0]?.name ?? "";
  return withOneStep({
    phase: "Pending",
    start,
    work: { container, ...(endTime && { finishedBefore: true }) },
    attempts: [attempt],
  });
}

/** Keptn could lose a Job's name, and then made a second one. */
function inheritedJob({ metadata, status }: KeptnTask, cluster: ClusterReader): Job | undefined {
  const owned = cluster.list(jobs, BY_OWNER, metadata.uid);
  const newestFirst = owned.toSorted((a, b) =>
    b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp),
  );
  return owned.find((job) => job.metadata.name === status?.jobName) ?? newestFirst[0];
}

/** The outcome shows as soon as it is decided, as with Keptn, although a pod may still be shutting down. */
export function resultOf({ finish, ending, phase, why }: RunState): { succeeded: boolean; why?: Reason } | undefined {
  if (finish) return { succeeded: phase === "Succeeded", why };
  return ending && { succeeded: ending.outcome === "Succeeded", why: ending.why };
}

export function justFinished({ state: before }: Run<TaskWork>, { state: after }: Run<TaskWork>): boolean {
  return !resultOf(before) && resultOf(after) !== undefined && !after.work?.finishedBefore;
}

export function taskStatus(
  task: KeptnTask,
  { state }: Run<TaskWork>,
  cluster: ClusterReader,
): NonNullable<KeptnTask["status"]> {
  const { now } = cluster;
  const [attempt] = attemptsOf(state);
  const hasJob = attempt?.uid !== undefined;
  const startTime = task.status?.startTime ?? formatSeconds(now);
  const common = {
    // A Job whose create lands after the task has shown its result is stopped, and never named.
    jobName: hasJob && attempt.uid !== VANISHED && !isFinished(task) ? attempt.name : task.status?.jobName,
    startTime,
    endTime: task.status?.endTime,
    errand: statusErrand.encode(encodeRun(state)),
  } as const;
  const result = resultOf(state);
  if (!result) {
    const obstacle = hasJob ? attempt.why : isUnobstructed(state) ? undefined : state.why;
    return { ...common, status: hasJob ? "Progressing" : "Pending", ...obstacle };
  }
  const endTime = common.endTime ?? formatSeconds(Math.max(attempt?.endedAt ?? now, parseTime(startTime) ?? 0));
  if (result.succeeded) return { ...common, endTime, status: "Succeeded" };
  return { ...common, endTime, status: "Failed", ...failureOf(task, attempt, result.why, cluster) };
}

/** A Job that failed speaks for itself. What the engine adds, such as an exit code, goes in the task's event. */
function failureOf(
  task: KeptnTask,
  attempt: Attempt | undefined,
  why: Reason | undefined,
  cluster: ClusterReader,
): { reason?: string; message?: string } | undefined {
  if (isFinished(task)) return { reason: task.status?.reason, message: task.status?.message };
  const job = cluster.list(jobs, BY_OWNER, task.metadata.uid).find(({ metadata }) => metadata.uid === attempt?.uid);
  const failure = job && jobFailure(job);
  return failure && failure.reason === why?.reason ? { reason: failure.reason, message: failure.message } : why;
}
