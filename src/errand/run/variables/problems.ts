/** Faults in an Errand's use of `$(NAME)`, and in the parameters that a run gives for it. */

import type { Task, WorkSpec } from "../../../api/errand/frozen-work.js";
import type { ErrandSpec, ParameterSpec } from "../../../api/errand/spec.js";
import { own } from "../../../model/json.js";
import { perObject } from "../../../model/memoize.js";
import { because, fieldError, type Reason } from "../../../model/result.js";
import type { Results } from "../../../model/run.js";
import { variablesIn } from "../../../model/variables.js";
import { lockField, locksOf } from "../locks.js";
import { matches } from "../parameters/pattern.js";
import { defaultOf } from "../parameters/resolve.js";
import { ancestorsOf, tasksOf } from "../tasks.js";
import { isNamedKind, partsOfImage, type VariableField, variableFieldsOf } from "./fields.js";
import { choiceProblem, variableOf } from "./variable.js";

interface Use {
  readonly task?: Task;
  readonly field: string;
  readonly text: string;
  readonly kind: VariableField["kind"] | "lock";
}

const PLACES =
  "an image's tag or digest, nodeSelector values, resource amounts, and the names of Secrets, ConfigMaps and claims";

const usesOf = perObject((spec: ErrandSpec): Use[] => [
  ...(spec.concurrency.locks ?? []).map((text, position): Use => ({ text, field: lockField(position), kind: "lock" })),
  ...tasksOf(spec).flatMap((task) => variableFieldsOf(task).map((field) => ({ ...field, task }))),
]);

export function variablesProblem(spec: ErrandSpec): Reason | undefined {
  for (const use of usesOf(spec)) {
    const { task, field, text, kind } = use;
    const problem = placeProblem(spec, use) ?? choiceProblem(spec, task, text, kind === "lock" || isNamedKind(kind));
    if (problem) return because("InvalidVariable", fieldError(field, problem));
  }
  const unfit = partlyMatched(spec, defaultOf);
  return unfit && { reason: "InvalidParameter", message: `The default of ${unfit.message}` };
}

function placeProblem(spec: ErrandSpec, { task, text, kind }: Use): string | undefined {
  if (kind === "unsupported") return `$(NAME) is not replaced here. In a pod it is only in ${PLACES}`;
  const { repository } = partsOfImage(text);
  if (kind === "image" && (repository === "" || variablesIn(repository).length > 0))
    return "a variable may choose only the tag or the digest. Write the rest out, as in registry/app:$(TAG)";
  return kind === "ConfigMap" && task && (spec.approval ?? followsApproval(spec, task))
    ? "an approver must see each ConfigMap that is read, so a variable may not choose one. Write its name out"
    : undefined;
}

/** It, or a step that it needs, waits for an approval. */
export function followsApproval(work: WorkSpec, task: Task): boolean {
  return [task, ...ancestorsOf(work, task)].some(({ approval }) => approval);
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
