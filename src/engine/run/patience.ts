/** How long a run bears with an API server that denies its writes, or does not answer. */
import type { Reason } from "../../model/result.js";
import { type Instant, MINUTE, SECOND } from "../../model/time.js";

/** The longest wait before looking again at what no watch reports on. */
export const RECHECK_MS = 15 * SECOND;

/** Longer than the API server works on any request. */
export const IN_DOUBT_MS = 2 * MINUTE;

/** A refusal by admission or RBAC. It can pass, and nothing in it says whether it will. */
export interface Denial extends Reason {
  /** When this process was first denied the write. */
  readonly since: Instant;
}

/** For how long each write is tried while it is denied. */
export const PATIENCE_MS = {
  /** Then the run fails, unstarted. */
  amendment: 5 * MINUTE,
  /** Then the run finishes without its finalizer. */
  adoption: 30 * SECOND,
  /** Then a run that has only its outputs left to store lets others have its gates. */
  status: 10 * MINUTE,
  /** With 403, as by a quota, RBAC or a freeze. Someone may be on the way, and the task's result cannot be had again. */
  forbiddenOutput: 10 * MINUTE,
  /** With 400 or 422, which judge the content. This outlasts only a policy that is being replaced. */
  rejectedOutput: 10 * SECOND,
} as const;

/** How long the creates that were already sent are waited for, once they are not wanted. */
export const CREATE_GRACE_MS = {
  /** The run stays open, so that in a healthy cluster it sees its pod come and go. */
  open: SECOND / 2,
  /** Its gates stay held for as long as any request may take: a pod that appeared now would overlap the next run's. */
  gates: 35 * SECOND,
} as const;

/** The first try at storing a run's outputs. */
export interface FirstSave {
  readonly at: Instant;
  /** The run had been deleted by then, so that was no wish to give up its outputs. */
  readonly interrupted: boolean;
}

/** From when the try at a save that began at `since` hangs, so that a deletion may cut it. */
export function saveHangsAt(since: Instant, first: FirstSave | undefined): Instant {
  return Math.max(since + 2 * SECOND, first?.interrupted ? first.at + 30 * SECOND : 0);
}

/** Backs off by how long it has been failing, which needs no count of tries. */
export function retryAt(since: Instant, now: Instant): Instant {
  return now + Math.min(Math.max((now - since) / 2, SECOND / 4), RECHECK_MS);
}
