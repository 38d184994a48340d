/** Faults in an Errand's use of `$(NAME)`, and in the parameters that a run gives for it. */

import type { Task } from "../../api/errand/frozen-work.js";
import type { ErrandSpec, ParameterSpec } from "../../api/errand/spec.js";
import { own } from "../../model/json.js";
import { perObject } from "../../model/memoize.js";
import type { Reason } from "../../model/result.js";
import type { Results } from "../../model/run.js";
import { variablesIn } from "../../model/variables.js";
import { lockField, locksOf } from "./locks.js";
import { defaultOf } from "./parameters.js";
import { matches } from "./pattern.js";
import { choiceProblem, variableOf } from "./variables.js";

interface Use {
  readonly task?: Task;
  readonly field: string;
  readonly text: string;
}

const usesOf = perObject((spec: ErrandSpec): Use[] =>
  (spec.concurrency.locks ?? []).map((text, position) => ({ text, field: lockField(position) })),
);

export function variablesProblem(spec: ErrandSpec): Reason | undefined {
  for (const { task, field, text } of usesOf(spec)) {
    const problem = choiceProblem(spec, task, text, true);
    if (problem) return { reason: "InvalidVariable", message: `${field}: ${problem}` };
  }
  const unfit = partlyMatched(spec, defaultOf);
  return unfit && { reason: "InvalidParameter", message: `The default of ${unfit.message}` };
}

/** Why a run with these parameters, which their declarations allow, cannot start all the same. */
export function unfitParameter(spec: ErrandSpec, values: Results): Reason | undefined {
  const locks = locksOf(spec, values);
  return partlyMatched(spec, ({ name }) => own(values, name)) ?? (locks.kind === "invalid" ? locks.why : undefined);
}

/** A pattern is otherwise met by any value that holds a match. */
function partlyMatched(
  spec: ErrandSpec,
  valueFor: (parameter: ParameterSpec) => string | undefined,
): Reason | undefined {
  for (const { task, field, text } of usesOf(spec)) {
    for (const name of variablesIn(text)) {
      const variable = variableOf(spec, task, name);
      const parameter = variable.kind === "ok" ? variable.value.parameter : undefined;
      const value = parameter && valueFor(parameter);
      if (!value || !parameter.pattern || matches({ pattern: parameter.pattern, value, whole: true })) continue;
      const message = `parameter ${parameter.name} must match the pattern ${parameter.pattern} from end to end, since ${field} uses it`;
      return { reason: "InvalidParameter", message };
    }
  }
  return undefined;
}
