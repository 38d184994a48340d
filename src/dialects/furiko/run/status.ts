/** Furiko's view of a run: its phase, its one condition, and its indexes. */

import {
  ADMISSION_ERROR_ANNOTATION,
  type FurikoJob,
  type FurikoTask,
  type JobStatus,
} from "../../../api/furiko/resources.js";
import type { Pod, PodTemplateSpec } from "../../../kube/objects.js";
import type { Attempt, Run, RunState } from "../../../model/run.js";
import { attemptsOf } from "../../../model/run.js";
import { encodeRun } from "../../../model/stored/run.js";
import { statusErrand } from "../../../model/stored/status.js";
import { formatSeconds, type Instant, latest, parseTime } from "../../../model/time.js";
import { admittedPod, unusedOptions } from "./admission.js";
import { indexesOf, parallelismProblem } from "./indexes.js";
import { fitTasks, tasksOf, timeText } from "./tasks.js";

type FurikoCondition = NonNullable<JobStatus["condition"]>;
type IndexStatus = NonNullable<JobStatus["parallelStatus"]>["indexes"][number];
type PhaseAndCondition = { readonly phase: string; readonly condition: FurikoCondition };

/** 1 MiB, less room for the counts. */
const MAX_STATUS_BYTES = 1023 * 1024;

export function jobStatusOf(job: FurikoJob, run: Run<PodTemplateSpec>, pods: readonly Pod[], now: Instant): JobStatus {
  const { state } = run;
  const tasks = tasksOf(job, attemptsOf(state), pods);
  const indexes = state.start || hasSettledIndexes(job) ? indexStatuses(job, attemptsOf(state)) : undefined;
  const summary = state.finish ? finished(job, state, tasks) : unfinished(job, run, indexes ?? [], tasks, now);
  const warning = unusedOptions(job);
  const status: JobStatus = {
    ...summary,
    state: stateOf(summary.condition),
    startTime: timeText(state.start?.at),
    createdTasks: tasks.length,
    runningTasks: tasks.filter((task) => task.runningTimestamp && !task.finishTimestamp).length,
    parallelStatus: indexes && job.spec?.template?.parallelism && { ...completion(job, indexes), indexes },
    errand: statusErrand.encode({
      state: encodeRun(state),
      admitted: state.start || state.finish ? undefined : admittedPod(job),
      warnings: warning ? [warning] : undefined,
    }),
  };
  const room = MAX_STATUS_BYTES - Buffer.byteLength(JSON.stringify(status));
  return { ...status, tasks: tasks.length > 0 ? fitTasks(tasks, room) : undefined };
}

export function stateOf({ finished, running, waiting }: FurikoCondition): string {
  if (finished) return "Finished";
  if (running) return "Running";
  return waiting ? "Waiting" : "Queued";
}

/** Why the Job was refused, or its pods were, if that is how it ended. */
export function admissionErrorOf(job: FurikoJob, state: RunState): string | undefined {
  const { phase, start, why } = state;
  if (phase === "Canceled") return job.metadata.annotations?.[ADMISSION_ERROR_ANNOTATION];
  const wasRefused = !start || attemptsOf(state).some(isRefused);
  return phase === "Skipped" || (phase === "Failed" && wasRefused) ? why?.message : undefined;
}

function isRefused({ uid, verdict }: Attempt): boolean {
  return uid === undefined && verdict === "failed";
}

/** Expansion replaces the template, and a Job with too many indexes is refused without listing them. */
function hasSettledIndexes({ spec }: FurikoJob): boolean {
  return !spec?.configName && !parallelismProblem(spec?.template?.parallelism);
}

function indexStatuses(job: FurikoJob, attempts: readonly Attempt[]): IndexStatus[] {
  const { parallelism, maxAttempts = 1 } = job.spec?.template ?? {};
  const indexes = indexesOf(parallelism);
  const tries = indexes.map((): Attempt[] => []);
  for (const attempt of attempts) tries[attempt.index]?.push(attempt);
  return indexes.map(({ value, hash }, position) => ({
    index: value,
    hash,
    ...indexProgress(tries[position] ?? [], maxAttempts),
  }));
}

