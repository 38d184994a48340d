import { z } from "zod";
import { buildCrd, type Crd, open, type PrinterColumn } from "../crd.js";
import { quarksJobs, STRATEGIES } from "./resources.js";

// No defaults and no rules: whatever quarks-job's CRD accepted must be stored unchanged.
const output = z.object({
  outputMap: open().describe(
    "Container name, then file name under /mnt/quarks/, then name, versioned, persistencemethod, secretLabels and secretAnnotations.",
  ),
  outputType: z.string().optional().describe("Ignored. Output is always JSON."),
  secretLabels: open().optional().describe("Labels for every output Secret."),
  writeOnFailure: z.boolean().optional().describe("Also store the files of a container that failed."),
});

const spec = z.object({
  trigger: z
    .object({
      strategy: z.enum(STRATEGIES).describe("now runs and becomes manual. once runs one time and becomes done."),
    })
    .optional()
    .describe("When to run. Without it nothing runs."),
  template: open().optional().describe("A Job template. Only its spec is read."),
  updateOnConfigChange: z
    .boolean()
    .optional()
    .describe("With once or done, run again when a Secret or ConfigMap that the pod reads changes."),
  output: output.optional().describe("Which files become Secrets."),
});

const status = z.object({
  lastReconcile: z.string().nullable().optional().describe("When the open merging window began. Null if none is open."),
  completed: z.boolean().optional().describe("Whether the run that started last has succeeded."),
  phase: z.string().optional().describe("Queued, Pending, Running, Succeeded, Failed, Canceled, Skipped or Invalid."),
  reason: z.string().optional().describe("Why it is in this phase, in one word."),
  message: z.string().optional().describe("Why it is in this phase."),
  errand: open().optional().describe("The operator's own records."),
});

export const schema = z
  .object({
    spec: spec.optional().describe("What runs, and when."),
    status: status.optional().describe("Written by the operator."),
  })
  .describe("A Job that runs when asked, once, or when its configuration changes, and whose output becomes Secrets.");

const columns: readonly PrinterColumn[] = [
  { name: "completed", type: "boolean", jsonPath: ".status.completed" },
  { name: "strategy", type: "string", jsonPath: ".spec.trigger.strategy", priority: 10 },
  { name: "updateOnConfigChange", type: "boolean", jsonPath: ".spec.updateOnConfigChange", priority: 20 },
  { name: "phase", type: "string", jsonPath: ".status.phase", priority: 30 },
  { name: "message", type: "string", jsonPath: ".status.message", priority: 30 },
];

export function quarksCrds(): Crd[] {
  return [buildCrd(quarksJobs, [{ name: "v1alpha1", schema, columns }], { shortNames: ["qjob", "qjobs"] })];
}
