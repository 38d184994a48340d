/** Where a schedule stands between a CronJob and its Errand. All of it is stored, so any later command can go on. */

import { z } from "zod";
import {
  type Errand,
  type ErrandRun,
  SLOTS_AFTER_ANNOTATION,
  TAKEN_OVER_ANNOTATION,
} from "../../api/errand/resources.js";
import { calendarOf } from "../../errand/definition/calendar.js";
import { isTakeoverOriginal } from "../../errand/definition/slots-after.js";
import { triggerOf } from "../../errand/run/trigger.js";
import type { CronJob, Job, KubeObject } from "../../kube/objects.js";
import { parseDuration } from "../../model/duration.js";
import { type Instant, latest, parseTime } from "../../model/time.js";
import { EVERY, readCronJobSchedule } from "../convert/batch/cronjob-schedule.js";
import { titleOf } from "../takeover/resources.js";

/** On an Errand that a takeover made: the CronJob. */
export const TAKEN_FROM_ANNOTATION = "errand.dev/taken-from";
/** On such an Errand, from the first write of an undo on. */
export const HANDED_BACK_ANNOTATION = "errand.dev/handed-back";
const SLOT_ANNOTATION = "batch.kubernetes.io/cronjob-scheduled-timestamp";

/** A CronJob with its Jobs, and the Errand of its name with its runs. */
export interface CronJobPair {
  readonly cronJob: CronJob;
  readonly jobs: readonly Job[];
  readonly errand?: Errand;
  readonly runs: readonly ErrandRun[];
}

const markSchema = z.object({
  at: z.iso.datetime(),
  /** As it was before the write that set this mark. */
  suspended: z.boolean(),
  /** On a CronJob: its Errand has existed, and may have run slots. */
  created: z.boolean().optional(),
});

export type Mark = z.output<typeof markSchema>;

export function takenOver({ cronJob }: CronJobPair): Mark | undefined {
  return markOn(cronJob, TAKEN_OVER_ANNOTATION);
}

export function handedBack({ errand }: CronJobPair): Mark | undefined {
  return errand && markOn(errand, HANDED_BACK_ANNOTATION);
}

function markOn(object: KubeObject, key: string): Mark | undefined {
  const text = object.metadata.annotations?.[key];
  if (text === undefined) return undefined;
  try {
    return markSchema.parse(JSON.parse(text));
  } catch {
    throw new Error(`the annotation ${key} of ${titleOf(object)} was edited. Restore or remove it`);
  }
}

export function isOurs(errand: Errand): boolean {
  return errand.metadata.annotations?.[TAKEN_FROM_ANNOTATION] !== undefined;
}

/** It was made suspended, to show that an operator serves it, and has not been given the schedule yet. */
export function isStandby(errand: Errand): boolean {
  const { generation, annotations = {} } = errand.metadata;
  const isMarked = [SLOTS_AFTER_ANNOTATION, HANDED_BACK_ANNOTATION].some((key) => key in annotations);
  return isOurs(errand) && generation === 1 && errand.spec.triggers.suspend && !isMarked;
}

export function isObserved({ metadata, status }: Errand): boolean {
  return status?.observedGeneration === metadata.generation;
}

/** Why the operator says that it cannot run. */
export function whyStalled({ status }: Errand): string | undefined {
  return status?.conditions?.find(({ type, status }) => type === "Stalled" && status === "True")?.message;
}

export function isAccepted(errand: Errand): boolean {
  return isObserved(errand) && whyStalled(errand) === undefined;
}

/** The CronJob controller goes on from here. */
export function recordedSlot({ cronJob: { status, metadata } }: CronJobPair): Instant {
  return parseTime(status?.lastScheduleTime ?? metadata.creationTimestamp) ?? 0;
}

/** Of either side. Each makes its Job or run before it writes its status, so both are looked at. */
export function newestSlot(pair: CronJobPair): Instant {
  const slots = [
    recordedSlot(pair),
    ...pair.jobs.map(({ metadata }) => parseTime(metadata.annotations?.[SLOT_ANNOTATION])),
    parseTime(pair.errand?.status?.lastScheduleTime),
    ...pair.runs.map((run) => triggerOf(run).slot),
    pair.errand && madeAgainAt(pair.errand),
  ];
  return latest(slots) ?? 0;
}

/** A copy has no record of the slots that its original ran, so all before it count as run. */
function madeAgainAt(errand: Errand): Instant | undefined {
  const { metadata } = errand;
  return isStandby(errand) || isTakeoverOriginal(metadata) ? undefined : parseTime(metadata.creationTimestamp);
}

/** Whether the CronJob has a slot in `(after, until]`. Where that cannot be told, it may have. */
export function mayHaveSlot({ spec }: CronJob, after: Instant, until: Instant): boolean {
  const read = readCronJobSchedule(spec.schedule);
  if (read.kind === "invalid") return true;
  const { cron, timeZone = spec.timeZone ?? "UTC" } = read.value;
  if (cron === undefined) return false;
  if (cron.startsWith(EVERY)) return after + (parseDuration(cron.slice(EVERY.length)) ?? 0) <= until;
  const calendar = calendarOf({ cron: [cron], timeZone }, "");
  return calendar.kind === "invalid" || calendar.value.count(after, until) > 0;
}
