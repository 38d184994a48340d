/**
 * A step whose attempts are runs of another definition. A child starts only once its UID is stored here, and cancels
 * itself once its attempt is stored as stopped. So it is never repeated, and one that is absent by then never starts.
 */

import { own } from "../../../model/json.js";
import type { ChildPlan } from "../../../model/plan.js";
import type { Reason } from "../../../model/result.js";
import {
  type Attempt,
  isUnobstructed,
  type Results,
  type ResultsLeft,
  type RunState,
  type StepState,
} from "../../../model/run.js";
import { earliest } from "../../../model/time.js";
import type { Observation } from "../../observe/observation.js";
import type { AttemptRules } from "../attempt.js";
import { failureOf, hasRefusedResults } from "../indexes.js";
import { retryAt } from "../patience.js";
import { advance, conclusion, finishStep, refuse } from "../progress.js";
import { gather } from "../results.js";
import type { Call, StepAction, StepDecision, StepFacts } from "./step.js";
import type { WorkloadReplies } from "./workload.js";

export type ChildCall = Call<"createChildren", ChildPlan>;

export interface ChildSighting {
  /** Absent if no run of the attempt's name is its child. */
  readonly child?: { readonly uid: string; readonly state: RunState };
  /** It has ended or is gone, without an approval that it needed. */
  readonly unapproved?: boolean;
}

export interface ChildFacts {
  /** For each attempt that has not ended, by its name. */
  readonly children?: ReadonlyMap<string, ChildSighting>;
}

export function decideChildren(
  stored: StepState,
  facts: StepFacts<ChildPlan, Pick<WorkloadReplies, "createsRefused">, ChildFacts>,
): StepDecision<ChildCall> {
  if (stored.finish) return { state: stored };
  const { now, plan, nameOf, interrupt, underway, replies } = facts;
  const { children = new Map<string, ChildSighting>() } = facts.seen;
  const childOf = ({ name }: Attempt): ChildSighting["child"] => children.get(name)?.child;
  const rules = rulesOf(plan);
  const known = withLateSuccesses(replies.createsRefused ? refuse(stored, replies.createsRefused) : stored, childOf);
  const sighting = (attempt: Attempt): Observation | undefined => observeChild(attempt, childOf(attempt));
  const { state: advanced, wakeAt } = advance(known, { now, plan: rules, nameOf, interrupt, sighting });
  const ended = advanced.attempts.filter(({ name, endedAt }) => endedAt !== undefined && children.has(name));
  const results = ended.map(
    (attempt) => [attempt.name, resultsLeft(attempt, childOf(attempt)?.state.results, plan)] as const,
  );
  const state: StepState = {
    ...(plan.results && ended.length > 0 ? gather(advanced, plan, new Map(results), facts.resultRoom()) : advanced),
    unapproved: stored.unapproved ?? (ended.some(({ name }) => children.get(name)?.unapproved) || undefined),
  };

  const beside: (StepAction | ChildCall)[] =
    underway && state.ending ? [{ kind: "withdraw", step: state.name, graceMs: 0 }] : [];
  const ending = conclusion(state);
  const unusable = state.attempts.find((attempt) => hasRefusedResults(attempt, plan));
  if (ending) {
    const last = unusable && ending.outcome === "Succeeded" ? failureOf(unusable, rules) : ending;
    return { state: finishStep(state, last, now), store: "urgent", beside };
  }
  // One write after the last create stores the UIDs of all.
  if (underway && !state.ending) return { state, wakeAt };
  const uncreated = state.attempts.filter(({ uid, verdict }) => !uid && !verdict);
  const creates = uncreated.length > 0 && !replies.createsRefused;
  // No child would wake the run for these.
  const needsAnotherLook = state.ending
    ? state.attempts.some(({ uid, endedAt }) => !uid && endedAt === undefined)
    : unusable && ended.length > 0;
  return {
    state,
    store: "urgent",
    beside,
    after: creates ? [{ kind: "createChildren", step: state.name, attempts: uncreated, plan }] : [],
    wakeAt: earliest([
      wakeAt,
      needsAnotherLook ? now : undefined,
      replies.createsRefused && retryAt(uncreated[0]?.createdAt ?? now, now),
    ]),
  };
}

function rulesOf(plan: ChildPlan): AttemptRules {
  const { timeouts, indexes, definition } = plan;
  return {
    ...plan,
    // For a child, waiting for admission is all that comes before its start.
    timeouts: { ...timeouts, pendingMs: timeouts.pendingMs ?? timeouts.heldMs },
    subjectOf: ({ name }) => `Run ${name}`,
    successMessage: indexes === 1 ? `Errand ${definition} succeeded` : undefined,
  };
}

/** A child can succeed before it hears that it is to stop. Its work is done then, and a resume must not repeat it. */
function withLateSuccesses(step: StepState, childOf: (attempt: Attempt) => ChildSighting["child"]): StepState {
  const attempts = step.attempts.map((attempt) =>
    attempt.verdict === "stopped" && childOf(attempt)?.state.phase === "Succeeded"
      ? { ...attempt, verdict: undefined }
      : attempt,
  );
  return { ...step, attempts };
}

function observeChild({ name, uid, verdict }: Attempt, child: ChildSighting["child"]): Observation | undefined {
  if (!child) {
    const why: Reason = { reason: "ChildDeleted", message: `Run ${name} was deleted before its result was read` };
    return uid || verdict ? { uid, verdict: "lost", why, ended: true } : undefined;
  }
  const { phase, why, start, finish } = child.state;
  const seen = { uid: child.uid, startedAt: start?.at, ended: finish !== undefined, endedAt: finish?.at };
  if (phase === "Succeeded") return { ...seen, verdict: "succeeded" };
  if (finish) {
    const message = `Run ${name} ${phase === "Failed" ? "failed" : `was ${phase.toLowerCase()}`}: ${why?.message}`;
    return { ...seen, verdict: "failed", why: { reason: "ChildFailed", message } };
  }
  if (start && (!why || isUnobstructed(child.state))) return seen;
  return {
    ...seen,
    why: { reason: "WaitingForChild", message: why ? `Run ${name}: ${why.message}` : `Run ${name} is queued` },
  };
}

function resultsLeft({ name: child }: Attempt, given: Results | undefined, { results }: ChildPlan): ResultsLeft {
  const names = results?.names ?? [];
  const written = Object.fromEntries(Object.entries(given ?? {}).filter(([name]) => names.includes(name)));
  const missing = names.find((name) => own(written, name) === undefined);
  const message = `Run ${child} did not give the result ${missing}. Its step that does may have been skipped`;
  return { written, problem: missing === undefined ? undefined : { reason: "ResultMissing", message } };
}
