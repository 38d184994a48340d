/** What a step is told of the steps that it needs. Of no others, or it would depend on which branch is faster. */

import type { ErrandWork, Task } from "../../../api/errand/frozen-work.js";
import type { ErrandRun } from "../../../api/errand/resources.js";
import { partialResultsOf } from "../../../engine/run/results.js";
import { outcomeOf } from "../../../engine/run/summary.js";
import { isHandler } from "../../../model/pipeline.js";
import { failsRun, type Results, type RunState } from "../../../model/run.js";
import { parametersOf, pipelineFor } from "../plan.js";
import { ancestorsOf, hasOldRules } from "../tasks.js";

/** Its parameters and results, and for a handler also how those steps ended. */
export function valuesFor(object: ErrandRun, state: RunState, work: ErrandWork, task: Task): Results {
  const ancestors = ancestorsOf(work, task);
  const visible = new Set(ancestors.flatMap(({ results = [] }) => results));
  const results = Object.entries(state.results ?? {}).filter(([name]) => visible.has(name));
  const values = { ...parametersOf(object, work), ...Object.fromEntries(results) };
  if (!isHandler(task) || hasOldRules(work)) return values;

  const needed = state.steps.filter((step) => ancestors.some(({ name }) => name === step.name));
  const partial = pipelineFor(object, work).steps.flatMap(({ name, plan }) => {
    const step = needed.find((each) => each.name === name && each.phase !== "Succeeded");
    return step ? Object.entries(partialResultsOf(step, plan)) : [];
  });
  return {
    ERRAND_OUTCOME: outcomeOf(needed, state.ending)?.outcome ?? "",
    ERRAND_FAILED_STEPS: needed.flatMap((step) => (failsRun(step) ? step.name : [])).join("\n"),
    ...values,
    ...Object.fromEntries(partial),
  };
}
