/** The kinds of step. Each has a file here that decides, and one in `controllers/run/kinds/` that makes its calls. */
import type { Plan } from "../../../model/plan.js";
import type { StepState } from "../../../model/run.js";
import type { StepDecision, StepFacts } from "../decision.js";
import { decideRestart, type RestartCall, type RestartReplies } from "./restart.js";
import { decideWorkloads, type WorkloadCall, type WorkloadReplies } from "./workload.js";

export interface StepKind {
  /** What a step of this kind does next. It is asked from the step's start until its run has finished. */
  decide(step: StepState, facts: StepFacts): StepDecision;
}

/** The actions that go on between decisions, one at a time for each step. Their replies come to the next decision. */
export type StepCall = WorkloadCall | RestartCall;

export type StepReplies = WorkloadReplies & RestartReplies;

export const STEP_KINDS: Readonly<Record<Plan["kind"], StepKind>> = {
  Pod: { decide: decideWorkloads },
  Job: { decide: decideWorkloads },
  Restart: { decide: decideRestart },
};
