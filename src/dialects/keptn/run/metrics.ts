/** Keptn's task metrics, under its names. */

import type { KeptnTask } from "../../../api/keptn/resources.js";
import { type Attributes, type Instrument, type Measurement, measurement } from "../../../model/measurement.js";
import { parseTime, SECOND } from "../../../model/time.js";
import { isFinished } from "./status.js";

const meter = "keptn/task";
const count: Instrument = { meter, name: "keptn.task.count", kind: "counter", description: "Finished Keptn tasks" };
const active: Instrument = { meter, name: "keptn.task.active", kind: "gauge", description: "Unfinished Keptn tasks" };
const duration: Instrument = {
  meter,
  name: "keptn.task.duration",
  kind: "histogram",
  unit: "s",
  description: "Time from a Keptn task's startTime to its endTime",
};

export const operatorStarted: Measurement = measurement(
  { meter, name: "keptn_lifecycle_active", kind: "counter", description: "1 while Keptn tasks are served" },
  1,
);

export function taskAttributes({ metadata, spec }: KeptnTask, withName: boolean): Attributes {
  return {
    "keptn.deployment.namespace": metadata.namespace,
    "keptn.deployment.app.name": spec?.context?.appName ?? "",
    "keptn.deployment.app.version": spec?.context?.appVersion ?? "",
    "keptn.deployment.workload.name": spec?.context?.workloadName ?? "",
    "keptn.deployment.workload.version": spec?.context?.workloadVersion ?? "",
    ...(withName && { "keptn.deployment.task.name": metadata.name }),
    "keptn.deployment.task.type": spec?.checkType ?? "",
  };
}

/** For a task whose result has just been stored. */
export function finishMeasurements(task: KeptnTask, withName: boolean): Measurement[] {
  const { status = "", startTime, endTime } = task.status ?? {};
  const attributes = { ...taskAttributes(task, withName), "keptn.deployment.task.status": status };
  const seconds = ((parseTime(endTime) ?? 0) - (parseTime(startTime) ?? 0)) / SECOND;
  return [measurement(count, 1, attributes), measurement(duration, seconds, attributes)];
}

export function activeGauge(task: KeptnTask, withName: boolean): Measurement {
  return measurement(active, isFinished(task) ? 0 : 1, taskAttributes(task, withName));
}
