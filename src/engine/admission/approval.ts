/** Whether a run has the approvals that it needs. */
import {
  type ApprovalDemand,
  type ApprovalState,
  AWAITING_APPROVAL,
  isRequester,
  type Proposal,
} from "../../model/approval.js";
import type { ReasonName } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { type Ending, type Run, UNNAMED } from "../../model/run.js";
import { formatTime, type Instant } from "../../model/time.js";

export const APPROVAL_NOT_ENFORCED: Reason = {
  reason: "ApprovalNotEnforced",
  message:
    "The admission policy does not refuse forged approvals in this namespace, so none counts. Set admissionPolicy.names in the chart, with the action Deny",
};

/** Such entries are judged only right after a forged one has been tried. */
export function hasNewEntries({ state }: Run, demand: ApprovalDemand | undefined): boolean {
  return (demand?.entries.length ?? 0) > (state.approval?.seen ?? 0);
}

/** Counts the new entries. Those that it is not sure of are void for good. */
export function tally(
  run: Run,
  { count, expiresAt, entries }: ApprovalDemand,
  proposal: Proposal | undefined,
  isEnforced: boolean,
): ApprovalState {
  const { approval } = run.state;
  const { digest, generation, inputs, redone, calls } = proposal ?? approval ?? {};
  // An entry from before the digest was shown can only be a guess, or a part of the run's create.
  const isSame = approval?.digest !== undefined && approval.digest === digest;
  const fresh = isSame && isEnforced ? entries.slice(approval.seen).filter((entry) => entry.digest === digest) : [];
  const by = new Set([...(isSame ? approval.by : []), ...fresh.map((entry) => entry.by)]);
  const others = [...by].filter((name) => !isRequester(run, name));
  return { count, expiresAt, digest, generation, inputs, redone, calls, by: others, seen: entries.length };
}

/** Whoever made a request without a name could approve it. */
export function whyUnapprovable({ state, requestedBy, trigger }: Run): Reason | undefined {
  if (!state.approval || !state.requesters?.includes(UNNAMED)) return undefined;
  const which = trigger.cause.type === "Manual" && !requestedBy ? "it has" : "a run that led to it has";
  return {
    reason: "RequesterUnknown",
    message: `It needs approval, but ${which} no spec.requestedBy. Ask again with errand run, which fills that in`,
  };
}

export function refusalOf({ rejectedBy, expiresAt }: ApprovalDemand, now: Instant): Ending | undefined {
  if (rejectedBy !== undefined) return skipped("Rejected", `Rejected by ${rejectedBy}`);
  return now < expiresAt
    ? undefined
    : skipped("ApprovalExpired", `Not approved and started by ${formatTime(expiresAt)}`);
}

/** Undefined once it has enough. */
export function whyUnapproved({ count, by, seen }: ApprovalState): Reason | undefined {
  if (by.length >= count) return undefined;
  const note =
    seen > by.length
      ? ". Some that were given do not count: what would run has changed, or they could not be trusted"
      : "";
  return {
    reason: AWAITING_APPROVAL,
    message: `It has ${by.length} of ${count} approvals${note}`,
  };
}

function skipped(reason: ReasonName, message: string): Ending {
  return { outcome: "Skipped", why: { reason, message } };
}
