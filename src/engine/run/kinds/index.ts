/** The kinds of step. Each has a file here that decides, and one in `controllers/run/kinds/` that makes its calls. */
import type { Plan } from "../../../model/plan.js";
import type { StepState } from "../../../model/run.js";
import { type ApprovalFacts, decideApproval, decidePause } from "./approval.js";
import { type ChildCall, type ChildFacts, decideChildren } from "./child.js";
import { decideRestart, type RestartCall, type RestartReplies } from "./restart.js";
import type { StepDecision, StepFacts } from "./step.js";
import { decideWorkloads, type WorkloadCall, type WorkloadReplies } from "./workload.js";

export interface StepKind<P extends Plan = Plan> {
  /** What a step of this kind does next. It is asked from the step's start until its run has finished. */
  decide(step: StepState, facts: StepFacts<P, StepReplies, Sightings>): StepDecision<StepCall>;
}

/** The actions that go on between decisions, one at a time for each step. Their replies come to the next decision. */
export type StepCall = WorkloadCall | RestartCall | ChildCall;

export type StepReplies = WorkloadReplies & RestartReplies;

/** What the snapshot holds for the kinds that need more than workloads. */
export type Sightings = ChildFacts & ApprovalFacts;

const STEP_KINDS: { readonly [Kind in Plan["kind"]]: StepKind<Plan & { kind: Kind }> } = {
  Pod: { decide: decideWorkloads },
  Job: { decide: decideWorkloads },
  Restart: { decide: decideRestart },
  Child: { decide: decideChildren },
  Pause: { decide: decidePause },
};

export function decideStep(step: StepState, facts: StepFacts<Plan, StepReplies, Sightings>): StepDecision<StepCall> {
  const { kind, approval } = facts.plan;
  const work: StepKind = STEP_KINDS[kind];
  return approval ? decideApproval(step, approval, facts, work) : work.decide(step, facts);
}
