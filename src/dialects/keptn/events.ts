/** Events in Keptn's form: a phase and a status make up the reason. */

import { GROUP, type KeptnTask, type TaskWork } from "../../api/keptn/resources.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Event } from "../../model/event.js";
import type { Announcement } from "../../model/outbox.js";
import { relayed } from "../../model/reasons.js";
import type { Run } from "../../model/run.js";
import { attemptsOf } from "../../model/run.js";
import { DEFINITION_NOT_FOUND, SCRIPT_NOT_FOUND } from "./definition/lookup.js";
import { justFinished, resultOf } from "./run/status.js";

interface KeptnEvent {
  readonly type: Event["type"];
  readonly phase: "Create Task" | "Reconcile Task";
  readonly status: "NotFound" | "Failed" | "SettingIgnored" | "Started" | "Finished";
  readonly detail: string;
}

export function keptnEvents(before: Run<TaskWork>, after: Run<TaskWork>): KeptnEvent[] {
  const events: KeptnEvent[] = [];
  const create = (status: KeptnEvent["status"], detail: string): void => {
    events.push({ type: "Warning", phase: "Create Task", status, detail });
  };
  const { why, work, start } = after.state;
  const [attempt] = attemptsOf(after.state);
  const [earlier] = attemptsOf(before.state);
  const result = resultOf(after.state);

  const isMissing = why?.reason === DEFINITION_NOT_FOUND || why?.reason === SCRIPT_NOT_FOUND;
  if (isMissing && why.message !== before.state.why?.message) create("NotFound", why.message);
  if (start && !before.state.start && work?.ignored) create("SettingIgnored", work.ignored.join("; "));
  const refusal = attempt?.uid === undefined && !result ? attempt?.why : undefined;
  if (refusal && refusal.reason !== earlier?.why?.reason) create("Failed", refusal.message);
  if (attempt?.uid !== undefined && earlier?.uid === undefined) {
    events.push({ type: "Normal", phase: "Reconcile Task", status: "Started", detail: `created Job ${attempt.name}` });
  }
  if (!result || !justFinished(before, after)) return events;
  if (result.succeeded) {
    return [...events, { type: "Normal", phase: "Reconcile Task", status: "Finished", detail: "the task succeeded" }];
  }
  const phase = attempt?.uid === undefined ? "Create Task" : "Reconcile Task";
  return [...events, { type: "Warning", phase, status: "Failed", detail: result.why?.message || "the task failed" }];
}

function eventMessage({ metadata }: KubeObject, { phase, detail }: KeptnEvent): string {
  return `${phase}: ${detail} / Namespace: ${metadata.namespace}, Name: ${metadata.name}`;
}

export function eventOf(about: KubeObject, event: KeptnEvent, component: string): Event {
  const { namespace, name, annotations } = about.metadata;
  const phase = event.phase.replace(" ", "");
  return {
    type: event.type,
    reason: relayed(`${phase}${event.status}`),
    message: eventMessage(about, event),
    component,
    annotations: { namespace, name, phase, traceparent: annotations?.traceparent ?? "" },
  };
}

export function cloudEvent(task: KeptnTask, event: KeptnEvent, channel: string): Announcement {
  const { name, namespace } = task.metadata;
  const message = eventMessage(task, event);
  const resource = { group: GROUP, kind: task.kind, version: "v1", name, namespace };
  const data = { message, type: event.type, version: "", resource };
  return { channel, type: `${event.phase}.${event.status}`, source: "keptn.sh", data, text: message };
}

export function taskEvent(task: KeptnTask, event: KeptnEvent): Event {
  const common = eventOf(task, event, "keptntask-controller");
  const { appName = "", appVersion = "", workloadName = "", workloadVersion = "" } = task.spec?.context ?? {};
  const names = { taskName: task.metadata.name, taskDefinitionName: task.spec?.taskDefinition ?? "" };
  return {
    ...common,
    annotations: { ...common.annotations, appName, appVersion, workloadName, workloadVersion, ...names },
  };
}
