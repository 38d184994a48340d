/** What a run's steps add up to. A step without a name is not mentioned: it speaks as the run. */

import { listOf } from "../../model/names.js";
import { relayed } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { clip } from "../../model/result.js";
import {
  type Ending,
  failsRun,
  isStepUnobstructed,
  isUnderWay,
  type RunState,
  type StepState,
} from "../../model/run.js";
import { isTimeout } from "./handlers.js";
import { bounded, MAX_ATTEMPT_MESSAGES, phaseOf } from "./progress.js";

export const LONG_STEP_MESSAGES = 10;
export const SHORT_MESSAGE_LENGTH = 120;
/** As many of the longest names as a message has room for. */
const MAX_SKIPS_NAMED = 25;

type Summary = Pick<RunState, "phase" | "why" | "ending" | "steps">;

/** The run's own fields while it goes on. */
export function summarize(steps: readonly StepState[], interruption: Ending | undefined): Summary {
  const [only] = steps;
  if (only && only.name === undefined) return { phase: only.phase, why: only.why, ending: only.ending, steps };
  return {
    phase: phaseOf(steps.flatMap(({ attempts }) => attempts)),
    why: explain(steps, interruption),
    ending: interruption && { ...interruption, why: clip(interruption.why) },
    steps: withFewMessages(steps),
  };
}

/** How the run finishes, once all its steps have. An interruption that cut no step short changes nothing. */
export function outcomeOf(steps: readonly StepState[], interruption: Ending | undefined): Ending | undefined {
  if (!steps.every(({ finish }) => finish)) return undefined;
  const [first, ...others] = steps.filter(failsRun).sort((a, b) => (a.finish?.at ?? 0) - (b.finish?.at ?? 0));
  if (first) return { outcome: "Failed", why: told(first, others.length > 0 ? `. ${namesOf(others)} failed too` : "") };
  const canceled = steps.find(({ phase }) => phase === "Canceled");
  // After a timeout that found only handlers left, a deletion can still stop those.
  const cause = isTimeout(interruption?.why) && !steps.some(({ why }) => isTimeout(why)) ? undefined : interruption;
  if (canceled) return cause ?? { outcome: "Canceled", why: told(canceled) };
  const [only] = steps;
  if (only && only.name === undefined) return { outcome: "Succeeded", why: told(only) };
  const skipped = steps.filter(({ phase }) => phase === "Skipped");
  const rest = skipped.length > 0 ? `. Skipped: ${listOfSteps(skipped, MAX_SKIPS_NAMED)}` : "";
  const allowed = steps.filter(({ failureAllowed }) => failureAllowed);
  const failures = allowed.length > 0 ? `. Failed, as allowed: ${listOfSteps(allowed)}` : "";
  const message = `${steps.length - skipped.length - allowed.length} of ${steps.length} steps succeeded${failures}${rest}`;
  return { outcome: "Succeeded", why: { reason: "Succeeded", message } };
}

/** A step's reason, as the run's. */
function told({ name, phase, why = { reason: relayed(phase), message: "" } }: StepState, note = ""): Reason {
  return name === undefined ? why : clip({ ...why, message: `Step ${name}: ${why.message}${note}` });
}

function explain(steps: readonly StepState[], interruption: Ending | undefined): Reason | undefined {
  const active = steps.filter(isUnderWay);
  if (interruption) {
    const message = `${interruption.why.message}; waiting for ${listOfSteps(active)} to end`;
    return clip({ reason: "Ending", message });
  }
  const telling = active.find((step) => !isStepUnobstructed(step)) ?? (active.length === 1 ? active[0] : undefined);
  if (telling) return told(telling);
  const reason = active.some(({ phase }) => phase === "Running") ? "Running" : "Starting";
  return { reason, message: `${namesOf(active)} are under way` };
}

function namesOf(steps: readonly StepState[]): string {
  return `${steps.length === 1 ? "Step" : "Steps"} ${listOfSteps(steps)}`;
}

function listOfSteps(steps: readonly StepState[], most?: number): string {
  return listOf(
    steps.map(({ name }) => name),
    most,
  );
}

/** Keeps the status small however many steps fail: the first steps that have long messages keep them. */
function withFewMessages(steps: readonly StepState[]): StepState[] {
  let long = LONG_STEP_MESSAGES;
  let attemptMessages = MAX_ATTEMPT_MESSAGES;
  const shortened = (why: Reason): Reason =>
    why.message.length <= SHORT_MESSAGE_LENGTH || long-- > 0 ? why : clip(why, SHORT_MESSAGE_LENGTH);
  return steps.map((step) => {
    const attempts = bounded(step.attempts, attemptMessages);
    attemptMessages -= attempts.filter(({ why }) => why?.message).length;
    const ending = step.ending && { ...step.ending, why: shortened(step.ending.why) };
    return { ...step, attempts, ending, why: step.why && shortened(step.why) };
  });
}
