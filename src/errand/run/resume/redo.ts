/** Which steps a resume runs again, although they succeeded. */

import type { WorkSpec } from "../../../api/errand/frozen-work.js";
import type { Errand, ErrandRun } from "../../../api/errand/resources.js";
import type { RedoChoice } from "../../../dialects/contract/client-adapter.js";
import { whySuperseded } from "../../../engine/triggers/resume-record.js";
import { listOf } from "../../../model/names.js";
import { isHandler } from "../../../model/pipeline.js";
import { ok, type Result } from "../../../model/result.js";
import type { Run, StepState } from "../../../model/run.js";
import { definitionOf } from "../../definition/adapter.js";
import { readRun } from "../status.js";
import { tasksOf } from "../tasks.js";
import { handlersAfter, historyOf, type RunHistory } from "./later-runs.js";
import { cannotResume } from "./resumable.js";

/** The names of the steps that are not taken over, unless the resume is refused. */
export function stepsToRedo(
  earlier: Run,
  errand: Errand,
  history: RunHistory,
  redo: readonly string[] | undefined,
): Result<ReadonlySet<string>> {
  const superseded = whySuperseded(earlier, history.memory, definitionOf(errand));
  if (superseded) return cannotResume(earlier.name, `a later run ${superseded}. Start a new run`);
  const unknown = unknownStepIn(redo, errand.spec);
  if (unknown) return cannotResume(earlier.name, unknown);
  const { undone, undeclared } = undoneBy(handlersAfter(earlier, history), errand.spec);
  if (undeclared.length === 0 || redo) return ok(withFollowers([...undone, ...(redo ?? [])], errand.spec));
  const names = listOf(undeclared);
  return cannotResume(
    earlier.name,
    `${undeclared.length > 1 ? `handlers ${names} have` : `handler ${names} has`} started, and may have taken work back. ` +
      "Name the steps to run again in redo (--redo STEP, or --redo none), or give each handler undoes",
  );
}

export function unknownStepIn(redo: readonly string[] | undefined, { steps }: WorkSpec): string | undefined {
  const unknown = redo?.find((name) => !steps?.some((step) => step.name === name));
  return unknown === undefined ? undefined : `there is no step ${unknown} to redo. Check the spelling`;
}

/** From the Errand's own memory, which may lag. The operator has the last word. */
export function redoChoiceOf(errand: Errand, object: ErrandRun): RedoChoice {
  const earlier = readRun(object);
  const { undone, undeclared } = undoneBy(handlersAfter(earlier, historyOf(errand, [earlier])), errand.spec);
  const steps = stepsWithWork(earlier, errand.spec);
  const again = withFollowers(undone, errand.spec);
  return {
    handlers: undeclared,
    undone: steps.filter((name) => again.has(name)),
    kept: steps.filter((name) => !again.has(name)),
  };
}

/** The steps that could be taken over, in whole or in part. */
export function stepsWithWork({ state }: Run, spec: WorkSpec): string[] {
  const hasWork = ({ phase, attempts, resumed }: StepState): boolean =>
    phase === "Succeeded" || resumed || attempts.some(({ verdict }) => verdict === "succeeded");
  const done = new Set(state.steps.filter(hasWork).map(({ name }) => name));
  return (spec.steps ?? []).filter((step) => !isHandler(step) && done.has(step.name)).map(({ name }) => name);
}

/** `undeclared` are the handlers that have no `undoes` now, or are gone. */
function undoneBy(handlers: readonly string[], { steps }: WorkSpec): { undone: string[]; undeclared: string[] } {
  const undoesOf = (name: string): string[] | undefined => steps?.find((step) => step.name === name)?.undoes;
  return {
    undone: handlers.flatMap((name) => undoesOf(name) ?? []),
    undeclared: handlers.filter((name) => !undoesOf(name)),
  };
}

function withFollowers(names: readonly string[], spec: WorkSpec): ReadonlySet<string> {
  const all = new Set(names);
  for (const { name, needs } of tasksOf(spec))
    if (name !== undefined && needs.some((each) => all.has(each))) all.add(name);
  return all;
}
