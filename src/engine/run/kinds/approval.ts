/** A step that waits for people, under the rules of a run's approval. Its work, if it has any, is of another kind. */
import type { ApprovalDemand, Proposal } from "../../../model/approval.js";
import type { Plan, StepApprovalPlan } from "../../../model/plan.js";
import type { Reason } from "../../../model/result.js";
import type { Ending, Run, StepState } from "../../../model/run.js";
import { earliest, type Instant } from "../../../model/time.js";
import { hasNewEntries, refusalOf, tally, whyUnapprovable, whyUnapproved } from "../../admission/approval.js";
import { finishStep } from "../progress.js";
import type { StepDecision, StepFacts } from "./step.js";

/** What people have said of a step, and what it would do if it began now. */
export interface ApprovalSighting extends Pick<ApprovalDemand, "entries" | "rejectedBy"> {
  /** Of the run and all its steps. Entries are only added, so this tells whether one came after a probe. */
  readonly entriesInAll: number;
  readonly proposal: Proposal;
  /** A freeze, or policies that cannot be read. */
  readonly hold?: { readonly why: Reason; readonly until?: Instant };
}

export interface ApprovalReplies {
  /** Whether a forged approval was refused, after so many entries had been read. */
  readonly approvalProbe?: { readonly entries: number; readonly isEnforced: boolean };
}

export interface ApprovalFacts {
  readonly run: Run;
  readonly replies: ApprovalReplies;
  /** For each step that is stored as waiting, by its name. */
  readonly approvals?: ReadonlyMap<string | undefined, ApprovalSighting>;
}

export function decideApproval<Facts extends StepFacts<Plan, unknown, ApprovalFacts>, C>(
  stored: StepState,
  plan: StepApprovalPlan,
  facts: Facts,
  work: { decide(step: StepState, facts: Facts): StepDecision<C> },
): StepDecision<C> {
  if (stored.finish || stored.approval?.grantedAt !== undefined) return work.decide(stored, facts);
  const { now, interrupt, seen } = facts;
  const end = (state: StepState, ending: Ending): StepDecision => ({
    state: finishStep({ ...state, unapproved: true }, ending, now),
    store: "urgent",
  });
  if (interrupt) return end(stored, interrupt);
  const terms = { count: plan.count, expiresAt: (stored.start?.at ?? now) + plan.expiresAfterMs };
  const sighting = seen.approvals?.get(stored.name);
  if (!sighting) {
    // What it would do rests on results that this very decision stores.
    const why: Reason = { reason: "Starting", message: "Working out what is to be approved" };
    return {
      state: { ...stored, phase: "Pending", why, approval: { ...terms, by: [], seen: 0 } },
      store: "urgent",
      wakeAt: now,
    };
  }

  const demand = { ...terms, ...sighting };
  const subject: Run = { ...seen.run, state: { ...seen.run.state, approval: stored.approval } };
  const refusal = refusalOf(demand, now)?.why ?? whyUnapprovable(subject);
  if (refusal) return end(stored, { outcome: "Failed", why: refusal });
  const { approvalProbe } = seen.replies;
  const entries = sighting.entriesInAll;
  const probe = approvalProbe?.entries === entries ? approvalProbe : undefined;
  if (!probe && hasNewEntries(subject, demand)) return { state: stored, after: [{ kind: "probeApprovals", entries }] };

  const approval = tally(subject, demand, sighting.proposal, probe?.isEnforced ?? false);
  const why = whyUnapproved(approval) ?? sighting.hold?.why;
  if (why)
    return {
      state: { ...stored, why, approval },
      store: "urgent",
      wakeAt: earliest([terms.expiresAt, sighting.hold?.until]),
    };
  const granted = { ...stored, approval: { ...approval, grantedAt: now } };
  // Its work was done in the run that this one resumes, and it was asked about again only for the steps that follow.
  return { ...(stored.resumed ? decidePause(granted, facts) : work.decide(granted, facts)), store: "urgent" };
}

/** The work of a step that has none. */
export function decidePause(step: StepState, { now }: StepFacts): StepDecision {
  if (step.finish) return { state: step };
  const why: Reason = { reason: "Succeeded", message: `Approved by ${step.approval?.by.join(", ")}` };
  return { state: finishStep(step, { outcome: "Succeeded", why }, now), store: "urgent" };
}
