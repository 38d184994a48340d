import { z } from "zod";
import { age, buildCrd, type Crd, type PrinterColumn, type Rule, withRules } from "../crd.js";
import { jobEdits, jobSpec, killEdits } from "./job.js";
import { jobConfigSpec } from "./job-config.js";
import { MAX_CONFIG_NAME, MAX_JOB_NAME } from "./limits.js";
import { jobConfigs, jobs, VERSION } from "./resources.js";
import { jobConfigStatus, jobStatus } from "./status.js";

function nameWithin(length: number): Rule<unknown> {
  return { rule: `size(self.metadata.name) <= ${length}`, message: `the name must be at most ${length} characters` };
}

export const jobSchema = withRules(
  z.object({ spec: jobSpec, status: jobStatus.optional() }).describe("One run of a task, with its retries."),
  nameWithin(MAX_JOB_NAME),
  jobEdits,
  killEdits,
);

export const jobConfigSchema = withRules(
  z
    .object({ spec: jobConfigSpec, status: jobConfigStatus.optional() })
    .describe("A template for Jobs, with options, a concurrency policy and a schedule."),
  nameWithin(MAX_CONFIG_NAME),
);

const jobColumns: readonly PrinterColumn[] = [
  age,
  { name: "Phase", type: "string", jsonPath: ".status.phase" },
  { name: "Created Tasks", type: "string", jsonPath: ".status.createdTasks" },
  { name: "Running Tasks", type: "string", jsonPath: ".status.runningTasks" },
  { name: "Run Time", type: "date", jsonPath: ".status.condition.running.latestRunningTimestamp" },
  { name: "Finish Time", type: "date", jsonPath: ".status.condition.finished.finishTime" },
];

const jobConfigColumns: readonly PrinterColumn[] = [
  age,
  { name: "State", type: "string", jsonPath: ".status.state" },
  { name: "Active", type: "string", jsonPath: ".status.active" },
  { name: "Queued", type: "string", jsonPath: ".status.queued" },
  { name: "Last Executed", type: "date", jsonPath: ".status.lastExecuted" },
  { name: "Last Scheduled", type: "date", jsonPath: ".status.lastScheduled" },
  { name: "Cron Schedule", type: "string", jsonPath: ".spec.schedule.cron.expression" },
  { name: "Timezone", type: "string", jsonPath: ".spec.schedule.cron.timezone" },
];

export function furikoCrds(): Crd[] {
  const shortNames = (singular: string): object => ({ shortNames: [`furiko${singular}`, `furiko${singular}s`] });
  return [
    buildCrd(jobs, [{ name: VERSION, schema: jobSchema, columns: jobColumns }], shortNames("job")),
    buildCrd(
      jobConfigs,
      [{ name: VERSION, schema: jobConfigSchema, columns: jobConfigColumns }],
      shortNames("jobconfig"),
    ),
  ];
}
