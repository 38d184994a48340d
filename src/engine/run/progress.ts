/** How the attempts of one step go on, up to its outcome. */

import type { Reason } from "../../model/result.js";
import { clip } from "../../model/result.js";
import type { Attempt, AttemptId, Ending, RunState, StepState } from "../../model/run.js";
import type { LogicalTime } from "../../model/time.js";
import { earliest, formatTime, type Instant } from "../../model/time.js";
import type { Observation } from "../observe/observation.js";
import { type AttemptRules, type Followed, follow, stop } from "./attempt.js";
import { decided, latestAttempts, nextAttempts } from "./indexes.js";

interface AdvanceFacts {
  readonly now: Instant;
  readonly plan: AttemptRules;
  /** A wish from outside to end the run. An outcome that is already decided wins over it. */
  readonly interrupt?: Ending;
  /** Asked of each attempt that has not ended. Undefined if there is nothing to see yet. */
  sighting(attempt: Attempt): Observation | undefined;
  nameOf(id: AttemptId): string;
}

/** What a started step does next. */
export function advance(stored: StepState, facts: AdvanceFacts): { state: StepState; wakeAt?: Instant } {
  const { now, plan } = facts;
  const followed = stored.attempts.map((attempt) =>
    attempt.endedAt === undefined ? follow(attempt, facts.sighting(attempt), plan, now) : { attempt },
  );
  const attempts = followed.map(({ attempt }) => attempt);
  const latest = latestAttempts(attempts, plan);
  // A task that has done its work is not canceled or timed out in the moment that its node takes to confirm it.
  const interrupt = aboutToSucceed(followed, plan) ? undefined : facts.interrupt;

  const outcome = stored.ending ?? decided(latest, plan);
  const ending = outcome ?? interrupt;
  if (ending) {
    const stopped = attempts.map((attempt) => stop(attempt, outcome ? notNeeded(outcome) : ending.why));
    const live = stopped.find(({ endedAt }) => endedAt === undefined);
    const awaited = live && !plan.onlyWatches ? `; waiting for ${plan.subjectOf(live)} to end` : "";
    const why: Reason = live ? { reason: "Ending", message: `${ending.why.message}${awaited}` } : saving(stored, plan);
    return {
      state: { ...stored, phase: phaseOf(stopped), why, attempts: bounded(stopped), ending: clipEnding(ending) },
    };
  }

  const next = nextAttempts(latest, plan, now);
  const begun = next.begin.map((id) => (stored.name === undefined ? id : { ...id, step: stored.name }));
  const all = [...attempts, ...begun.map((id) => ({ ...id, name: facts.nameOf(id), createdAt: now }))];
  return {
    state: { ...stored, phase: phaseOf(all), why: explain(all, facts, next.retryAt), attempts: bounded(all) },
    wakeAt: earliest([next.retryAt, ...followed.map(({ wakeAt }) => wakeAt)]),
  };
}

function notNeeded({ outcome }: Ending): Reason {
  const cause = outcome === "Succeeded" ? "succeeded, and one is enough" : "failed, and all must succeed";
  return { reason: "NotNeeded", message: `Stopped because another index ${cause}` };
}

function aboutToSucceed(followed: readonly Followed[], plan: AttemptRules): boolean {
  if (!followed.some(({ closing }) => closing)) return false;
  const hoped = followed.map(
    ({ attempt, closing }): Attempt => (closing ? { ...attempt, verdict: "succeeded" } : attempt),
  );
  return decided(latestAttempts(hoped, plan), plan)?.outcome === "Succeeded";
}

/** How the step finishes, once nothing of it is left running. */
export function conclusion({ ending, attempts }: StepState): Ending | undefined {
  return attempts.every(({ endedAt }) => endedAt !== undefined) ? ending : undefined;
}

export function finish<Work>(
  state: RunState<Work>,
  ending: Ending,
  at: Instant,
  logicalTime: LogicalTime,
): RunState<Work> {
  return { ...state, phase: ending.outcome, why: clip(ending.why), ending: undefined, finish: { at, logicalTime } };
}

export function finishStep(step: StepState, { outcome, why }: Ending, at: Instant): StepState {
  return { ...step, phase: outcome, why: clip(why), ending: undefined, finish: { at } };
}

/** The reason of a run whose status the API server will never take. */
export const STATUS_REFUSED = "StatusRefused";

export interface CreateRefusal extends Reason {
  /** Trying again cannot help. */
  readonly final: boolean;
}

/** Records why the API server would not create some workloads, given by name. */
export function refuse(state: StepState, refusals: ReadonlyMap<string, CreateRefusal>): StepState {
  const attempts = state.attempts.map((attempt): Attempt => {
    const refusal = refusals.get(attempt.name);
    // It may have been stopped while its create was under way.
    if (!refusal || attempt.verdict) return attempt;
    return { ...attempt, why: clip(refusal), verdict: refusal.final ? "failed" : undefined };
  });
  const final = [...refusals.values()].find((refusal) => refusal.final);
  return {
    ...state,
    attempts: bounded(attempts),
    ending: state.ending ?? (final && { outcome: "Failed", why: clip(final) }),
  };
}

/** A step that had come this far already keeps what its failing save has said. */
function saving(stored: StepState, { collect = "never", results }: AttemptRules): Reason {
  const message = collect !== "never" ? "Storing the outputs" : results ? "Storing the results" : "Finishing";
  return (conclusion(stored) && stored.why) ?? { reason: "Saving", message };
}

export function phaseOf(attempts: readonly Attempt[]): "Pending" | "Running" {
  return attempts.some(({ startedAt, resumed }) => startedAt !== undefined && !resumed) ? "Running" : "Pending";
}

function explain(attempts: readonly Attempt[], { plan, sighting }: AdvanceFacts, retryAt: Instant | undefined): Reason {
  const live = attempts.filter(({ endedAt }) => endedAt === undefined);
  const obstacle = live.find(({ why }) => why)?.why;
  if (obstacle) return clip(obstacle);
  const [first] = live;
  if (!first) {
    const failure = attempts.findLast(({ why }) => why)?.why?.message ?? "The task failed";
    return clip({ reason: "RetryBackoff", message: `Retrying at ${formatTime(retryAt ?? 0)}. ${failure}` });
  }
  const running = live.some(({ startedAt }) => startedAt !== undefined);
  const reason = running ? "Running" : "Starting";
  const remark = sighting(first)?.remark;
  if (plan.indexes === 1) return { reason, message: remark ?? `${plan.subjectOf(first)} is ${reason.toLowerCase()}` };
  const successes = attempts.filter(({ verdict }) => verdict === "succeeded").length;
  return { reason, message: `${successes} of ${plan.indexes} indexes have succeeded` };
}

export const MAX_ATTEMPT_MESSAGES = 20;

function clipEnding(ending: Ending): Ending {
  return { ...ending, why: clip(ending.why) };
}

/** Keeps the status small however many attempts fail: all keep their reason, but only the newest their message. */
export function bounded(attempts: readonly Attempt[], kept = MAX_ATTEMPT_MESSAGES): Attempt[] {
  let older = attempts.filter(({ why }) => why?.message).length - kept;
  return attempts.map((attempt) => {
    if (!attempt.why?.message) return attempt;
    return { ...attempt, why: older-- > 0 ? { reason: attempt.why.reason, message: "" } : clip(attempt.why) };
  });
}
