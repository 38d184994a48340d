import { z } from "zod";
import type { PodTemplateSpec } from "../../kube/objects.js";
import type { StoredMemory } from "../../model/stored/memory.js";
import type { StoredRun } from "../../model/stored/run.js";
import { dateTime, open } from "../crd.js";
import type { CronSettings, Sections } from "./limits.js";

const why = { reason: z.string().optional(), message: z.string().optional() };

export const parallelIndex = z.object({
  indexNumber: z.int().optional(),
  indexKey: z.string().optional(),
  matrixValues: z.record(z.string(), z.string()).optional(),
});

const taskStatus = z.object({ state: z.string(), result: z.string().optional(), ...why });

export const task = z.object({
  name: z.string(),
  creationTimestamp: dateTime,
  runningTimestamp: dateTime.optional(),
  finishTimestamp: dateTime.optional(),
  retryIndex: z.int(),
  parallelIndex: parallelIndex.optional(),
  status: taskStatus,
  deletedStatus: taskStatus.optional().describe("The status to show once the pod is gone."),
  nodeName: z.string().optional(),
  containerStates: z
    .array(z.object({ exitCode: z.int(), signal: z.int().optional(), containerID: z.string().optional(), ...why }))
    .optional(),
});

const condition = z.object({
  queueing: z.object(why).optional(),
  waiting: z.object(why).optional(),
  running: z
    .object({
      latestTaskCreationTimestamp: dateTime,
      latestRunningTimestamp: dateTime,
      terminatingTasks: z.int().optional(),
    })
    .optional(),
  finished: z
    .object({
      latestCreationTimestamp: dateTime.optional(),
      latestRunningTimestamp: dateTime.optional(),
      finishTime: dateTime,
      result: z.string(),
      ...why,
    })
    .optional(),
});

const parallelStatus = z.object({
  complete: z.boolean(),
  successful: z.boolean().optional(),
  indexes: z.array(
    z.object({
      index: parallelIndex,
      hash: z.string(),
      createdTasks: z.int(),
      state: z.string(),
      result: z.string().optional(),
    }),
  ),
});

// The top-level fields are optional because older versions of Furiko left some out.
export const jobStatus = z.object({
  phase: z.string().optional(),
  state: z.string().optional().describe("Queued, Waiting, Running or Finished."),
  condition: condition.optional().describe("Exactly one member is set."),
  startTime: dateTime.optional(),
  createdTasks: z.int().optional(),
  runningTasks: z.int().optional(),
  tasks: z.array(task).optional().describe("One for each attempt, oldest first."),
  parallelStatus: parallelStatus.optional(),
  errand: z
    .looseObject({
      format: z.int(),
      state: open<StoredRun<PodTemplateSpec>>().optional(),
      admitted: open<PodTemplateSpec>().optional().describe("The pod template of a Job that has yet to start."),
      warnings: z.array(z.string()).optional(),
    })
    .optional()
    .describe("What Errand remembers."),
});

const jobReferences = z.array(
  z.object({
    uid: z.string(),
    name: z.string(),
    creationTimestamp: dateTime,
    phase: z.string(),
    startTime: dateTime.optional(),
  }),
);

export const jobConfigStatus = z.object({
  state: z.string().optional().describe("Executing, JobQueued, ReadyDisabled, ReadyEnabled or Ready."),
  active: z.int().optional(),
  queued: z.int().optional(),
  activeJobs: jobReferences.optional(),
  queuedJobs: jobReferences.optional(),
  lastScheduled: dateTime.optional(),
  lastExecuted: dateTime.optional(),
  errand: z
    .looseObject({
      format: z.int(),
      memory: open<StoredMemory>().optional(),
      cron: open<CronSettings>().optional().describe("The last cron configuration that could be read."),
      jobs: open<Sections["jobs"]>().optional().describe("The last jobs configuration that could be read."),
      jobConfigs: open<Sections["jobConfigs"]>()
        .optional()
        .describe("The last jobConfigs configuration that could be read."),
      waiting: open<{ since: number; generation?: number }>()
        .optional()
        .describe("Since when the schedule has lacked a cron configuration."),
      nextScheduleTime: dateTime.optional(),
      problem: z.object({ reason: z.string(), message: z.string() }).optional().describe("Why Jobs cannot run."),
      warnings: z.array(z.string()).optional(),
    })
    .optional()
    .describe("What Errand remembers, and what it finds wrong."),
});
