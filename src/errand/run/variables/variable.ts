/** What a `$(NAME)` may stand for, and how much its value may choose. */

import type { Task } from "../../../api/errand/frozen-work.js";
import type { ErrandSpec, ParameterSpec } from "../../../api/errand/spec.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import { variablesIn } from "../../../model/variables.js";
import { ancestorsOf, tasksOf } from "../tasks.js";

export interface Variable {
  /** The parameter that it is, or that its keys come from. */
  readonly parameter?: ParameterSpec;
  /** The step whose result it is. */
  readonly step?: Task;
  /** The Errand lists every value that it can have. */
  readonly isListed?: boolean;
}

/** What `$(name)` is in `task`. The message of a refusal follows the name of a field. */
export function variableOf(spec: ErrandSpec, task: Task | undefined, name: string): Result<Variable> {
  const refused = (fault: string): Result<never> => invalid("InvalidVariable", `$(${name}) ${fault}`);
  const parameter = spec.parameters?.find((each) => each.name === name);
  if (parameter) return ok({ parameter, isListed: parameter.values !== undefined });
  if (!task) return refused("is no parameter, and only a parameter can stand here. Check the spelling");
  const { keys, keysFrom, matrix = {} } = task.parallel ?? {};
  if (name === "ERRAND_KEY") {
    if (keys) return ok({ isListed: true });
    if (keysFrom === undefined) return refused("has no value without parallel.keys or keysFrom. Set one");
    const source = spec.parameters?.find((each) => each.name === keysFrom);
    return ok({ parameter: source, isListed: source?.values !== undefined });
  }
  const axes = Object.keys(matrix).map((axis) => `ERRAND_MATRIX_${axis.toUpperCase()}`);
  if (axes.includes(name)) return ok({ isListed: true });
  const step = tasksOf(spec).find(({ results }) => results?.includes(name));
  if (!step)
    return refused(
      `is no parameter, result, ERRAND_KEY or matrix value. ${axes.length > 0 ? `The matrix gives ${axes.join(", ")}` : "Check the spelling"}`,
    );
  if (step === task)
    return refused("is a result of this very work, which has yet to give it. Give it in a step before");
  return ancestorsOf(spec, task).includes(step)
    ? ok({ step })
    : refused(`is a result of step ${step.name}, which does not come before. Add that step to needs`);
}

/** Why the variables in `text` could choose more than the author has allowed. Not for a child's parameters. */
export function choiceProblem(
  spec: ErrandSpec,
  task: Task | undefined,
  text: string,
  isName: boolean,
): string | undefined {
  for (const name of variablesIn(text)) {
    const variable = variableOf(spec, task, name);
    if (variable.kind === "invalid") return variable.why.message;
    const { parameter, step, isListed } = variable.value;
    if (parameter?.type === "secret")
      return `${parameter.name} is a secret parameter, whose value this field would give away. Use a plain one`;
    if (parameter && parameter.type !== "integer" && !parameter.values && !parameter.pattern)
      return `parameter ${parameter.name} could be anything. Give it a pattern, or the type choice or integer`;
    if (step?.parallel)
      return `$(${name}) is a JSON array, since step ${step.name} is parallel. Take it as parallel.keysFrom, and write $(ERRAND_KEY)`;
    if (isName && !isListed && text.startsWith("$("))
      return `$(${name}) could choose any name in the namespace. Begin with fixed text, as in app-$(${name}), or list the values`;
  }
  return undefined;
}
