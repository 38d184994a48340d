/** docs/parameters.md and docs/runs.md: what `$(NAME)` and `retry.outOfMemory` choose in a pod. */
import type { Json } from "../../support/cluster.js";
import { isExcusable } from "./children.js";
import { editionFor, type Pod, type Run, statusOf, variablesOf } from "./ledger.js";
import type { Step } from "./plan.js";
import { type Breaches, differences } from "./rules.js";

type Values = Record<string, string | undefined>;

/** What the generator's containers start with, in MiB. */
export const MEMORY = 64;

/** The generator puts a variable only in a template's tag, and alone. */
function variableOf({ spec }: Step): string | undefined {
  const { image = "" } = (spec.template ?? spec.jobTemplate?.spec.template)?.spec.containers[0] ?? {};
  return /:\$\((\w+)\)$/.exec(image)?.[1];
}

/** Whether the step must fail before any pod. `indexes` are the values of each. */
export function hasUnfitValue(step: Step, indexes: readonly Values[]): boolean {
  const name = variableOf(step);
  return name !== undefined && indexes.some((values) => !/^\w[\w.-]*$/.test(values[name] ?? ""));
}

export function* choiceBreaches(run: Run, step: Step, pod: Pod, values: Values): Breaches {
  const [{ image, resources }] = pod.object.spec.containers;
  const name = variableOf(step);
  const { ERRAND_INDEX = 0, ERRAND_ATTEMPT } = variablesOf(pod);
  const { outOfMemory } = editionFor(run).spec.retry ?? {};
  const ranOut = statusOf(run, step).attempts.filter(
    ({ index, number, reason }: Json) =>
      outOfMemory && index === Number(ERRAND_INDEX) && number < Number(ERRAND_ATTEMPT) && reason === "OOMKilled",
  );
  const memory = Math.min(MEMORY * 2 ** ranOut.length, Number.parseInt(outOfMemory?.max, 10) || Infinity);
  yield* differences("P9", `made ${pod.object.metadata.name} with`, {
    ...(name && { image: [image, `none:${values[name]}`] }),
    memory: [resources.limits.memory, `${memory}Mi`],
  });
}

/** docs/steps.md: it has failed, and counts as a success. */
export function isAllowedFailure(run: Run, step: Step): boolean {
  const { phase, reason, failureAllowed = false } = statusOf(run, step);
  const isAllowed = Boolean(step.spec.allowFailure) && phase === "Failed" && reason !== "RunTimeout";
  return isAllowed && (isExcusable(run, step) ?? failureAllowed);
}
