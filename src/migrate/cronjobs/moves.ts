/**
 * What is left to do to hand a schedule over or back. One side stops, its newest slot is stored, and only then does the
 * other start. So after any of these moves, at most one side runs slots, and it knows where the other left off. A CronJob
 * is stopped only once an operator has been seen to serve its Errand.
 */
import { type Errand, RUN_LABEL } from "../../api/errand/resources.js";
import { jobSettled } from "../../engine/observe/job.js";
import { editsSinceTakeover } from "../../errand/definition/taken-over.js";
import type { Job } from "../../kube/objects.js";
import { formatSeconds, formatTime, type Instant, parseTime, SECOND } from "../../model/time.js";
import {
  type CronJobPair,
  handedBack,
  isAccepted,
  isObserved,
  isOurs,
  isStandby,
  type Mark,
  mayHaveSlot,
  newestSlot,
  recordedSlot,
  takenOver,
} from "./state.js";

/** The CronJob controller acts on its cache, so it can still make a Job for this long after the suspension. */
const IN_FLIGHT_MS = 10 * SECOND;
/** A slot this soon after the mark's time may have come before the write, by the controller's clock. */
const SKEW_MS = 3 * SECOND;

export type Move =
  | { readonly kind: "suspendCronJob" | "forgetErrand" | "confirm" | "suspendErrand"; readonly mark: Mark }
  | {
      readonly kind:
        | "createErrand"
        | "updateErrand"
        | "awaitAcceptance"
        | "awaitJob"
        | "awaitOperator"
        | "awaitDeletion"
        | "deleteErrand";
    }
  | { readonly kind: "recordSlot"; readonly slot: Instant }
  | { readonly kind: "countJob"; readonly job: Job }
  | { readonly kind: "startErrand"; readonly slotsAfter: Instant; readonly suspended: boolean }
  | { readonly kind: "resumeCronJob"; readonly suspended: boolean };

export function movesOver(pair: CronJobPair, now: Instant): Move[] {
  const { cronJob, errand } = pair;
  const stored = takenOver(pair);
  const isSuspended = cronJob.spec.suspend === true;
  const isStopped = stored !== undefined && isSuspended;
  const mark = isStopped ? stored : { at: formatTime(now), suspended: isSuspended, created: stored?.created };
  const stop: Move[] = isStopped ? [] : [{ kind: "suspendCronJob", mark }];
  const count = pair.jobs
    .filter((job) => !jobSettled(job) && job.metadata.labels?.[RUN_LABEL] === undefined)
    .map((job): Move => ({ kind: "countJob", job }));
  const confirm: Move = { kind: "confirm", mark: { ...mark, created: true } };
  const back = handedBack(pair);
  const present = errand?.metadata.deletionTimestamp || back ? undefined : errand;
  if (present && !isStandby(present)) {
    const update: Move[] = editsSinceTakeover(cronJob, present).cronJob ? [{ kind: "updateErrand" }] : [];
    return [...stop, ...count, ...update, ...(mark.created ? [] : [confirm])];
  }

  const suspended = mark.created && back ? back.suspended : mark.suspended;
  const slot = handoverSlot(pair, now);
  const start: Move[] = [...count, { kind: "startErrand", slotsAfter: slot, suspended }, confirm];
  const handOver = [...stop, ...awaitJob(pair, mark, now)];
  if (present) {
    const acceptance: Move[] = isAccepted(present) ? [] : [{ kind: "awaitAcceptance" }];
    return [...acceptance, ...handOver, ...record(pair, slot), ...start];
  }

  // An Errand that was handed back is made anew, because one that is resumed runs no past slot.
  const hasRun = errand !== undefined || mark.created === true;
  return [
    ...stopErrand(pair, now),
    ...(hasRun ? record(pair, slot) : []),
    ...(mark.created ? [{ kind: "forgetErrand", mark: { at: mark.at, suspended } } as const] : []),
    ...(errand ? [deletion(errand)] : []),
    { kind: "createErrand" },
    { kind: "awaitAcceptance" },
    ...handOver,
    ...(hasRun ? [] : record(pair, slot)),
    ...start,
  ];
}

export function movesBack(given: CronJobPair, now: Instant): Move[] {
  // An Errand that merely has the same name is left alone.
  const pair = given.errand && !isOurs(given.errand) ? { ...given, errand: undefined, runs: [] } : given;
  if (pair.errand && isStandby(pair.errand))
    return [deletion(pair.errand), ...movesBack({ ...pair, errand: undefined, runs: [] }, now)];
  const mark = takenOver(pair);
  if (!mark && !pair.errand) return [];
  const stop = stopErrand(pair, now);
  if (!mark && stop.length === 0) return record(pair, newestSlot(pair));
  const back = stop.find((move) => "mark" in move)?.mark ?? handedBack(pair);
  // Someone may have suspended or resumed the Errand since, and the CronJob carries on as the Errand was.
  const suspended = mark?.created && back ? back.suspended : mark?.suspended;
  return [
    ...stop,
    ...record(pair, handoverSlot(pair, now)),
    ...(suspended === undefined ? [] : [{ kind: "resumeCronJob", suspended } as const]),
  ];
}

/** Someone has deleted the Errand, and with it the record of the slots that it ran. */
export function hasLostErrand(pair: CronJobPair): boolean {
  return takenOver(pair)?.created === true && !pair.errand;
}

function deletion({ metadata }: Errand): Move {
  return { kind: metadata.deletionTimestamp ? "awaitDeletion" : "deleteErrand" };
}

function handoverSlot(pair: CronJobPair, now: Instant): Instant {
  const newest = newestSlot(pair);
  return hasLostErrand(pair) && mayHaveSlot(pair.cronJob, newest, now) ? Date.parse(formatSeconds(now)) : newest;
}

function record(pair: CronJobPair, slot: Instant): Move[] {
  return slot > recordedSlot(pair) ? [{ kind: "recordSlot", slot }] : [];
}

function awaitJob(pair: CronJobPair, mark: Mark, now: Instant): Move[] {
  const at = parseTime(mark.at) ?? now;
  const isPossible =
    !mark.suspended && now < at + IN_FLIGHT_MS && mayHaveSlot(pair.cronJob, newestSlot(pair), at + SKEW_MS);
  return isPossible ? [{ kind: "awaitJob" }] : [];
}

function stopErrand(pair: CronJobPair, now: Instant): Move[] {
  if (!pair.errand) return [];
  const { suspend, suspendUntil } = pair.errand.spec.triggers;
  if (suspend && handedBack(pair)) return isObserved(pair.errand) ? [] : [{ kind: "awaitOperator" }];
  const mark = { at: formatTime(now), suspended: suspend || (parseTime(suspendUntil) ?? 0) > now };
  return [{ kind: "suspendErrand", mark }, { kind: "awaitOperator" }];
}
