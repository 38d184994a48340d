/** The kinds of step. Each has a file here that decides, and one in `controllers/run/kinds/` that makes its calls. */
import type { Plan } from "../../../model/plan.js";
import type { StepState } from "../../../model/run.js";
import type { StepDecision, StepFacts } from "../decision.js";
import { type ApprovalFacts, decideApproval, decidePause } from "./approval.js";
import { type ChildCall, type ChildFacts, decideChildren } from "./child.js";
import { decideRestart, type RestartCall, type RestartReplies } from "./restart.js";
import { decideWorkloads, type WorkloadCall, type WorkloadReplies } from "./workload.js";

export interface StepKind {
  /** What a step of this kind does next. It is asked from the step's start until its run has finished. */
  decide(step: StepState, facts: StepFacts): StepDecision;
}

/** The actions that go on between decisions, one at a time for each step. Their replies come to the next decision. */
export type StepCall = WorkloadCall | RestartCall | ChildCall;

export type StepReplies = WorkloadReplies & RestartReplies;

/** What the snapshot holds for the kinds that need more than workloads. */
export type Sightings = ChildFacts & ApprovalFacts;

const STEP_KINDS: Readonly<Record<Plan["kind"], StepKind>> = {
  Pod: { decide: decideWorkloads },
  Job: { decide: decideWorkloads },
  Restart: { decide: decideRestart },
  Child: { decide: decideChildren },
  Pause: { decide: decidePause },
};

export function decideStep(step: StepState, facts: StepFacts): StepDecision {
  const { kind, approval } = facts.plan;
  return approval ? decideApproval(step, approval, facts, STEP_KINDS[kind]) : STEP_KINDS[kind].decide(step, facts);
}
