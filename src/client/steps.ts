/** Ways to look at a run's steps, for the command line and the page alike. */
import { isHandler } from "../model/pipeline.js";
import type { AttemptSummary, RunDetail, StepSummary } from "./types.js";
import { series } from "./words.js";

/** The run as if this step were all of it. */
export function withinStep(run: RunDetail, name: string | undefined): RunDetail {
  const step = run.steps?.find((each) => each.name === name);
  if (!step) return run;
  const { phase, indexes, startTime, finishTime } = step;
  const attempts = run.attempts.filter((attempt) => attempt.step === name);
  return { ...run, steps: undefined, phase, indexes, startTime, finishTime, attempts };
}

/** False for a workload's restart, a child run, and an attempt that was taken over from a resumed run. */
export function hasPods({ resumed, restarts, run }: AttemptSummary): boolean {
  return !resumed && !restarts && !run;
}

/** How far a parallel step has come, such as `2/3`. */
export function tallyOf(run: RunDetail, { name, indexes = 1, resumed }: StepSummary): string | undefined {
  const done = run.attempts.filter(({ step, phase }) => step === name && phase === "Succeeded").length;
  return indexes === 1 ? undefined : `${resumed ? indexes : done}/${indexes}`;
}

/** What there is to say of a step besides its phase. */
export function remarkOn({ phase, message, resumed, needs }: StepSummary): string | undefined {
  if (resumed && phase === "Succeeded") return "Taken over from the earlier run";
  if (phase === "Queued") return `Needs ${needs.join(", ")}`;
  return phase === "Succeeded" ? undefined : message;
}

/** Each step with only the needs that no other of them implies. A handler needs all that come before it. */
export function withDirectNeeds(steps: readonly StepSummary[]): StepSummary[] {
  const ancestors = new Map<string, readonly string[]>();
  return steps.map((step) => {
    const implied = new Set(step.needs.flatMap((name) => ancestors.get(name) ?? []));
    const needs = step.needs.filter((name) => !implied.has(name));
    ancestors.set(step.name, [...implied, ...needs]);
    return { ...step, needs };
  });
}

/** Leaves out a `when: Failure` step that was skipped because nothing failed. */
export function skippedSteps({ steps = [] }: Pick<RunDetail, "steps">): StepSummary[] {
  return steps.filter(({ phase, reason }) => phase === "Skipped" && reason !== "NothingFailed");
}

/** Whether the chosen step or index was done by the run that this one resumes, which then has its log. */
export function isTakenOver(
  { steps, attempts }: RunDetail,
  { step, index }: { step?: string; index?: number },
): boolean {
  if (steps?.some(({ name, resumed }) => name === step && resumed)) return true;
  const chosen = attempts.filter((attempt) => attempt.step === step && attempt.index === index);
  return chosen.length > 0 && chosen.every(({ resumed }) => resumed);
}

/** When a handler runs and what it takes back, or which handlers have taken back an ordinary step's work. */
export function roleOf({ name, when, undoes = [] }: StepSummary, steps: readonly StepSummary[]): string | undefined {
  if (isHandler({ when })) {
    const undone = undoes.length > 0 ? `, and undoes ${series(undoes, "and")}` : "";
    return `Runs ${when === "Always" ? "always" : "after a failure"}${undone}`;
  }
  const handlers = steps.filter((step) => step.startTime && step.undoes?.includes(name));
  const verb = handlers.every(({ phase }) => phase === "Succeeded") ? "Undone" : "May be undone";
  return handlers.length > 0
    ? `${verb} by ${series(
        handlers.map((step) => step.name),
        "and",
      )}`
    : undefined;
}
