/**
 * A run's JSON. The types of the clients and of the library, and the OpenAPI document, all come from here. A field may be
 * added, but none is renamed, removed or given another meaning. Import only its types where zod must not be loaded.
 */
import { z } from "zod";
import { PHASES } from "./words.js";

export const text = z.string();
export const time = z.iso.datetime({ offset: true });
export const values = z.record(text, text).readonly();
export const listOf = <T extends z.ZodType>(item: T): z.ZodReadonly<z.ZodArray<T>> => z.array(item).readonly();
export const named = { dialect: text, kind: text, namespace: text, name: text };

const phase = z.enum(PHASES);
const flag = z.literal(true).optional();
const resumed = flag.describe("It succeeded in the run that this one resumes.");
const progress = {
  reason: text.optional(),
  message: text.optional(),
  startTime: time.optional(),
  finishTime: time.optional(),
};

const approval = z.object({
  count: z.int(),
  expireTime: time,
  digest: text.optional().describe("Names what would run, once known."),
});

export const runSummary = z.object({
  ...named,
  uid: text.optional().describe("From the archive, where runs can share a name. It may stand for the name in a read."),
  definition: text.optional().describe("The name of its errand, which may be gone."),
  phase,
  ...progress,
  cause: z.object({
    type: z.enum(["Manual", "Once", "Change", "Schedule", "After", "Rollout", "Step"]),
    message: text,
  }),
  parent: z.object({ run: text, step: text }).optional().describe("The run whose errand step made it."),
  requestedBy: text.optional(),
  approvedBy: listOf(text).optional().describe("Those whose approval counts."),
  rejectedBy: text.optional(),
  canceledBy: text.optional(),
  approval: approval
    .extend({ step: text.optional() })
    .optional()
    .describe("Set if it needs approval. While a step waits for one, this and approvedBy are that step's."),
  key: text.optional(),
  backfill: flag,
  slow: flag.describe("It has taken longer than warnAfter."),
  resumes: text.optional().describe("The run that it carries on from."),
  redone: listOf(text).optional().describe("The steps that had succeeded in that run, and that it runs again."),
  createTime: time,
  scheduledTime: time.optional(),
  startAfter: time.optional(),
});

const step = z.object({
  name: text,
  needs: listOf(text),
  when: z.enum(["Success", "NoFailure", "Failure", "Always"]),
  undoes: listOf(text).optional(),
  failureAllowed: flag.describe("It has failed, and counts as a success."),
  errand: text.optional().describe("The errand that it calls."),
  approval: approval
    .extend({ approvedBy: listOf(text) })
    .optional()
    .describe("Set once it has asked for approval."),
  phase,
  ...progress,
  indexes: z.int().optional().describe("Absent until it is known."),
  resumed,
});

const attempt = z.object({
  name: text.describe("Of its pod, Job or child."),
  step: text.optional(),
  index: z.int(),
  key: text.optional().describe("Its index's key, or its values of the matrix."),
  number: z.int(),
  resumed,
  phase: z.enum(["Pending", "Running", "Succeeded", "Failed", "Lost", "Stopped"]),
  ...progress,
  exitCode: z.int().optional(),
  restarts: text.optional().describe("It has no pod, but restarts this workload, such as `Deployment api`."),
  run: text.optional().describe("It has no pod, but is this child run."),
  logTail: text
    .optional()
    .describe("The end of its log, with history.logTail. Through the server it needs the verb logs."),
  createTime: time,
});

export const runDetail = runSummary
  .extend({
    parameters: values,
    indexes: z.int().optional().describe("How many it is split into. Absent until it starts, and with steps."),
    steps: listOf(step).optional().describe("Each comes after those that it needs. Absent until it starts."),
    results: values.optional(),
    attempts: listOf(attempt).describe("Of all its steps."),
    outputs: listOf(z.object({ kind: z.enum(["Secret", "ConfigMap"]), name: text, keys: listOf(text) })),
  })
  .describe("A run at one moment, as `errand get -o json` prints it. It has finished once it has a finishTime.");

export type RunSummary = Readonly<z.output<typeof runSummary>>;
export type StepSummary = Readonly<z.output<typeof step>>;
export type AttemptSummary = Readonly<z.output<typeof attempt>>;
export type RunDetail = Readonly<z.output<typeof runDetail>>;
