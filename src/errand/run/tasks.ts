/** An Errand's work as a graph of tasks. Without steps it has one. */

import type { ErrandWork, Task, WorkSpec } from "../../api/errand/frozen-work.js";
import { perObject } from "../../model/memoize.js";
import { isHandler } from "../../model/pipeline.js";

/** It is the frozen work of a run that release 1.x started. */
export function hasOldRules(work: WorkSpec & Partial<Pick<ErrandWork, "errandUid" | "rules">>): boolean {
  return work.errandUid !== undefined && work.rules === undefined;
}

/** Each comes after those that it needs, and otherwise in the order written. A cycle is broken where it closes. */
export const tasksOf = perObject((work: WorkSpec): readonly Task[] => {
  const { steps, template, jobTemplate, script, restart, parallel, outputs, results, retry, timeouts } = work;
  if (!steps) {
    const own = { template, jobTemplate, script, restart, parallel, outputs, results, retry, timeouts };
    return [{ ...own, field: "spec", needs: [], when: "Success" }];
  }
  const before = (place: number, all: boolean): string[] =>
    steps.slice(all ? 0 : Math.max(place - 1, 0), place).map(({ name }) => name);
  const unplaced = new Map(
    steps.map((step, place): [string, Task] => [
      step.name,
      {
        ...step,
        field: `spec.steps[${place}]`,
        needs: step.needs ?? before(place, isHandler(step) && !hasOldRules(work)),
        when: step.when ?? "Success",
        retry:
          step.retry ??
          (step.jobTemplate || !hasOwnWork(step) ? { ...retry, maxAttempts: 1, disruptions: undefined } : retry),
        timeouts: { ...timeouts, ...step.timeouts },
      },
    ]),
  );
  const ordered: Task[] = [];
  const place = (name: string): void => {
    const task = unplaced.get(name);
    if (!task) return;
    unplaced.delete(name);
    task.needs.forEach(place);
    ordered.push(task);
  };
  for (const { name } of steps) place(name);
  return ordered;
});

export function taskNamed(work: WorkSpec, name: string | undefined): Task {
  const task = tasksOf(work).find((each) => each.name === name);
  if (!task) throw new Error(`the work has no step ${name}`);
  return task;
}

/** All that a task needs, directly or not. The search does not go past a task that `isFollowed` refuses. */
export function ancestorsOf(work: WorkSpec, task: Task, isFollowed = (_: Task): boolean => true): Task[] {
  const wanted = new Set<string | undefined>(task.needs);
  return tasksOf(work)
    .toReversed()
    .filter((ancestor) => {
      if (!wanted.has(ancestor.name)) return false;
      if (isFollowed(ancestor)) for (const each of ancestor.needs) wanted.add(each);
      return true;
    });
}

/** The tasks whose skip spreads to this one. */
export function skipSourcesOf(work: WorkSpec, task: Task): Task[] {
  return task.when === "Success" ? ancestorsOf(work, task, ({ when }) => when !== "NoFailure") : [];
}

/** False for a call of another Errand, and for a pause. */
function hasOwnWork(task: Pick<Task, "template" | "jobTemplate" | "script" | "restart">): boolean {
  return Boolean(task.template ?? task.jobTemplate ?? task.script ?? task.restart);
}

export function hasPods(task: Task): boolean {
  return !task.restart && !task.errand && (hasOwnWork(task) || !task.approval);
}
