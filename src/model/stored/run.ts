/** A run's state as it is stored. An unnamed step is stored flat, in its run's own fields. */

import type { Claim, RunState, StepState } from "../run.js";
import type { Instant, LogicalTime } from "../time.js";

type FlatRun<Work> = Omit<RunState<Work>, "steps"> & Pick<StepState, "attempts" | "gathered">;

export interface StoredClaim {
  readonly ticket: LogicalTime;
  readonly basis: Claim["inputs"];
}

export interface StoredRun<Work = unknown> extends Omit<FlatRun<Work>, "start" | "finish" | "claim"> {
  readonly start?: { readonly at: Instant; readonly ticket: LogicalTime; readonly gates: readonly string[] };
  readonly finish?: { readonly at: Instant; readonly ticket: LogicalTime };
  readonly claim?: StoredClaim;
  /** Only named ones. */
  readonly steps?: readonly StepState[];
}

/** For a run whose attempts belong to no named step. */
export function withOneStep<Work>({ attempts, gathered, ...run }: FlatRun<Work>): RunState<Work> {
  const { phase, why, start, ending, finish } = run;
  return { ...run, steps: start ? [{ phase, why, start, attempts, ending, gathered, finish }] : [] };
}

/** Undefined unless the run's steps have names, and so are stored and shown as a list. */
export function namedSteps({ steps }: RunState): readonly StepState[] | undefined {
  return steps[0]?.name === undefined ? undefined : steps;
}

export function decodeRun<Work>({ start, finish, claim, steps, ...rest }: StoredRun<Work>): RunState<Work> {
  const state = withOneStep({
    ...rest,
    start: start && { at: start.at, logicalTime: start.ticket, gates: start.gates },
    finish: finish && { at: finish.at, logicalTime: finish.ticket },
    claim: claim && { logicalTime: claim.ticket, inputs: claim.basis },
  });
  return steps ? { ...state, steps } : state;
}

export function encodeRun<Work>(state: RunState<Work>): StoredRun<Work> {
  const { start, finish, claim } = state;
  const steps = namedSteps(state);
  const only = steps ? undefined : state.steps[0];
  return {
    ...state,
    steps,
    attempts: only?.attempts ?? [],
    gathered: only?.gathered,
    start: start && { at: start.at, ticket: start.logicalTime, gates: start.gates },
    finish: finish && { at: finish.at, ticket: finish.logicalTime },
    claim: claim && { ticket: claim.logicalTime, basis: claim.inputs },
  };
}
