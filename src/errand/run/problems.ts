/** Why no run of an Errand could start. These are the faults that its schema cannot see. */

import type { Task } from "../../api/errand/frozen-work.js";
import { MAX_ATTEMPTS_PER_RUN } from "../../api/errand/limits.js";
import type { ErrandSpec } from "../../api/errand/spec.js";
import { MAX_INDEXES } from "../../model/pipeline.js";
import type { ReasonName } from "../../model/reasons.js";
import { because, fieldError, type Reason } from "../../model/result.js";
import { inputLabel } from "../../workload/inputs.js";
import { webhookProblem } from "../webhook/problems.js";
import { approvalProblem } from "./approval/demand.js";
import { argumentProblem } from "./children/calls.js";
import { indexCount } from "./parallel.js";
import { checkParameterSpecs } from "./parameters/resolve.js";
import { plannedAttempts, roomForSpec } from "./room.js";
import { stepsProblem } from "./step-problems.js";
import { tasksOf } from "./tasks.js";
import { variablesProblem } from "./variables/problems.js";
import { fieldOf, namedIn, podInputs, shapeProblem } from "./work.js";

export const MAX_INPUTS = 256;

export function workProblem(spec: ErrandSpec): Reason | undefined {
  return (
    tasksOf(spec).map(taskProblem).find(Boolean) ??
    checkParameterSpecs(spec.parameters ?? []) ??
    stepsProblem(spec) ??
    webhookProblem(spec) ??
    variablesProblem(spec) ??
    argumentProblem(spec) ??
    approvalProblem(spec) ??
    tooManyInputs(spec) ??
    tooLarge(spec)
  );
}

function taskProblem(task: Task): Reason | undefined {
  const malformed = shapeProblem(task);
  if (malformed) return because("InvalidTemplate", malformed);
  const count = indexCount(task.parallel);
  if (task.parallel?.keysFrom !== undefined || (count >= 1 && count <= MAX_INDEXES)) return undefined;
  const error = fieldError(`${task.field}.parallel`, `makes ${count} indexes; a run can have 1 to ${MAX_INDEXES}`);
  return because("InvalidParallel", error);
}

function tooManyInputs(spec: ErrandSpec): Reason | undefined {
  const also = spec.triggers.onChange?.also?.map(namedIn) ?? [];
  const { size } = new Set([...podInputs(spec), ...also].map(inputLabel));
  if (size <= MAX_INPUTS) return undefined;
  const field = spec.steps ? "spec.steps" : tasksOf(spec).map(fieldOf).join();
  const error = fieldError(
    field,
    `reads ${size} Secrets and ConfigMaps; the limit is ${MAX_INPUTS} inputs. Merge some`,
    " ",
  );
  return because("TooManyInputs", error);
}

function tooLarge(spec: ErrandSpec): Reason | undefined {
  const attempts = plannedAttempts(spec);
  if (attempts > MAX_ATTEMPTS_PER_RUN) {
    const [field, reason]: [string, ReasonName] = spec.steps
      ? ["spec.steps", "InvalidSteps"]
      : ["spec.retry", "InvalidParallel"];
    const error = fieldError(
      field,
      `indexes times retry.maxAttempts make ${attempts} attempts${spec.steps ? " over all steps" : ", with retry.disruptions"}; the limit is ${MAX_ATTEMPTS_PER_RUN}. Lower one of them`,
    );
    return because(reason, error);
  }
  const limit = roomForSpec(spec, attempts, spec.history.logTail);
  const bytes = Buffer.byteLength(JSON.stringify(spec));
  if (bytes <= limit) return undefined;
  const message =
    `The spec takes ${bytes} bytes; with up to ${attempts} attempts the limit is ${Math.max(limit, 0)}, so that a ` +
    `run's status stays under 1 MiB. ${limit > 0 ? "Move large text into a ConfigMap" : "Use fewer attempts or results"}`;
  return { reason: "SpecTooLarge", message };
}
