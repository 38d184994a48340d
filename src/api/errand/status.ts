import { z } from "zod";
import type { Readiness } from "../../model/definition.js";
import type { AttemptNotes, StepState } from "../../model/run.js";
import type { Versioned } from "../../model/stored/codec.js";
import type { StoredMemory } from "../../model/stored/memory.js";
import type { StoredRun } from "../../model/stored/run.js";
import { dateTime, open, outbox } from "../crd.js";
import type { ErrandWork } from "./frozen-work.js";

export type ErrandStatus = z.output<typeof errandStatus>;
export type RunStatus = z.output<typeof runStatus>;
export type Condition = z.output<typeof condition>;

const phase = z.enum(["Queued", "Pending", "Running", "Succeeded", "Failed", "Canceled", "Skipped"]);
const causeType = z.enum(["Manual", "Once", "Change", "Schedule", "After", "Rollout", "Step"]);
export const observedGeneration = z
  .int()
  .default(-1)
  .describe("The generation that this status describes; -1 at first.");
const MEMORY = "The operator's own bookkeeping. Do not edit it or depend on its layout.";

export const condition = z.object({
  type: z.string(),
  status: z.enum(["True", "False"]),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int(),
  lastTransitionTime: dateTime,
});

export const errandStatus = z.object({
  observedGeneration,
  conditions: z
    .array(condition)
    .optional()
    .describe(
      "Ready, Reconciling and Stalled; with overdueAfter, also Overdue; while they hold, also Warning and OutputDeleted.",
    ),
  lastRun: z
    .object({
      name: z.string(),
      phase,
      reason: z.string().optional(),
      cause: causeType,
      startTime: dateTime.optional(),
      finishTime: dateTime.optional(),
    })
    .optional()
    .describe("The newest run that left the queue and was not skipped. It stays here after it is pruned."),
  lastSuccessTime: dateTime
    .optional()
    .describe("When a run last succeeded. With triggers, only one that counts for alarms."),
  lastScheduleTime: dateTime.optional().describe("The newest slot that a run was made for."),
  nextScheduleTime: dateTime.optional().describe("The next slot."),
  active: z.int().optional().describe("Runs that have left the queue and not finished."),
  queued: z.int().optional().describe("Runs that wait."),
  publicKey: z.string().optional().describe("What clients seal secret parameters to."),
  missed: z.int().optional().describe("Slots that got no run, or whose run gave way to another, in all."),
  outbox,
  memory: open<
    Versioned<
      StoredMemory & {
        readonly readinessAbout?: Readiness["about"];
        readonly failing?: true;
        readonly announced?: number;
      }
    >
  >()
    .optional()
    .describe(MEMORY),
});

const resumed = z.boolean().optional().describe("It succeeded in the run that this one resumes.");

const attempt = z.object({
  name: z.string().describe("Its pod, Job or child run. A restart has none."),
  uid: z.string().optional(),
  index: z.int().describe("From 0."),
  number: z.int().describe("From 1, for each index."),
  result: z
    .enum(["Succeeded", "Failed", "Lost", "Stopped"])
    .optional()
    .describe("Lost: someone else deleted, evicted or killed it. Stopped: the operator ended it."),
  reason: z.string().optional(),
  message: z.string().optional().describe("Kept for the newest 20 attempts that have one."),
  exitCode: z.int().optional(),
  outOfMemory: z.array(z.string()).optional().describe("With retry.outOfMemory, the containers that ran out of it."),
  logTail: z.string().optional().describe("With history.logTail, for the newest 8 that did not succeed."),
  createTime: dateTime,
  startTime: dateTime.optional(),
  finishTime: dateTime.optional(),
  resumed,
});

const approvedInput = z.object({
  kind: z.enum(["Secret", "ConfigMap"]),
  name: z.string(),
  keys: z.array(z.string()).optional().describe("Those that are read, unless all are."),
  digest: z.string().describe("A keyed hash of their content."),
  resourceVersion: z.string().optional().describe("The version that has this content. Absent if it does not exist."),
  writers: z.array(z.string()).describe("The errands that write it."),
});

