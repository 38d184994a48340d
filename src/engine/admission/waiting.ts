import { formatDuration } from "../../model/duration.js";
import type { Controls } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Ending, Run } from "../../model/run.js";
import { formatTime, type Instant } from "../../model/time.js";

export function cancellation({ cancelAt }: Controls, deleted: boolean, now: Instant): Ending | undefined {
  if (deleted) return { outcome: "Canceled", why: { reason: "Deleted", message: "The run was deleted" } };
  if (cancelAt === undefined || cancelAt > now) return undefined;
  return { outcome: "Canceled", why: { reason: "Canceled", message: "The run was canceled" } };
}

export function notYetDue({ startAfter }: Run, now: Instant): Reason | undefined {
  if (startAfter === undefined || startAfter <= now) return undefined;
  return { reason: "NotYetDue", message: `Waiting until ${formatTime(startAfter)}` };
}

/** When a run that is still waiting gives up. Time before `startAfter`, or the end of a freeze, does not count. */
export function queueLimit(
  run: Run,
  { queuedTimeoutMs }: Controls,
  why: Reason,
  thawedAt: Instant = 0,
): { at: Instant; ending: Ending } | undefined {
  if (queuedTimeoutMs === undefined) return undefined;
  const message = `Still queued after ${formatDuration(queuedTimeoutMs)}: ${why.message}`;
  return {
    at: Math.max(run.createdAt, run.trigger.at, run.startAfter ?? 0, thawedAt) + queuedTimeoutMs,
    ending: { outcome: "Failed", why: { reason: "QueuedTimeout", message } },
  };
}
