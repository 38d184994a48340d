/** An Errand's work as a graph of tasks. Without steps it has one. */
import { perObject } from "../../shared/memoize.js";
import type { Task, WorkSpec } from "./work-types.js";

/** Each comes after those that it needs, and otherwise in the order written. A cycle is broken where it closes. */
export const tasksOf = perObject((work: WorkSpec): readonly Task[] => {
  const { steps, template, jobTemplate, script, restart, parallel, outputs, results, retry, timeouts } = work;
  if (!steps) {
    const own = { template, jobTemplate, script, restart, parallel, outputs, results, retry, timeouts };
    return [{ ...own, field: "spec", needs: [], when: "Success" }];
  }
  const unplaced = new Map(
    steps.map((step, place): [string, Task] => [
      step.name,
      {
        ...step,
        field: `spec.steps[${place}]`,
        needs: step.needs ?? steps.slice(Math.max(place - 1, 0), place).map(({ name }) => name),
        when: step.when ?? "Success",
        retry: step.retry ?? (step.jobTemplate ? { ...retry, maxAttempts: 1, disruptions: undefined } : retry),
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

/** All that a task needs, directly or not. */
export function ancestorsOf(work: WorkSpec, task: Task): Task[] {
  const wanted = new Set<string | undefined>(task.needs);
  return tasksOf(work)
    .toReversed()
    .filter(({ name, needs }) => {
      if (!wanted.has(name)) return false;
      for (const each of needs) wanted.add(each);
      return true;
    });
}
