import { buildCrd, type Crd, type PrinterColumn } from "../crd.js";
import { definitions, tasks } from "./resources.js";
import { VERSIONS } from "./spec.js";

const columns: readonly PrinterColumn[] = [
  { name: "AppName", type: "string", jsonPath: ".spec.context.appName" },
  { name: "AppVersion", type: "string", jsonPath: ".spec.context.appVersion" },
  { name: "WorkloadName", type: "string", jsonPath: ".spec.context.workloadName" },
  { name: "WorkloadVersion", type: "string", jsonPath: ".spec.context.workloadVersion" },
  { name: "Job Name", type: "string", jsonPath: ".status.jobName" },
  { name: "Status", type: "string", jsonPath: ".status.status" },
  { name: "Reason", type: "string", jsonPath: ".status.reason", priority: 1 },
  { name: "Message", type: "string", jsonPath: ".status.message", priority: 1 },
];

export function keptnCrds(): Crd[] {
  const ofTasks = VERSIONS.map(({ name, task }) => ({ name, schema: task, columns }));
  const ofDefinitions = VERSIONS.map(({ name, definition }) => ({ name, schema: definition }));
  return [buildCrd(tasks, ofTasks), buildCrd(definitions, ofDefinitions)];
}
