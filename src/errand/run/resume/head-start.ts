/** What a run takes over from the one that it resumes. */

import type { Task } from "../../../api/errand/frozen-work.js";
import type { ParallelSpec } from "../../../api/errand/spec.js";
import type { Frozen } from "../../../model/freeze.js";
import { own } from "../../../model/json.js";
import { isHandler } from "../../../model/pipeline.js";
import { ok, type Result } from "../../../model/result.js";
import type { Attempt, Results, StepState } from "../../../model/run.js";
import { inputLabel } from "../../../workload/inputs.js";
import { indexCount, indexEnv, type KeyedWork, withKeys } from "../parallel.js";
import { parametersOf } from "../plan.js";
import { ancestorsOf, tasksOf } from "../tasks.js";
import { passedOutputs, targetOf } from "../work.js";
import { cannotResume, type Earlier, writtenBy } from "./resumable.js";

export interface HeadStart {
  readonly state: NonNullable<Frozen<unknown>["headStart"]>;
  /** The tasks that are done, in whole or in part. */
  readonly takenOver: readonly Task[];
}

/** A step that handles an outcome belongs to one run, so no handler is taken over. */
export function headStartOf(
  earlier: Earlier,
  work: KeyedWork,
  parameters: Results,
  redo: ReadonlySet<string | undefined>,
): Result<HeadStart> {
  const { state } = earlier.run;
  const before = new Map(state.steps.map((step) => [step.name, step]));
  const results: Record<string, string> = Object.create(null);
  const steps: StepState[] = [];
  const takenOver: Task[] = [];
  const [passed, written = []] = [passedOutputs(work), writtenBy(earlier, work)];
  for (const task of tasksOf(work)) {
    const old = isHandler(task) || redo.has(task.name) ? undefined : before.get(task.name);
    const isDone = old !== undefined && (old.phase === "Succeeded" || old.resumed === true);
    const done = isDone ? whole(old) : inPart(task, withKeys(work, task, { ...parameters, ...results }), old, earlier);
    const subject = task.name === undefined ? "its work" : `step ${task.name}`;
    const cure = task.name === undefined ? "Start a new run" : `Add --redo ${task.name}, or start a new run`;
    if (!done)
      return cannotResume(earlier.run.name, `the keys of ${subject} now come from a step that runs again. ${cure}`);
    steps.push(done);
    if (!isDone && done.attempts.length === 0) continue;
    takenOver.push(task);
    for (const name of task.results ?? []) {
      const text = own(state.results, name);
      if (isDone && text !== undefined) results[name] = text;
      else if (isDone || !own(old?.gathered, name))
        return cannotResume(earlier.run.name, `${subject} did not give the result ${name} then. ${cure}`);
    }
    const unwritten = task.outputs
      ?.map(targetOf)
      .map(inputLabel)
      .find((label) => passed.has(label) && !written.includes(label));
    if (unwritten) return cannotResume(earlier.run.name, `${subject} did not write ${unwritten} then. ${cure}`);
  }
  const asked = withApprovalsReopened(steps, work);
  const hasResults = Object.keys(results).length > 0;
  return ok({ state: { steps: asked, results: hasResults ? { ...results } : undefined }, takenOver });
}

function whole({ name, phase, why, start, finish, indexes }: StepState): StepState {
  // One that was only asked about again has done its work all the same.
  const succeeded = phase === "Succeeded" ? why : undefined;
  return { name, phase: "Succeeded", why: succeeded, start, finish, indexes, attempts: [], resumed: true };
}

/** An approval holds for one run. A step that is taken over asks again if any step but a handler is to follow it. */
function withApprovalsReopened(steps: readonly StepState[], work: KeyedWork): StepState[] {
  const done = new Set(steps.filter(({ resumed }) => resumed).map(({ name }) => name));
  const toRun = tasksOf(work).filter((task) => !isHandler(task) && !done.has(task.name));
  const guards = new Set(
    toRun.flatMap((task) =>
      ancestorsOf(work, task)
        .filter(({ approval }) => approval)
        .map(({ name }) => name),
    ),
  );
  return steps.map((step) =>
    step.resumed && guards.has(step.name) ? { name: step.name, phase: "Queued", attempts: [], resumed: true } : step,
  );
}

/** The indexes that succeeded, under the numbers that they have now. Undefined if that cannot be told yet. */
function inPart(
  task: Task,
  parallel: ParallelSpec | undefined,
  old: StepState | undefined,
  earlier: Earlier,
): StepState | undefined {
  const fresh: StepState = { name: task.name, phase: "Queued", attempts: [] };
  const was = tasksOf(earlier.work).find(({ name }) => name === task.name);
  const successes = old?.attempts.filter((attempt) => isComplete(attempt, old, was?.results)) ?? [];
  // A child can succeed while its step is being stopped.
  const isSplit = task.errand ? task.errand.name === was?.errand?.name : task.parallel && was?.parallel;
  if (!isSplit || !was || successes.length === 0) return fresh;
  if (parallel?.keysFrom !== undefined) return undefined;
  const count = indexCount(parallel);
  const places = new Map(Array.from({ length: count }, (_, index) => [identityOf(parallel, index), index]));
  const oldValues = { ...parametersOf(earlier.object, earlier.work), ...earlier.run.state.results };
  const oldParallel = withKeys(earlier.work, was, oldValues);
  const moved = successes.flatMap((attempt) => {
    const index = places.get(identityOf(oldParallel, attempt.index));
    return index === undefined ? [] : [{ attempt, index }];
  });
  const gathered = task.results?.map((name) => {
    const texts = Array.from({ length: count }, (): string | null => null);
    for (const { attempt, index } of moved) texts[index] = own(old?.gathered, name)?.[attempt.index] ?? null;
    return [name, texts] as const;
  });
  const attempts = moved.map(({ attempt, index }): Attempt => ({ ...attempt, index, uid: undefined, resumed: true }));
  return { ...fresh, attempts, gathered: gathered && Object.fromEntries(gathered) };
}

function isComplete({ verdict, index }: Attempt, { gathered }: StepState, results: readonly string[] = []): boolean {
  return verdict === "succeeded" && results.every((name) => typeof own(gathered, name)?.[index] === "string");
}

/** What an index stands for, wherever it is in the list. */
export function identityOf(parallel: ParallelSpec | undefined, index: number): string {
  const { ERRAND_INDEX: number, ...rest } = indexEnv(parallel, index);
  return JSON.stringify(parallel?.count === undefined ? rest : number);
}
