/** What an Errand's spec asks to run, and what that reads and writes. */

import type { Task, WorkSpec } from "../../api/errand/frozen-work.js";
import type { ErrandSpec, OutputSpec } from "../../api/errand/spec.js";
import type { PodTemplateSpec } from "../../kube/objects.js";
import { parseDuration } from "../../model/duration.js";
import { isRecord } from "../../model/json.js";
import { perObject } from "../../model/memoize.js";
import { type FieldError, fieldError } from "../../model/result.js";
import { variablesIn } from "../../model/variables.js";
import { inputLabel, isInputOf, type Reference, referencesOf } from "../../workload/inputs.js";
import { podTemplateProblem } from "../../workload/pod-shape.js";
import { KEPT_BY_ARGO_CD } from "../deploy-marks.js";
import type { Output } from "../outputs/data.js";
import { scriptTemplate, scriptVolumesProblem } from "./pod/script.js";
import { ancestorsOf, hasPods, tasksOf } from "./tasks.js";

export type Target = Output & Pick<OutputSpec, "file" | "when">;

export function templateOf({ template, jobTemplate, script }: Task): PodTemplateSpec {
  return script ? scriptTemplate(script) : (jobTemplate?.spec.template ?? template ?? {});
}

export function fieldOf({ field, jobTemplate, script, restart, errand }: Task): string {
  return `${field}.${errand ? "errand" : restart ? "restart" : script ? "script" : jobTemplate ? "jobTemplate" : "template"}`;
}

/** The schema admits only durations that parse. */
export function millisecondsOf(duration: string | undefined): number | undefined {
  return duration === undefined ? undefined : parseDuration(duration);
}

export function targetOf({ secret, configMap = "", ...rest }: OutputSpec): Target {
  // Argo CD can be set to track by any label, and then prunes what has it and is not in Git.
  const kept = rest.labels && { annotations: { ...KEPT_BY_ARGO_CD, ...rest.annotations } };
  return { ...rest, ...kept, ...namedIn({ secret, configMap }) };
}

/** What all of its tasks write. */
export function targetsOf(work: WorkSpec): Target[] {
  return (work.steps ?? [work]).flatMap(({ outputs = [] }) => outputs.map(targetOf));
}

export function namedIn({
  secret,
  configMap = "",
}: {
  secret?: string;
  configMap?: string;
}): Pick<Reference, "kind" | "name"> {
  return secret === undefined ? { kind: "ConfigMap", name: configMap } : { kind: "Secret", name: secret };
}

/** What a task's pods read. A malformed template reads nothing, and what a `$(NAME)` chooses is no input. */
export function readBy(task: Task): Reference[] {
  const template = shapeProblem(task) ? {} : templateOf(task);
  const references = template.spec ? referencesOf(template.spec).filter(isInputOf(template)) : [];
  return references.filter(({ name }) => variablesIn(name).length === 0);
}

/** What the pods read, apart by whether a step that the reader needs has written it. */
const readsOf = perObject((work: WorkSpec): { outside: readonly Reference[]; passed: readonly Reference[] } => {
  const [outside, passed]: [Reference[], Reference[]] = [[], []];
  for (const task of tasksOf(work)) {
    const reads = readsOfTask(work, task);
    outside.push(...reads.outside);
    passed.push(...reads.passed);
  }
  return { outside, passed };
});

export function readsOfTask(work: WorkSpec, task: Task): { outside: Reference[]; passed: Reference[] } {
  const references = readBy(task);
  const earlier = references.length > 0 ? ancestorsOf(work, task).flatMap(({ outputs = [] }) => outputs) : [];
  const written = new Set(earlier.map(targetOf).map(inputLabel));
  const isPassed = (reference: Reference): boolean => written.has(inputLabel(reference));
  return { outside: references.filter((each) => !isPassed(each)), passed: references.filter(isPassed) };
}

/** What must exist before a run starts. */
export function podInputs(work: WorkSpec): readonly Reference[] {
  return readsOf(work).outside;
}

/** The labels of the outputs that pass from one step to another. */
export function passedOutputs(work: WorkSpec): ReadonlySet<string> {
  return new Set(readsOf(work).passed.map(inputLabel));
}

/** The inputs that are part of its revision. Its own outputs are not, or it would trigger itself. */
export function revisionInputs(spec: ErrandSpec): Reference[] {
  const { also = [], ignore = [] } = spec.triggers.onChange ?? {};
  const excluded = new Set([...ignore.map(namedIn), ...targetsOf(spec)].map(inputLabel));
  const extra = also.map((item) => ({ ...namedIn(item), optional: true }));
  return [...podInputs(spec), ...extra].filter((input) => !excluded.has(inputLabel(input)));
}

export function shapeProblem(task: Task): FieldError | undefined {
  const { template, jobTemplate, script } = task;
  if (!hasPods(task)) return undefined;
  const field = fieldOf(task);
  if (script) return scriptVolumesProblem(script, field) ?? podTemplateProblem(scriptTemplate(script), field);
  if (!jobTemplate) return podTemplateProblem(template, field);
  if (!isRecord(jobTemplate.spec)) return fieldError(`${field}.spec`, "is missing; put the Job's spec there", " ");
  return podTemplateProblem(jobTemplate.spec.template, `${field}.spec.template`);
}