function indexProgress(attempts: readonly Attempt[], maxAttempts: number): Omit<IndexStatus, "index" | "hash"> {
  const created = attempts.filter(({ uid }) => uid !== undefined);
  const createdTasks = created.length;
  // Of the attempts that never got a pod, only one that waited out the pending timeout is used up.
  const used = attempts.filter(({ uid, verdict, why }) => verdict && (uid || why?.reason === "PendingTimeout"));
  const isOutOfAttempts = used.some(({ number }) => number >= maxAttempts);
  const failure = isOutOfAttempts ? "Failed" : undefined;
  const result = attempts.some(({ verdict }) => verdict === "succeeded") ? "Succeeded" : failure;
  const live = created.find(({ endedAt }) => endedAt === undefined);
  if (live) return { createdTasks, state: live.startedAt === undefined ? "Starting" : "Running" };
  if (createdTasks === 0) return { createdTasks, state: "NotCreated", result };
  return { createdTasks, state: result ? "Terminated" : "RetryBackoff", result };
}

function completion(job: FurikoJob, indexes: readonly IndexStatus[]): { complete: boolean; successful?: boolean } {
  const count = (wanted: string): number => indexes.filter(({ result }) => result === wanted).length;
  const needed = job.spec?.template?.parallelism?.completionStrategy === "AnySuccessful" ? 1 : indexes.length;
  if (count("Succeeded") >= needed) return { complete: true, successful: true };
  return indexes.length - count("Failed") < needed ? { complete: true, successful: false } : { complete: false };
}

function latestOf(tasks: readonly FurikoTask[], field: keyof FurikoTask & `${string}Timestamp`): string | undefined {
  return timeText(latest(tasks.map((task) => parseTime(task[field]))));
}

function finished(job: FurikoJob, state: RunState, tasks: readonly FurikoTask[]): PhaseAndCondition {
  const endedAt = state.finish?.at ?? 0;
  const message = admissionErrorOf(job, state);
  if (message !== undefined) {
    const result = "AdmissionError";
    const finishTime = formatSeconds(endedAt);
    return { phase: result, condition: { finished: { finishTime, result, reason: result, message } } };
  }
  const times = {
    latestCreationTimestamp: latestOf(tasks, "creationTimestamp"),
    latestRunningTimestamp: latestOf(tasks, "runningTimestamp"),
  };
  const phase = state.phase === "Canceled" ? "Killed" : state.phase;
  const killedAt = phase === "Killed" ? parseTime(job.spec?.killTimestamp) : undefined;
  const finishTime = latestOf(tasks, "finishTimestamp") ?? formatSeconds(Math.min(killedAt ?? endedAt, endedAt));
  const outcome = { result: phase === "Succeeded" ? "Success" : phase, ...(phase === "Failed" && state.why) };
  return { phase, condition: { finished: { ...times, finishTime, ...outcome } } };
}

function unfinished(
  job: FurikoJob,
  run: Run,
  indexes: IndexStatus[],
  tasks: readonly FurikoTask[],
  now: Instant,
): PhaseAndCondition {
  const { start, ending, why } = run.state;
  const message = why?.message;
  if (!start) {
    const inLine = job.spec?.startPolicy?.concurrencyPolicy === "Enqueue" ? "Queued" : undefined;
    const reason = (run.startAfter ?? 0) > now ? "NotYetDue" : inLine;
    return { phase: "Queued", condition: { queueing: { reason, message } } };
  }

  const count = (wanted: string): number => indexes.filter(({ state }) => state === wanted).length;
  const waiting = (phase: string, reason: string): PhaseAndCondition => ({
    phase,
    condition: { waiting: { reason, message } },
  });
  if (ending?.outcome === "Canceled") return waiting("Killing", "DeletingTasks");

  const latestTaskCreationTimestamp = latestOf(tasks, "creationTimestamp") ?? formatSeconds(start.at);
  const latestRunningTimestamp = latestOf(tasks, "runningTimestamp") ?? latestTaskCreationTimestamp;
  const running = { latestTaskCreationTimestamp, latestRunningTimestamp };
  // The engine's outcome can come before the end of the task that decides it. Furiko's never does.
  const { complete } = completion(job, indexes);
  const terminatingTasks = count("Starting") + count("Running");
  if (terminatingTasks > 0 && (complete || attemptsOf(run.state).some(isRefused))) {
    return { phase: "Terminating", condition: { running: { ...running, terminatingTasks } } };
  }
  if (tasks.length === 0) return waiting("Starting", "PendingCreation");
  if (complete) return { phase: "Running", condition: { running } };

  const isRetrying = tasks.some(({ status, retryIndex }) => status.state === "Starting" && retryIndex > 0);
  const starting = isRetrying ? "Retrying" : "Pending";
  const phase = count("RetryBackoff") > 0 ? "RetryBackoff" : starting;
  if (count("NotCreated") > 0) return waiting(phase, "PendingCreation");
  if (count("RetryBackoff") > 0) return waiting(phase, "RetryBackoff");
  return count("Starting") > 0 ? waiting(phase, "WaitingForTasks") : { phase: "Running", condition: { running } };
}
