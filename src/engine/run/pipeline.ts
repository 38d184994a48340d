/** Takes a run's steps in order, so that one decision can finish a step and start its followers. */
import { own } from "../../model/json.js";
import { keysIn } from "../../model/keys.js";
import { isHandler, type Pipeline, type Step } from "../../model/pipeline.js";
import { mostAttempts, type Plan } from "../../model/plan.js";
import type { Results, RunState, StepState } from "../../model/run.js";
import type { LocalFacts } from "./decision.js";
import { type Interruptions, interruptOf, timeoutsOf } from "./handlers.js";
import { decideStep, type Sightings, type StepCall, type StepReplies } from "./kinds/index.js";
import type { StepCalls, StepDecision, StepFacts } from "./kinds/step.js";
import { withFewTails } from "./log-tails.js";
import { including, type Lineage, lineageOf, open, withFailureAllowed } from "./needs.js";
import { heldSize, partialResultsOf, type ResultRoom, resultsOf, storedSize } from "./results.js";
import { needsNoHandlers } from "./stuck.js";
import { summarize } from "./summary.js";

const NO_CALLS: StepCalls<StepReplies> = { replies: {} };

export interface PipelineFacts
  extends Pick<
      StepFacts<Plan, StepReplies, Sightings>,
      "now" | "nameOf" | "workloads" | "seen" | "interrupt" | "deletion"
    >,
    Pick<LocalFacts, "calls"> {
  readonly pipeline: Pipeline;
}

export interface PipelineDecision {
  readonly state: RunState;
  /** In the order of the pipeline's steps. */
  readonly steps: readonly StepDecision<StepCall>[];
}

export function decidePipeline(stored: RunState, facts: PipelineFacts): PipelineDecision {
  const { pipeline, now, nameOf, workloads, seen, deletion, calls } = facts;
  const interruption = stored.ending ?? facts.interrupt;
  const { hasOldRules } = pipeline;
  const interruptions = { first: interruption, present: facts.interrupt, deletion, hasOldRules };
  const states = statesOf(stored, pipeline);
  const lineages = new Map<string | undefined, Lineage>();
  let { results, outputs } = stored;
  let known = { ...pipeline.parameters, ...results };
  let partial: Results = {};
  const forgone = new Map<string, string | undefined>();

  const steps = pipeline.steps.map((step, place): StepDecision<StepCall> => {
    const before = states[place] ?? unstarted(step);
    const lineage = lineageOf(step.needs.map((name) => lineages.get(name)));
    const interrupt = needsNoHandlers(interruption, states) ? interruption : interruptOf(step, interruptions);
    const values = isHandler(step) ? { ...known, ...partial } : known;
    const attemptsLeft = (): number => roomForAttempts(pipeline, states);
    const opened =
      before.start || before.finish
        ? before
        : open(before, step, { now, lineage, interrupt, values, outputs, forgone, hasOldRules, attemptsLeft });
    const plan = planOf(step, opened, values, interruptions);
    const resultRoom = (): ResultRoom => roomForResults(pipeline, states.with(place, unstarted(step)), results);
    const given = { now, plan, nameOf, workloads, seen, interrupt, deletion, resultRoom };
    const decision: StepDecision<StepCall> = opened.start
      ? decideStep(opened, { ...given, ...(calls.get(step.name) ?? NO_CALLS) })
      : { state: opened, store: opened === before ? undefined : "urgent" };

    let state = before.finish ? decision.state : withFailureAllowed(decision.state, step, interrupt);
    if (state.failureAllowed) for (const each of step.allowFailure?.gives ?? []) forgone.set(each, step.name);
    if (decision.outputs?.length) outputs = [...(outputs ?? []), ...decision.outputs];
    if (plan.results && state.phase === "Succeeded" && !before.finish && !state.resumed) {
      results = { ...results, ...resultsOf(state.gathered, plan) };
      known = { ...known, ...results };
      state = { ...state, gathered: undefined, partial: undefined };
    }
    if (state.finish && state.phase !== "Succeeded") partial = { ...partial, ...partialResultsOf(state, plan) };
    states[place] = state;
    lineages.set(step.name, including(state, step, lineage));
    return { ...decision, state };
  });
  return { state: { ...stored, results, outputs, ...summarize(withFewTails(states), interruption) }, steps };
}

function unstarted({ name }: Step): StepState {
  return { name, phase: "Queued", attempts: [] };
}

function statesOf(stored: RunState, { steps }: Pipeline): StepState[] {
  const byName = new Map(stored.steps.map((state) => [state.name, state]));
  return steps.map((step) => byName.get(step.name) ?? unstarted(step));
}

/** The step's plan with what only the run can tell. */
function planOf(step: Step, { indexes = 0 }: StepState, values: Results, interruptions: Interruptions): Plan {
  const plan = { ...step.plan, timeouts: timeoutsOf(step, interruptions) };
  const text = step.keysFrom === undefined ? undefined : own(values, step.keysFrom);
  if (text === undefined) return plan;
  const keyOf = (index: number): string | undefined => {
    const keys = keysIn(text, step.keyFormat);
    return keys.kind === "ok" ? keys.value[index] : undefined;
  };
  return { ...plan, indexes, keyOf };
}

function roomForAttempts({ steps, room }: Pipeline, states: readonly StepState[]): number {
  const taken = steps.map(({ plan }, place) => (states[place]?.indexes ?? plan.indexes) * mostAttempts(plan.retry));
  return taken.reduce((left, each) => left - each, room?.attempts ?? Number.POSITIVE_INFINITY);
}

function roomForResults({ steps, room }: Pipeline, states: readonly StepState[], results: Results = {}): ResultRoom {
  const pending = steps.map(({ plan }, place) => {
    const state = states[place];
    return state ? heldSize(state, plan) : 0;
  });
  const used = pending.reduce((sum, each) => sum + each, storedSize(results));
  return { limit: room?.resultBytes ?? Number.POSITIVE_INFINITY, used };
}
