/** The last lines of failed attempts, which outlive their pods. */
import type { WorkloadPlan } from "../../model/plan.js";
import type { Attempt, StepState } from "../../model/run.js";
import { storedSize } from "./results.js";

export const MAX_LOG_TAILS = 8;
export const MAX_LOG_TAIL_BYTES = 8 * 1024;

export function awaitingTails({ attempts }: StepState, { logTail }: WorkloadPlan): Attempt[] {
  if (!logTail) return [];
  return attempts
    .filter(({ verdict, endedAt, uid }) => verdict && verdict !== "succeeded" && endedAt !== undefined && uid)
    .slice(-MAX_LOG_TAILS)
    .filter((attempt) => attempt.logTail === undefined);
}

/** `read` is by attempt name. */
export function withTails(step: StepState, read: ReadonlyMap<string, string>): StepState {
  const attempts = step.attempts.map((attempt) => {
    const text = read.get(attempt.name);
    return text === undefined ? attempt : { ...attempt, logTail: attempt.logTail ?? fitted(text) };
  });
  return { ...step, attempts };
}

/** Cuts from the front, at a line's start where there is one. */
function fitted(text: string): string {
  let tail = text;
  for (
    let excess = storedSize({ tail }) - MAX_LOG_TAIL_BYTES;
    excess > 0;
    excess = storedSize({ tail }) - MAX_LOG_TAIL_BYTES
  )
    tail = tail.slice(Math.ceil(excess / 6));
  return tail === text ? text : tail.replace(/^[^\n]*\n(?!$)|^[\udc00-\udfff]/, "");
}

/** Keeps only the newest tails of all steps. */
export function withFewTails(steps: readonly StepState[]): readonly StepState[] {
  const tailed = steps.flatMap(({ attempts }) => attempts.filter(({ logTail }) => logTail));
  if (tailed.length <= MAX_LOG_TAILS) return steps;
  const older = new Set(tailed.sort((a, b) => (a.endedAt ?? 0) - (b.endedAt ?? 0)).slice(0, -MAX_LOG_TAILS));
  return steps.map((step) => ({
    ...step,
    attempts: step.attempts.map((attempt) => (older.has(attempt) ? { ...attempt, logTail: "" } : attempt)),
  }));
}
