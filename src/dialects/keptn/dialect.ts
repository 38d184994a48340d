/** A KeptnTask is a run of one attempt, which is a Job. Its definition has no triggers, so it is only looked up. */

import { definitions, type KeptnTask, type TaskWork, tasks } from "../../api/keptn/resources.js";
import { withoutLastApplied } from "../../kube/objects.js";
import { singleStep } from "../../model/pipeline.js";
import { NO_RETRY } from "../../model/plan.js";
import { ok } from "../../model/result.js";
import { SECOND } from "../../model/time.js";
import { policyWatches } from "../../workload/namespace-policy.js";
import type { Dialect } from "../contract/dialect.js";
import type { RunDialect } from "../contract/runs.js";
import { cancelTime } from "../shared/cancel.js";
import { findDefinition } from "./definition/lookup.js";
import { definitionUpkeep, taskUpkeep } from "./definition/upkeep.js";
import { cloudEvent, keptnEvents, taskEvent } from "./events.js";
import { taskObjects } from "./run/job.js";
import { activeGauge, finishMeasurements, operatorStarted, taskAttributes } from "./run/metrics.js";
import { justFinished, readTask, taskStatus } from "./run/status.js";
import { jobName, workOf } from "./run/work.js";
import { KEPTN_DEFAULTS, type KeptnSettings } from "./settings.js";
import { jobWatch, podWatch, taskWatch } from "./watches.js";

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
    upkeep: [definitionUpkeep, taskUpkeep],
    predecessor: { name: "Keptn", lease: alsoIn.map((namespace) => ({ namespace, name: "6b866dd9.keptn.sh" }))[0] },
  };
}

export function taskRuns(settings: KeptnSettings): RunDialect<KeptnTask, TaskWork> {
  const { keptnChannel: channel } = settings;
  const withName = settings.keptnTaskNameLabel === "on";
  return {
    resource: tasks,
    read: readTask,
    labelsOf({ metadata, spec }, cluster) {
      const found = findDefinition(
        spec?.taskDefinition ?? "",
        [metadata.namespace, settings.keptnNamespace].filter(Boolean),
        cluster,
      );
      return found.kind === "ok" ? found.value.metadata.labels : undefined;
    },
    controls: (task) => ({
      gates: [],
      cancelAt: cancelTime(task, jobName(task)),
      queuedTimeoutMs: settings.keptnWait,
      ttlMs: settings.keptnRetention,
    }),
    freeze(task, _run, cluster) {
      const work = workOf(task, settings, cluster);
      return work.kind === "ok" ? ok({ work: work.value, counts: false }) : work;
    },
    plan: (_task, { container, job }) =>
      singleStep({
        kind: "Job",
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
    attempt: (task, _run, work, _id, cluster) => taskObjects(task, work, cluster),
    render: taskStatus,
    reporting: {
      events: (task, before, after) => keptnEvents(before, after).map((event) => taskEvent(task, event)),
      announce: (task, before, after) =>
        channel ? keptnEvents(before, after).map((event) => cloudEvent(task, event, channel)) : [],
    },
    telemetry: {
      atStartup: [operatorStarted],
      traceContext(task) {
        const { traceparent: parent, ...metadata } = task.spec?.context?.metadata ?? {};
        return { parent, attributes: { ...metadata, ...taskAttributes(task, true) } };
      },
      measure: (task, before, after) => (justFinished(before, after) ? finishMeasurements(task, withName) : []),
      gauges: (task) => [activeGauge(task, withName)],
    },
  };
}
