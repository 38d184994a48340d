/** How a run's status is shared out, so that it stays under 1 MiB. */

import type { ErrandWork, WorkSpec } from "../../api/errand/frozen-work.js";
import { MAX_ATTEMPTS_PER_RUN } from "../../api/errand/limits.js";
import { MAX_LOG_TAIL_BYTES, MAX_LOG_TAILS } from "../../engine/run/log-tails.js";
import { MAX_RESULT_BYTES } from "../../model/pipeline.js";
import { mostAttempts } from "../../model/plan.js";
import { indexesOf } from "./parallel.js";
import { tasksOf } from "./tasks.js";

/** For the frozen work, the steps, the results and the attempts. The rest of 1 MiB is for messages. */
export const STATUS_BUDGET_BYTES = 860 * 1024;
export const BYTES_PER_ATTEMPT = 360;
export const BYTES_PER_STEP = 1024;
export const MAX_RESULTS_BYTES = 256 * 1024;

/** Twice each result's limit, since JSON spells a line break or a quote with two bytes. */
export function roomForResults(work: WorkSpec): number {
  const count = tasksOf(work).reduce((sum, { results = [] }) => sum + results.length, 0);
  return Math.min(MAX_RESULTS_BYTES, count * 2 * MAX_RESULT_BYTES);
}

/** Not counting those of keys that only a run knows. */
export function plannedAttempts(work: WorkSpec): number {
  return tasksOf(work).reduce((sum, task) => sum + indexesOf(task) * mostAttempts(task.retry), 0);
}

export function roomForSpec(work: WorkSpec, attempts: number, logTail: number | undefined): number {
  const tails = logTail ? MAX_LOG_TAILS * MAX_LOG_TAIL_BYTES : 0;
  const steps = (work.steps?.length ?? 0) * BYTES_PER_STEP;
  return STATUS_BUDGET_BYTES - steps - tails - roomForResults(work) - attempts * BYTES_PER_ATTEMPT;
}

export function roomForAttempts(work: ErrandWork): number {
  const free = roomForSpec(work, 0, work.logTail) - Buffer.byteLength(JSON.stringify(work));
  return Math.min(MAX_ATTEMPTS_PER_RUN, Math.floor(free / BYTES_PER_ATTEMPT));
}
