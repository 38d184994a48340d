/** An Errand's spec as the manual explains it. */
import { type Task, taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";

/** What a pod does to the toy world. */
export interface ToyTask extends Task {
  readonly does?: "migrate" | "charge" | "mint" | "publish";
  /** The steps whose work it really takes back, whatever its `undoes` says. */
  readonly takesBack?: readonly string[];
  /** It reads what a handler is told about failures. */
  readonly asksWhatFailed?: boolean;
  /** What it exits with when it fails, if not 1. */
  readonly exitCode?: number;
  /** It does not end by itself. */
  readonly hangs?: boolean;
}

export interface Step {
  /** Empty for the work of an Errand without steps. */
  readonly name: string;
  readonly when: "Success" | "NoFailure" | "Failure" | "Always";
  readonly isHandler: boolean;
  readonly needs: readonly Step[];
  /** All that it needs, directly or not, in order. */
  readonly ancestors: readonly Step[];
  /** Only for a step that has pods. */
  readonly task?: ToyTask;
  /** The steps whose outputs it reads. */
  readonly reads: readonly Step[];
  /** Its own, and not the Errand's. */
  readonly approval?: Json;
  readonly spec: Json;
}

/** The generator writes each step after those that it needs. */
export function stepsOf(errand: Json): Step[] {
  const steps: Step[] = [];
  for (const spec of errand.steps ?? [errand]) {
    const { name = "", when = "Success" } = spec;
    const isHandler = when === "Failure" || when === "Always";
    const byPosition = isHandler ? [...steps] : steps.slice(-1);
    const needs = spec.needs ? steps.filter((other) => spec.needs.includes(other.name)) : byPosition;
    const ancestors = steps.filter((other) => needs.some((need) => need === other || need.ancestors.includes(other)));
    const pod = spec.script ? { containers: [spec.script] } : (spec.template ?? spec.jobTemplate?.spec.template)?.spec;
    const secrets = pod?.containers[0].envFrom?.map(({ secretRef }: Json) => secretRef?.name) ?? [];
    const reads = ancestors.filter(({ task }) => task?.writes && secrets.includes(task.writes));
    steps.push({
      name,
      when,
      isHandler,
      needs,
      ancestors,
      reads,
      approval: name ? spec.approval : undefined,
      spec,
      task: pod && JSON.parse(String(taskTextOf(pod))),
    });
  }
  return steps;
}

/** Equal for two steps if the edit between them changed no work. */
export function workOf({ spec }: Step): string {
  return JSON.stringify([spec.template, spec.jobTemplate, spec.script, spec.restart, spec.errand]);
}

export function isPause({ task, spec }: Step): boolean {
  return !task && !spec.restart && !spec.errand;
}

export function defaultsOf(errand: Json): Record<string, string> {
  const plain = errand.parameters?.filter(({ type }: Json) => type !== "secret") ?? [];
  return Object.fromEntries(plain.map((each: Json) => [each.name, each.default ?? ""]));
}

/** An index is known by its key. A step that is not parallel has one, whose key is empty. */
export function keysOf({ spec: { parallel } }: Step, values: Record<string, string | undefined>): string[] | undefined {
  if (parallel?.count) return Array.from({ length: parallel.count }, (_, index) => `${index}`);
  if (parallel?.matrix) return combinationsOf(parallel.matrix).map((each) => JSON.stringify(each));
  if (!parallel?.keysFrom) return parallel?.keys ?? [""];
  const text = values[parallel.keysFrom];
  return text?.startsWith("[") ? JSON.parse(text).map(String) : text?.split(/\s+/).filter(Boolean);
}

/** The names are sorted, and the last varies fastest. */
function combinationsOf(matrix: Json): Record<string, string>[] {
  const [first, ...others] = Object.keys(matrix).sort();
  if (!first) return [{}];
  const rest = combinationsOf(Object.fromEntries(others.map((name) => [name, matrix[name]])));
  const variable = `ERRAND_MATRIX_${first.toUpperCase()}`;
  return matrix[first].flatMap((value: Json) => rest.map((each) => ({ [variable]: `${value}`, ...each })));
}

/** The variables that tell an index which one it is. */
export function indexVariablesOf({ spec: { parallel } }: Step, key: string, index: number): Json {
  const ERRAND_KEY = parallel?.keys || parallel?.keysFrom ? key : undefined;
  return { ERRAND_INDEX: parallel && `${index}`, ERRAND_KEY, ...(parallel?.matrix && JSON.parse(key)) };
}

/** The generator writes all durations in seconds. */
export function millisecondsIn(duration: string | undefined): number {
  return duration ? Number.parseInt(duration, 10) * 1000 : Infinity;
}
