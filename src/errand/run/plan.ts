/** A run's frozen work, in the engine's terms. */

import type { ErrandWork, Task } from "../../api/errand/frozen-work.js";
import type { ErrandRun } from "../../api/errand/resources.js";
import type { Container } from "../../kube/objects.js";
import { perObject } from "../../model/memoize.js";
import { isHandler, type Pipeline, type Step } from "../../model/pipeline.js";
import type { BasePlan, Plan, StepApprovalPlan } from "../../model/plan.js";
import type { Results } from "../../model/run.js";
import { DAY, MINUTE } from "../../model/time.js";
import { inputLabel } from "../../workload/inputs.js";
import { indexesOf, keyFormatOf, keyOfIndex } from "./parallel.js";
import { roomForAttempts, roomForResults } from "./room.js";
import { ancestorsOf, hasOldRules, hasPods, tasksOf } from "./tasks.js";
import { millisecondsOf, readsOfTask, targetOf, templateOf } from "./work.js";

const RESTART_MS = 30 * MINUTE;
const CHILDREN_AT_ONCE = 10;

export function parametersOf({ spec }: ErrandRun, work: ErrandWork): Results {
  return { ...spec.parameters, ...work.defaults };
}

export function pipelineFor(object: ErrandRun, work: ErrandWork): Pipeline {
  return {
    ...shared(work),
    withholdsText: object.spec.sealedParameters !== undefined,
    parameters: work.steps && parametersOf(object, work),
  };
}

const shared = perObject((work: ErrandWork): Pipeline => {
  const attempts = work.steps ? roomForAttempts(work) : 0;
  const handlers = hasOldRules(work) ? [] : tasksOf(work).filter(isHandler);
  const handled = new Set(handlers.flatMap((handler) => ancestorsOf(work, handler)));
  return {
    steps: tasksOf(work).map((task) => stepOf(work, task, handled.has(task))),
    hasOldRules: hasOldRules(work),
    runMs: millisecondsOf(work.timeouts.run),
    room: { attempts, resultBytes: roomForResults(work) },
  };
});

function stepOf(work: ErrandWork, task: Task, isHandled: boolean): Step {
  const { name, needs, when, undoes, results = [], outputs = [], parallel: { keysFrom } = {} } = task;
  return {
    ...{ name, needs, when, undoes, keysFrom, if: task.if },
    isGuard: task.approval !== undefined,
    keyFormat: keysFrom === undefined ? undefined : keyFormatOf(work, keysFrom),
    reads: hasOldRules(work) || !work.steps ? undefined : awaitedOutputs(work, task),
    allowFailure: task.allowFailure ? { gives: [...results, ...outputs.map(targetOf).map(inputLabel)] } : undefined,
    plan: planOf(work, task, isHandled),
  };
}

/** What the run itself must write before the task may read it. */
function awaitedOutputs(work: ErrandWork, task: Task): Step["reads"] {
  const mayBeForgone = (label: string): boolean =>
    tasksOf(work).some(
      ({ allowFailure, outputs }) => allowFailure && outputs?.some((it) => inputLabel(targetOf(it)) === label),
    );
  return readsOfTask(work, task).passed.flatMap((read) => {
    if (!work.resumed?.outputs?.includes(inputLabel(read))) return read;
    return mayBeForgone(inputLabel(read)) ? { ...read, isInherited: true } : [];
  });
}

function planOf(work: ErrandWork, task: Task, isHandled: boolean): Plan {
  const { jobTemplate, restart, outputs = [] } = task;
  const base = basePlanOf(task, isHandled);
  if (restart) return { ...base, kind: "Restart", restarts: restart };
  if (task.errand) {
    // A child may queue for long, so only the step's own limit holds for that.
    const pendingMs = millisecondsOf(work.steps?.find(({ name }) => name === task.name)?.timeouts?.pending);
    const parallelism = task.parallel?.limit ?? CHILDREN_AT_ONCE;
    return {
      ...base,
      kind: "Child",
      definition: task.errand.name,
      parallelism,
      timeouts: { ...base.timeouts, pendingMs },
    };
  }
  if (!hasPods(task)) return { ...base, kind: "Pause" };
  return {
    ...base,
    kind: jobTemplate ? "Job" : "Pod",
    taskContainers: templateOf(task).spec?.containers.map(({ name }) => name) ?? [],
    stopBy: "deadline",
    collect: outputs.length === 0 ? "never" : outputs.some(({ when }) => when === "Always") ? "always" : "onSuccess",
    logTail: work.logTail,
    checksEvents: !hasOldRules(work) && canBeStoppedUnseen(task),
    strict: true,
  };
}

function basePlanOf(task: Task, isHandled: boolean): BasePlan {
  const { restart, parallel, retry, timeouts, results } = task;
  return {
    approval: task.approval && termsOf(task.approval),
    isHandled,
    indexes: indexesOf(task),
    keyOf: (index) => keyOfIndex(parallel, index),
    parallelism: parallel?.limit ?? Number.POSITIVE_INFINITY,
    until: parallel?.until ?? "AllSucceed",
    keepsGoing: parallel?.failFast === false,
    retry: {
      maxAttempts: retry.maxAttempts,
      delayMs: millisecondsOf(retry.delay) ?? 0,
      backoff: retry.backoff,
      maxDelayMs: millisecondsOf(retry.maxDelay) ?? 0,
      exceptExitCodes: retry.exceptExitCodes ?? [],
      onExitCodes: retry.onExitCodes,
      outOfMemory: retry.outOfMemory && true,
      disruptions: retry.disruptions,
    },
    timeouts: {
      pendingMs: millisecondsOf(timeouts.pending),
      attemptMs: millisecondsOf(timeouts.attempt) ?? (restart && RESTART_MS),
    },
    results: results && { names: results, perIndex: parallel !== undefined, ofFailures: isHandled },
  };
}

export function termsOf({ count = 1, expiresAfter }: NonNullable<Task["approval"]>): StepApprovalPlan {
  return { count, expiresAfterMs: millisecondsOf(expiresAfter) ?? DAY };
}

/** By a probe, or by an eviction for its own storage. A script's launcher never exits 0 after either. */
export function canBeStoppedUnseen(task: Task): boolean {
  const pod = task.script ? undefined : templateOf(task).spec;
  const isAtRisk = ({ livenessProbe, startupProbe, resources }: Container): unknown =>
    livenessProbe ?? startupProbe ?? resources?.limits?.["ephemeral-storage"];
  return Boolean(pod?.containers.some(isAtRisk) || pod?.volumes?.some(({ emptyDir }) => emptyDir?.sizeLimit));
}