const approval = z.object({
  count: z.int().describe("How many it needs."),
  approvedBy: z.array(z.string()).optional().describe("Those whose approval counts."),
  digest: z.string().optional().describe("Names what would run. An approval of another digest does not count."),
  generation: z.int().optional().describe("The generation of the Errand that the digest is of."),
  inputs: z.array(approvedInput).optional().describe("The ConfigMaps and Secrets that the digest covers."),
  redone: z.array(z.string()).optional().describe("The steps that a resume would run again, although they succeeded."),
  calls: z
    .record(z.string(), z.object({ digest: z.string(), generation: z.int() }))
    .optional()
    .describe("The Errands that would be called, whose work the digest covers."),
  expireTime: dateTime.describe("It is skipped unless it has started by then."),
  seen: z.int().describe("How many of spec.approvals have been judged."),
});

const step = z.object({
  name: z.string(),
  phase: phase.describe("Queued until all that it needs have ended."),
  reason: z.string().optional(),
  message: z.string().optional(),
  failureAllowed: z.boolean().optional().describe("It has failed, and by allowFailure counts as a success."),
  indexes: z.int().optional().describe("How many keys keysFrom gave it."),
  startTime: dateTime.optional(),
  finishTime: dateTime.optional(),
  resumed,
  approval: approval
    .extend({ grantTime: dateTime.optional() })
    .optional()
    .describe("As status.approval. The wait ends at grantTime."),
  attempts: z.array(attempt).optional().describe("As status.attempts."),
});

/** What the engine must know of a step, or of a run without steps, beyond its public fields. */
export interface ProgressMemory extends Pick<StepState, "ending" | "gathered" | "partial" | "unapproved"> {
  /** By index, of the attempt that has no verdict yet. */
  readonly notes?: Readonly<Record<string, AttemptNotes>>;
}

const storedOutput = z.object({
  kind: z.enum(["Secret", "ConfigMap"]),
  name: z.string(),
  keys: z.array(z.string()).describe("The first 100, in order."),
});

export const runStatus = z.object({
  observedGeneration,
  phase: phase.optional().describe("Succeeded, Failed, Canceled and Skipped are final."),
  reason: z.string().optional().describe("What it waits for, or how it ended, in one word."),
  message: z.string().optional().describe("The same in a sentence."),
  cause: z.object({ type: causeType, message: z.string() }).optional().describe("What started it."),
  scheduledTime: dateTime.optional().describe("The slot that it runs for."),
  startTime: dateTime.optional().describe("When it left the queue."),
  finishTime: dateTime.optional().describe("When it reached its final phase."),
  attempts: z.array(attempt).optional().describe("Each pod or Job, in the order in which they were made."),
  steps: z.array(step).optional().describe("Each step, after those that it needs. They hold the attempts."),
  parameters: z
    .record(z.string(), z.string())
    .optional()
    .describe("Each declared parameter with the value that the work gets. Never a secret one."),
  requesters: z
    .array(z.string())
    .optional()
    .describe('Who asked for it, or for a run that led to it. "" is a request without a name.'),
  results: z.record(z.string(), z.string()).optional().describe("The results of the work that has succeeded."),
  approval: approval.optional().describe("For an Errand with approval."),
  outputs: z.array(storedOutput).optional().describe("The Secrets and ConfigMaps that it wrote. Never their values."),
  conditions: z
    .array(condition)
    .optional()
    .describe("Finished and Ready; after a failure, also Stalled; past warnAfter, also Slow."),
  outbox,
  work: open<ErrandWork>().optional().describe("What it runs, frozen when it left the queue."),
  memory: open<
    Versioned<Pick<StoredRun, "arrival" | "claim" | "startedOn" | "thawedAt" | "slow"> & ProgressMemory> & {
      readonly startTicket?: number;
      readonly finishTicket?: number;
      readonly gates?: readonly string[];
      readonly steps?: Readonly<Record<string, ProgressMemory>>;
    }
  >()
    .optional()
    .describe(MEMORY),
});
