import { formatDuration } from "../../model/duration.js";
import type { BasePlan, WorkloadPlan } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Attempt, AttemptNotes } from "../../model/run.js";
import { earliest, type Instant } from "../../model/time.js";
import type { Observation } from "../observe/observation.js";

/** A step's plan, with the words that its kind has for it. */
export interface AttemptRules extends BasePlan, Partial<Pick<WorkloadPlan, "collect">> {
  /** What a sentence about an attempt begins with. */
  subjectOf(attempt: Attempt): string;
  readonly successMessage?: string;
  /** Its attempts only watch work that nothing can stop, and their own messages name that work. */
  readonly onlyWatches?: true;
}

export interface Followed {
  readonly attempt: Attempt;
  /** When it times out. */
  readonly wakeAt?: Instant;
  /** Its task has exited 0, and the verdict is moments away. */
  readonly closing?: true;
}

/** Brings one attempt up to date with what is seen of it, if anything, and with its time limits. */
export function follow(stored: Attempt, seen: Observation | undefined, plan: AttemptRules, now: Instant): Followed {
  const attempt = seen ? merge(stored, seen, now) : stored;
  if (plan.retry.outOfMemory && seen?.outOfMemory && !stored.verdict)
    return { attempt: { ...attempt, outOfMemory: seen.outOfMemory } };
  if (attempt.verdict) return { attempt };
  const readAt = seen?.events && seen.events.dueAt > now ? seen.events.dueAt : undefined;
  if (seen?.confirmBy !== undefined && now < seen.confirmBy)
    return { attempt, wakeAt: earliest([readAt, seen.confirmBy]), closing: true };
  const limit = timeLimit(attempt, seen, plan);
  if (limit && now >= limit.at) return { attempt: stop(attempt, limit.why) };
  return { attempt, wakeAt: earliest([readAt, limit?.at]) };
}

/** The verdict is stored first and the workload stopped after, so that how it then exits changes nothing. */
export function stop(attempt: Attempt, why: Reason): Attempt {
  return attempt.verdict ? attempt : { ...attempt, verdict: "stopped", why, notes: undefined };
}

function merge(attempt: Attempt, seen: Observation, now: Instant): Attempt {
  const verdict = attempt.verdict ?? seen.verdict;
  return {
    ...attempt,
    uid: seen.uid,
    startedAt: attempt.startedAt ?? seen.startedAt,
    verdict,
    why: attempt.verdict ? attempt.why : explained(seen, attempt.why),
    exitCode: attempt.verdict ? (attempt.exitCode ?? seen.exitCode) : seen.exitCode,
    endedAt: seen.ended ? (seen.endedAt ?? now) : undefined,
    notes: verdict ? undefined : notesOn(attempt, seen, now),
  };
}

function notesOn({ notes = {}, startedAt }: Attempt, seen: Observation, now: Instant): AttemptNotes | undefined {
  if (seen.notes) return seen.notes;
  const doubt = seen.doubt === null ? undefined : (seen.doubt ?? notes.doubt);
  if (seen.suspended) return { held: true, doubt };
  // A pod does not record its release. That was no later than its first start, or than now.
  const justReleasedAt = (startedAt === undefined ? seen.startedAt : undefined) ?? now;
  const releasedAt = notes.held ? justReleasedAt : notes.releasedAt;
  const { events } = seen;
  return doubt || events || releasedAt !== undefined ? { releasedAt, doubt, events } : undefined;
}

/** A Job that fails deletes its live pods, so what they last showed may be known only from the stored attempt. */
function explained({ why, unexplained }: Observation, earlier: Reason | undefined): Reason | undefined {
  return why && unexplained && earlier ? { ...why, message: `${why.message}. ${earlier.message}` } : why;
}

function timeLimit(
  attempt: Attempt,
  seen: Observation | undefined,
  plan: AttemptRules,
): { at: Instant; why: Reason } | undefined {
  const { pendingMs, attemptMs, heldMs } = plan.timeouts;
  const freeSince = Math.max(attempt.createdAt, attempt.notes?.releasedAt ?? 0, seen?.releasedAt ?? 0);
  const subject = plan.subjectOf(attempt);
  const standing = attempt.why ? `: ${attempt.why.message}` : "";
  if (attempt.notes?.held) {
    if (heldMs === undefined) return undefined;
    const message = `${subject} was not admitted within ${formatDuration(heldMs)}, and its run must end${standing}`;
    return { at: attempt.createdAt + heldMs, why: { reason: "PendingTimeout", message } };
  }
  if (attempt.startedAt !== undefined && !seen?.pending) {
    if (attemptMs === undefined) return undefined;
    const message = `${subject} ran for longer than ${formatDuration(attemptMs)}${plan.onlyWatches ? standing : ""}`;
    // The kubelet rounds the start down to a second, and an attempt is never cut short for that.
    return {
      at: Math.max(attempt.startedAt, freeSince) + attemptMs,
      why: { reason: "AttemptTimeout", message },
    };
  }
  if (pendingMs === undefined) return undefined;
  const message = `${subject} did not start within ${formatDuration(pendingMs)}${standing}`;
  return {
    at: freeSince + pendingMs,
    why: { reason: "PendingTimeout", message },
  };
}
