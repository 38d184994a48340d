/** What the cache keeps of a run's status. */

import type { ErrandWork } from "../../api/errand/frozen-work.js";
import type { RunStatus } from "../../api/errand/status.js";
import { sharing } from "../../workload/trim.js";
import { startedHandlers } from "./status.js";

type Attempts = RunStatus["attempts"];

const sharedWork = sharing<ErrandWork>();
const sharedOutline = sharing<ErrandWork>();

export function slimStatus(status: RunStatus): RunStatus {
  const { finishTime, phase, work, steps, results } = status;
  // It will be written back, but the runs of one Errand have mostly frozen the same work.
  if (!finishTime) return work ? { ...status, work: sharedWork(work.errandUid, work) } : status;
  // Finished runs are most of the cache. Their status is never written again, so most of it can go.
  const isResumable = phase === "Failed" || phase === "Canceled";
  // Its parent reads its results, and whether it has done any work.
  const isChild = status.cause?.type === "Step";
  const hasProgress = isResumable && Boolean(work?.steps ?? work?.parallel ?? work?.workspace ?? isChild);
  const slim = (attempts: Attempts): Attempts =>
    hasProgress
      ? attempts?.map((attempt) => ({ ...attempt, message: undefined, logTail: undefined }))
      : attempts?.filter(({ result }) => result === "Stopped").map((attempt) => ({ ...attempt, logTail: undefined }));
  const kept = steps?.map((step) => ({ ...step, attempts: slim(step.attempts) }));
  // The Errand has yet to record its handlers, and the slot that it has inherited.
  const handlers = startedHandlers(status) ?? [];
  const isOutlined = isResumable || handlers.length > 0 || work?.resumed || work?.workspace?.release === "OnSuccess";
  return {
    ...status,
    attempts: slim(status.attempts),
    steps: hasProgress
      ? kept
      : kept?.filter(({ name, attempts, approval }) => attempts?.length || approval || handlers.includes(name)),
    parameters: undefined,
    results: hasProgress || isChild ? results : undefined,
    conditions: undefined,
    work: work && isOutlined ? sharedOutline(work.errandUid, outlineOf(work)) : undefined,
  };
}

/** What resuming or recording the run, or deleting its workspace, needs to know of its work. */
function outlineOf(work: ErrandWork): ErrandWork {
  const { errandUid, rules, choices, defaults, digests, resumed, workspace, parallel, results, retry, timeouts } = work;
  const steps = work.steps?.map(({ name, needs, when, parallel, results, errand }) => ({
    name,
    errand,
    needs,
    when,
    parallel,
    results,
  }));
  return {
    errandUid,
    rules,
    choices,
    defaults,
    digests,
    resumed,
    workspace,
    parallel,
    results,
    retry,
    timeouts,
    steps,
  };
}
