/** A KeptnTask is a run of one attempt, which is a Job. Its definition has no triggers, so it is only looked up. */
import { NO_RETRY } from "../../model/plan.js";
import { ok } from "../../model/result.js";
import { SECOND } from "../../model/time.js";
import type { Dialect, RunDialect } from "../dialect.js";
import { policyWatches } from "../shared/namespace-policy.js";
import { withoutLastApplied } from "../shared/slim.js";
import { scriptCopy, taskJob } from "./job.js";
import { activeGauge, finishMeasurements, operatorStarted, taskAttributes } from "./metrics.js";
import { cloudEvent, taskEvents, taskNotice } from "./notices.js";
import { definitions, type KeptnTask, tasks, type Work } from "./resources.js";
import { KEPTN_DEFAULTS, type KeptnSettings } from "./settings.js";
import { justFinished, readTask, taskStatus } from "./status.js";
import { definitionUpkeep } from "./upkeep.js";
import { jobWatch, podWatch, taskWatch } from "./watches.js";
import { jobName, workOf } from "./work.js";

export function keptnDialect(given: Partial<KeptnSettings>): Dialect {
  const settings = { ...KEPTN_DEFAULTS, ...given };
  const alsoIn = settings.keptnNamespace ? [settings.keptnNamespace] : [];
  return {
    name: "keptn",
    watches: [
      taskWatch,
      { resource: definitions, alsoIn, trim: withoutLastApplied },
      jobWatch,
      podWatch,
      ...policyWatches(settings),
    ],
    config: { alsoIn: { ConfigMap: alsoIn } },
    runs: taskRuns(settings),
    upkeep: [definitionUpkeep],
    predecessor: { name: "Keptn", lease: alsoIn.map((namespace) => ({ namespace, name: "6b866dd9.keptn.sh" }))[0] },
    startupMeasurements: [operatorStarted],
  };
}

export function taskRuns(settings: KeptnSettings): RunDialect<KeptnTask, Work> {
  const { keptnChannel: channel } = settings;
  const withName = settings.keptnTaskNameLabel === "on";
  return {
    resource: tasks,
    read: readTask,
    controls: () => ({ gates: [], queuedTimeoutMs: settings.keptnWait, ttlMs: settings.keptnRetention }),
    freeze(task, _run, world) {
      const work = workOf(task, settings, world);
      return work.kind === "ok" ? ok({ work: work.value, counts: false }) : work;
    },
    plan: (_task, { container, job }) => ({
      workload: "Job",
      taskContainers: [container],
      indexes: 1,
      parallelism: 1,
      until: "AllSucceed",
      retry: NO_RETRY,
      // The Job's own deadline comes first. This one ends a Job that is refused, or that has no deadline.
      timeouts: job ? { pendingMs: settings.keptnWait + (job.activeDeadlineSeconds ?? 0) * SECOND } : {},
      stopBy: "delete",
      collect: "never",
      strict: false,
    }),
    attemptName: jobName,
    attempt: (task, _run, work) => ({
      workload: taskJob(task, work),
      support: work.script === undefined ? [] : [scriptCopy(task, work.script)],
    }),
    render: (task, run, world) => taskStatus(task, run, world.now),
    notices: (task, before, after) => taskEvents(before, after).map((event) => taskNotice(task, event)),
    announce: (task, before, after) =>
      channel ? taskEvents(before, after).map((event) => cloudEvent(task, event, channel)) : [],
    traceContext(task) {
      const { traceparent: parent, ...metadata } = task.spec?.context?.metadata ?? {};
      return { parent, attributes: { ...metadata, ...taskAttributes(task, true) } };
    },
    measure: (task, before, after) => (justFinished(before, after) ? finishMeasurements(task, withName) : []),
    gauges: (task) => [activeGauge(task, withName)],
  };
}
