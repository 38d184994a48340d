/** Faults in how an Errand's steps and results refer to each other. */

import type { Task } from "../../api/errand/frozen-work.js";
import { MAX_OUTPUTS, MAX_RESULTS } from "../../api/errand/limits.js";
import type { ErrandSpec } from "../../api/errand/spec.js";
import { because, type FieldError, fieldError, type Reason } from "../../model/result.js";
import { inputLabel } from "../../workload/inputs.js";
import { ancestorsOf, skipSourcesOf, tasksOf } from "./tasks.js";
import { passedOutputs, targetOf, targetsOf } from "./work.js";

const CHECKS = [
  unknownStep,
  cycle,
  neverRuns,
  resultNames,
  unknownValue,
  sharedTarget,
  outputOfAllowedFailure,
  overlappingRuns,
];

export function stepsProblem(spec: ErrandSpec): Reason | undefined {
  if (!spec.steps && !spec.results) return undefined;
  for (const check of CHECKS) {
    const error = check(spec, tasksOf(spec));
    if (error) return because(spec.steps ? "InvalidSteps" : "InvalidResults", error);
  }
  return undefined;
}

function unknownStep(_spec: ErrandSpec, tasks: readonly Task[]): FieldError | undefined {
  const names = new Set(tasks.map(({ name }) => name));
  for (const { field, name: own, needs, undoes = [] } of tasks) {
    for (const [list, named] of Object.entries({ needs, undoes })) {
      const unknown = named.find((name) => !names.has(name));
      if (unknown !== undefined)
        return fieldError(`${field}.${list}`, `there is no step ${unknown}. Check the spelling`);
    }
    if (undoes.some((name) => name === own))
      return fieldError(`${field}.undoes`, `step ${own} undoes itself. Remove that`);
  }
  return undefined;
}

/** Tasks are in order but for a need that closes a cycle. */
function cycle(_spec: ErrandSpec, tasks: readonly Task[]): FieldError | undefined {
  const placed = new Set<string | undefined>();
  for (const { field, name, needs } of tasks) {
    const ahead = needs.find((each) => !placed.has(each));
    if (ahead === name && name !== undefined)
      return fieldError(`${field}.needs`, `step ${name} needs itself. Remove that`);
    if (ahead !== undefined) {
      const cure =
        "A step without needs follows the one before it, and a handler all before it; write needs: [] to start it with the run";
      return fieldError(`${field}.needs`, `steps ${name} and ${ahead} need each other, directly or not. ${cure}`);
    }
    placed.add(name);
  }
  return undefined;
}

function neverRuns(spec: ErrandSpec, tasks: readonly Task[]): FieldError | undefined {
  const handlesFailure = tasks.some(({ when }) => when === "Failure");
  for (const task of handlesFailure ? tasks : []) {
    const { field, name, when, needs } = task;
    if (when === "Failure" && needs.length === 0)
      return fieldError(`${field}.when`, `step ${name} needs no step, so none can fail before it. Set needs`);
    const handler = skipSourcesOf(spec, task).find((each) => each.when === "Failure");
    if (handler) {
      const cure = `Set its needs to steps other than ${handler.name}, or give it when: NoFailure, Failure or Always`;
      return fieldError(
        field,
        `step ${name} could never run, since it needs ${handler.name}, which runs only after a failure. ${cure}`,
      );
    }
  }
  return undefined;
}

function resultNames({ parameters = [] }: ErrandSpec, tasks: readonly Task[]): FieldError | undefined {
  const owners = new Map(parameters.map(({ name }) => [name, "a parameter"]));
  for (const { field, name: step, results = [] } of tasks) {
    for (const name of results) {
      if (owners.has(name)) return fieldError(`${field}.results`, `${name} is already ${owners.get(name)}. Rename one`);
      owners.set(name, `a result of step ${step}`);
    }
  }
  const count = owners.size - parameters.length;
  return count > MAX_RESULTS
    ? fieldError("spec.steps", `declares ${count} results; the limit is ${MAX_RESULTS}`)
    : undefined;
}

function unknownValue(spec: ErrandSpec, tasks: readonly Task[]): FieldError | undefined {
  for (const task of tasks) {
    for (const [field, name] of Object.entries({ if: task.if, "parallel.keysFrom": task.parallel?.keysFrom })) {
      const at = `${task.field}.${field}`;
      const parameter = spec.parameters?.find((each) => each.name === name);
      if (parameter?.type === "secret")
        return fieldError(
          at,
          `${name} is a secret parameter, whose value the run's status would give away. Use a plain one, or read it in the step`,
        );
      if (name === undefined || parameter) continue;
      const source = tasks.find(({ results }) => results?.includes(name));
      if (!source)
        return fieldError(at, `${name} is no parameter, and no step declares it in results. Check the spelling`);
      if (!ancestorsOf(spec, task).includes(source))
        return fieldError(
          at,
          `${name} is a result of step ${source.name}, which does not come before. Add that step to needs`,
        );
      if (source.parallel && field === "if")
        return fieldError(
          at,
          `${name} is a JSON array, since step ${source.name} is parallel. Sum it up in a step between them`,
        );
    }
  }
  return undefined;
}

/** A target takes one write from each run. */
function sharedTarget(spec: ErrandSpec, tasks: readonly Task[]): FieldError | undefined {
  const writers = new Map<string, string | undefined>();
  for (const { field, name, outputs = [] } of tasks) {
    for (const label of outputs.map(targetOf).map(inputLabel)) {
      if (writers.has(label))
        return fieldError(`${field}.outputs`, `step ${writers.get(label)} writes ${label} too. Rename one`);
      writers.set(label, name);
    }
  }
  const { length } = targetsOf(spec);
  return length > MAX_OUTPUTS
    ? fieldError("spec.steps", `has ${length} outputs; the limit is ${MAX_OUTPUTS}`)
    : undefined;
}

function outputOfAllowedFailure(_spec: ErrandSpec, tasks: readonly Task[]): FieldError | undefined {
  const task = tasks.find(
    ({ allowFailure, outputs }) => allowFailure && outputs?.some(({ when }) => when === "Always"),
  );
  return (
    task &&
    fieldError(`${task.field}.outputs`, "with allowFailure a step that fails has no outputs. Remove when: Always")
  );
}

function overlappingRuns(spec: ErrandSpec): FieldError | undefined {
  const { limit, policy } = spec.concurrency;
  const [passed] = limit === 1 && policy !== "Allow" ? [] : passedOutputs(spec);
  if (!passed) return undefined;
  return fieldError(
    "spec.concurrency",
    `${passed} passes between steps and has one name for all runs, so runs must not overlap. Set limit to 1, and a policy other than Allow`,
  );
}

/** The steps that a skipped `if` would take with it only because of where they are written. */
export function unclearSkips(spec: ErrandSpec): Reason[] {
  const tasks = new Map(tasksOf(spec).map((task) => [task.name, task]));
  return (spec.steps ?? []).flatMap(({ name, needs, when, if: own }) => {
    const task = tasks.get(name);
    if (!task || needs || when) return [];
    const [before] = task.needs;
    // A skip spreads through an `Always` step, though that one runs.
    const sources = ancestorsOf(spec, task, (each) => each.when === "Always");
    const optional = sources.find((each) => each.if !== undefined && each.if !== own);
    if (!optional) return [];
    const error = fieldError(
      task.field,
      `step ${name} is skipped whenever ${optional.name} is. Set when: NoFailure to run it all the same, or needs: [${before}] to skip it`,
    );
    return because("UnclearSkip", error);
  });
}
