import type { Readiness } from "../../model/definition.js";
import type { Reason } from "../../model/result.js";
import { isActive, isQueued, isUnobstructed, type Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { Influence } from "./chain.js";
import { type DefinitionFacts, dueCause, dueOnce, dueToChange, onceIsDone, sharedRun } from "./due.js";

const RUN_LOST: Reason = { reason: "RunLost", message: "The last run vanished; ask for another" };

/** Whether what `once` and `onChange` ask for has succeeded. Never true of an older revision. */
function isAchieved(facts: DefinitionFacts): boolean {
  const { definition, memory } = facts;
  if (!onceIsDone(facts)) return false;
  return !definition.onChange || (memory.served?.succeeded === true && !dueToChange(facts));
}

/** Unfinished runs, but for those asked to start later. */
export function runsUnderWay({ runs }: DefinitionFacts, now: Instant): Run[] {
  return runs.filter((run) => isActive(run) || (isQueued(run) && (run.startAfter ?? 0) <= now));
}

function progressOf({ name, state }: Run): Reason {
  if (!state.why) return { reason: "Queued", message: `Run ${name} is queued` };
  return isUnobstructed(state)
    ? { reason: "Running", message: `Run ${name} is under way` }
    : { reason: state.why.reason, message: `Run ${name}: ${state.why.message}` };
}

/** After a rollback, the migration that was rolled back may still be at work. */
function runForOtherKey({ definition: { once }, runs }: DefinitionFacts): Reason | undefined {
  for (const run of once ? runs.filter(isActive) : []) {
    const key = run.state.claim?.inputs.once?.key;
    if (key !== undefined && key !== once?.key)
      return { reason: "Running", message: `Run ${run.name} is still under way for the former key "${key}"` };
  }
  return undefined;
}

/** `waiting` says why a trigger that is due has no run yet. */
export function readinessOf(facts: DefinitionFacts, waiting: Reason | undefined, now: Instant): Readiness {
  const { definition, memory, runs } = facts;
  if (definition.problem) return { state: "stalled", why: definition.problem, about: "problem" };
  if (isAchieved(facts)) {
    const outdated = runForOtherKey(facts);
    if (outdated) return { state: "reconciling", why: outdated, about: "run" };
    const ready: Reason =
      definition.once || definition.onChange
        ? { reason: "Succeeded", message: `The present ${definition.onChange ? "revision" : "key"} has succeeded` }
        : { reason: "Valid", message: "The spec is valid" };
    return waiting ? { state: "ready", why: waiting, about: "trigger" } : { state: "ready", why: ready };
  }
  const underWay = runsUnderWay(facts, now);
  const run = sharedRun(runs) ?? underWay.findLast(({ state }) => state.claim) ?? underWay[0];
  const owed = dueOnce(facts) ?? dueToChange(facts);
  if (owed && waiting) return { state: "reconciling", why: waiting, about: "trigger" };
  if (run) return { state: "reconciling", why: progressOf(run), about: "run" };
  if (owed) {
    const message = owed.type === "Once" ? `${owed.message} is due` : owed.message;
    return { state: "reconciling", why: { reason: "Due", message }, about: "trigger" };
  }
  const failure = memory.served?.failure;
  return failure
    ? { state: "stalled", why: failure, about: "run" }
    : { state: "stalled", why: RUN_LOST, about: "problem" };
}

/** What a definition means for those downstream of it. Only a success lifts a failure; an edit alone does not. */
export function influenceOf(facts: DefinitionFacts, now: Instant): Influence {
  const { definition, memory } = facts;
  if (runsUnderWay(facts, now).length > 0) return "busy";
  const isDue = dueCause(facts) !== undefined;
  if (isDue && !definition.suspended && !definition.problem) return "busy";
  if (!isDue && !isAchieved(facts)) return "failed";
  if (!memory.served?.failure) return "settled";
  // Each success upstream is new work for a follower, so an earlier success does not make up for its failure.
  if (definition.after?.length) return "failed";
  return memory.served.succeeded || (definition.once && onceIsDone(facts)) ? "settled" : "failed";
}
