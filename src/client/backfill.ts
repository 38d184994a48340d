/** Which past slots of a schedule a backfill makes up. */
import { SLOTS_AFTER_ANNOTATION } from "../api/errand/resources.js";
import { zoneNamed } from "../calendar/zone.js";
import { mayBeCaughtUp } from "../engine/triggers/schedule.js";
import { hasSucceeded, slotOf, slotRecordOf } from "../engine/triggers/slot-record.js";
import type { Run } from "../model/run.js";
import { DAY, formatTime, type Instant } from "../model/time.js";
import type { Facts } from "./definitions.js";
import { UserError } from "./errors.js";
import type { Skips } from "./slots.js";

export const MAX_BACKFILL = 1000;

export interface BackfillSlot {
  readonly time: string;
  /** `Unknown`: it is older than the record of the slots that have succeeded. */
  readonly state: "Missing" | "Unknown" | "Succeeded" | "Unfinished" | "Excepted";
  /** It gets a run. */
  readonly wanted: boolean;
}

/** A day is a whole one, in the schedule's zone. */
type Bound = Instant | { readonly day: string };

export interface BackfillRange {
  /** Both are included. */
  readonly from: Bound;
  readonly to?: Bound;
  /** Every slot gets a run, even one that has succeeded. */
  readonly again?: boolean;
  /** What to do with the `Unknown` slots. */
  readonly unknown?: "run" | "skip";
}

/** Oldest first. */
export function planBackfill(facts: Facts, skips: Skips, range: BackfillRange): BackfillSlot[] {
  const { definition, description, memory, runs, object, now } = facts;
  const { again = false, unknown = "run" } = range;
  const [from, to] = periodOf(range, description.schedule?.timeZone ?? "UTC", now);
  const { name } = object.metadata;
  const calendar = definition.schedule?.calendar;
  if (!calendar)
    throw new UserError(definition.problem?.message ?? `${name} has no schedule, and so no slots to make up`);
  if (from > now) throw new UserError("--from is in the future. A backfill makes up past slots");
  if (from > to) throw new UserError("--from is later than --to. Swap them");
  const until = Math.min(to, now);
  const total = calendar.count(from - 1, until);
  if (total > MAX_BACKFILL)
    throw new UserError(`${name} has ${total} slots then; a backfill takes at most ${MAX_BACKFILL}. Split the period`);

  const record = slotRecordOf(memory, definition);
  const unfinished = new Set(runs.flatMap((run) => (run.state.finish ? [] : (slotAimedAt(run, runs) ?? []))));
  const stateOf = (slot: Instant): BackfillSlot["state"] => {
    if (hasSucceeded(record, slot)) return "Succeeded";
    if (unfinished.has(slot) || mayBeCaughtUp(slot, definition, memory, now)) return "Unfinished";
    if (skips.whySkipped(slot)?.reason === "Excepted") return "Excepted";
    return slot < (record?.since ?? now) ? "Unknown" : "Missing";
  };
  const slots: BackfillSlot[] = [];
  for (let slot = calendar.next(from - 1); slot !== undefined && slot <= until; slot = calendar.next(slot)) {
    const state = stateOf(slot);
    slots.push({
      time: formatTime(slot),
      state,
      wanted: again || state === "Missing" || (state === "Unknown" && unknown === "run"),
    });
  }
  return slots;
}

/**
 * The slots of which only the user can say whether to run them: the record does not reach back to them, but the errand
 * has had successes, or a CronJob had the schedule before it.
 */
export function undecided(
  slots: readonly BackfillSlot[],
  { definition, memory, object }: Pick<Facts, "definition" | "memory" | "object">,
): BackfillSlot[] {
  const isTakenOver = object.metadata.annotations?.[SLOTS_AFTER_ANNOTATION] !== undefined;
  const mayHaveRun = (slot: Instant): boolean =>
    slot < definition.createdAt ? isTakenOver : memory.lastSuccessAt !== undefined;
  return slots.filter(({ time, state }) => state === "Unknown" && mayHaveRun(Date.parse(time)));
}

/** A queued resume has no slot of its own yet, so that of the run that it resumes is taken. That run is not pruned meanwhile. */
function slotAimedAt({ trigger, resumes }: Run, runs: readonly Run[]): Instant | undefined {
  const earlier = resumes === undefined ? undefined : runs.find(({ name }) => name === resumes);
  return (earlier && slotOf(earlier)) ?? trigger.slot ?? trigger.repeats;
}

export function periodOf({ from, to }: BackfillRange, timeZone: string, now: Instant): [from: Instant, to: Instant] {
  return [
    typeof from === "object" ? firstInstantFrom(Date.parse(from.day), timeZone) : from,
    typeof to === "object" ? firstInstantFrom(Date.parse(to.day) + DAY, timeZone) - 1 : (to ?? now),
  ];
}

/** When the zone's clock first shows `wall` or later. Some zones skip midnight, and some repeat it. */
function firstInstantFrom(wall: number, timeZone: string): Instant {
  const zone = zoneNamed(timeZone);
  if (!zone) return wall;
  for (let at = wall - DAY; ; at = zone(at).end) {
    const { end, offset } = zone(at);
    if (wall - offset < end) return Math.max(at, wall - offset);
  }
}
