/** A run's frozen work, in the engine's terms. */

import type { ErrandWork, Task } from "../../api/errand/frozen-work.js";
import type { ErrandRun } from "../../api/errand/resources.js";
import type { Container } from "../../kube/objects.js";
import { perObject } from "../../model/memoize.js";
import { isHandler, type Pipeline, type Step } from "../../model/pipeline.js";
import type { BasePlan, Plan } from "../../model/plan.js";
import type { Results } from "../../model/run.js";
import { MINUTE } from "../../model/time.js";
import { inputLabel } from "../../workload/inputs.js";
import { indexesOf, keyFormatOf, keyOfIndex } from "./parallel.js";
import { roomForAttempts, roomForResults } from "./room.js";
import { ancestorsOf, hasOldRules, tasksOf } from "./tasks.js";
import { millisecondsOf, readsOfTask, templateOf } from "./work.js";

const RESTART_MS = 30 * MINUTE;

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
  const { name, needs, when, undoes, parallel: { keysFrom } = {} } = task;
  return {
    ...{ name, needs, when, undoes, keysFrom, if: task.if },
    keyFormat: keysFrom === undefined ? undefined : keyFormatOf(work, keysFrom),
    reads: hasOldRules(work) || !work.steps ? undefined : awaitedOutputs(work, task),
    plan: planOf(work, task, isHandled),
  };
}

/** What the run itself must write before the task may read it. */
function awaitedOutputs(work: ErrandWork, task: Task): Step["reads"] {
  return readsOfTask(work, task).passed.filter((read) => !work.resumed?.outputs?.includes(inputLabel(read)));
}

function planOf(work: ErrandWork, task: Task, isHandled: boolean): Plan {
  const { jobTemplate, restart, outputs = [] } = task;
  const base = basePlanOf(task, isHandled);
  if (restart) return { ...base, kind: "Restart", restarts: restart };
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
      disruptions: retry.disruptions,
    },
    timeouts: {
      pendingMs: millisecondsOf(timeouts.pending),
      attemptMs: millisecondsOf(timeouts.attempt) ?? (restart && RESTART_MS),
    },
    results: results && { names: results, perIndex: parallel !== undefined, ofFailures: isHandled },
  };
}

/** By a probe, or by an eviction for its own storage. A script's launcher never exits 0 after either. */
export function canBeStoppedUnseen(task: Task): boolean {
  const pod = task.script ? undefined : templateOf(task).spec;
  const isAtRisk = ({ livenessProbe, startupProbe, resources }: Container): unknown =>
    livenessProbe ?? startupProbe ?? resources?.limits?.["ephemeral-storage"];
  return Boolean(pod?.containers.some(isAtRisk) || pod?.volumes?.some(({ emptyDir }) => emptyDir?.sizeLimit));
}
