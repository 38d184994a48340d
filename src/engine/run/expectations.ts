import type { StepState } from "../../model/run.js";
import type { Instant } from "../../model/time.js";

/** A workload that the API server has said it made. */
export interface Expectation {
  readonly uid: string;
  readonly at: Instant;
}

/** The launches that a run's stored state lacks, by attempt name. */
export type Expected = ReadonlyMap<string, Expectation>;

/** An attempt that has a UID is never launched again: if its workload is gone, it is lost. */
export function withExpected(step: StepState, expected: Expected): StepState {
  if (expected.size === 0 || step.finish) return step;
  const attempts = step.attempts.map((attempt) => ({
    ...attempt,
    uid: attempt.uid ?? expected.get(attempt.name)?.uid,
  }));
  return { ...step, attempts };
}
