/** What it means for a run that the API server has refused one of its writes. */
import type { Reason } from "../../model/result.js";
import type { Instant } from "../../model/time.js";
import type { Replies } from "./decision.js";
import { PATIENCE_MS } from "./patience.js";
import { STATUS_REFUSED } from "./progress.js";

export interface RefusedWrite {
  readonly message: string;
  /** The write is invalid in itself. Otherwise admission or RBAC denied it, and may relent. */
  readonly isMalformed: boolean;
  /** When this process was first refused it. */
  readonly since: Instant;
}

export function amendmentRefused({ message, isMalformed, since }: RefusedWrite): Replies {
  if (isMalformed) return { amendRefused: { reason: "InvalidSpec", message } };
  return { amendDenied: { reason: "UpdateRefused", message: `Cannot complete the spec: ${message}`, since } };
}

export function adoptionRefused({ message, isMalformed, since }: RefusedWrite): Replies {
  const why: Reason = { reason: "AdoptionRefused", message: `Cannot give the run its finalizer and owner: ${message}` };
  return isMalformed ? { adoptionRefused: why } : { adoptionDenied: { ...why, since } };
}

/** A malformed status gives way to the least one. Where even that is refused, only an edit of the object can help. */
export function statusRefused(refusal: RefusedWrite, earlier: Replies, unansweredAt: Instant | undefined): Replies {
  const why: Reason = { reason: STATUS_REFUSED, message: `Cannot store the run's status: ${refusal.message}` };
  if (refusal.isMalformed && !earlier.statusRefused) return { statusRefused: why };
  return { statusDenied: { ...why, since: refusal.since, unansweredAt } };
}

/** Whether a run gives up storing an output. Deleting it, or its namespace, is the quick way out of a lasting denial. */
export function givesUpOutput(
  { isMalformed, since }: RefusedWrite,
  { isForbidden, isDeleted, now }: { isForbidden: boolean; isDeleted: boolean; now: Instant },
): boolean {
  const patienceMs = isForbidden ? PATIENCE_MS.forbiddenOutput : PATIENCE_MS.rejectedOutput;
  return isMalformed || isDeleted || now >= since + patienceMs;
}
