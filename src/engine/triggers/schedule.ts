import type { Definition, Memory, Schedule } from "../../model/definition.js";
import type { Reason } from "../../model/result.js";
import type { Trigger } from "../../model/run.js";
import type { Calendar } from "../../model/time.js";
import { formatTime, type Instant, SECOND } from "../../model/time.js";

/** A slot that a running operator is later for than this, as after a clock jump, has been missed. */
const ON_TIME_MS = 30 * SECOND;

export interface Moment {
  readonly now: Instant;
  /** Since when this operator has been serving. Earlier slots have been missed. */
  readonly upSince: Instant;
}

export interface SlotDecision {
  readonly memory: Memory;
  /** The oldest slot to run. Ask again once it is handled. */
  readonly trigger?: Trigger;
  readonly nextSlot?: Instant;
  /** The memory has just counted slots as missed or owed. If a run were made before it is stored, they could be forgotten. */
  readonly mustStore?: true;
  /** Set while the clock is behind slots that were handled, as after a jump ahead and back. */
  readonly silence?: { readonly until: Instant; readonly why: Reason };
}

/** A suspension that ends by itself only takes its slots away, so those after it are caught up as ever. */
export function scheduleInForce({ schedule, suspended, resumesAt }: Definition): Schedule | undefined {
  if (!schedule || resumesAt === undefined) return suspended ? undefined : schedule;
  const { calendar } = schedule;
  const from = (after: Instant): Instant => Math.max(after, resumesAt - 1);
  return {
    ...schedule,
    // To end it early is then an edit, after which no earlier slot runs.
    fingerprint: `${schedule.fingerprint}/${resumesAt}`,
    calendar: {
      next: (after) => calendar.next(from(after)),
      count: (after, until) => calendar.count(from(after), until),
    },
  };
}

export function decideSlots(schedule: Schedule | undefined, stored: Memory, clock: Moment): SlotDecision {
  if (!schedule) return { memory: { ...forfeitOwed(stored), schedule: undefined } };
  const [owed] = stored.owedSlots ?? [];
  if (owed !== undefined) {
    if (stored.schedule?.fingerprint !== schedule.fingerprint) return decideSlots(schedule, forfeitOwed(stored), clock);
    return { memory: stored, trigger: slotTrigger(owed, true) };
  }

  const { calendar, fingerprint } = schedule;
  const { now } = clock;
  const cursor = cursorOf(schedule, stored, now);
  const memory = { ...stored, schedule: { fingerprint, cursor } };
  const slot = calendar.next(cursor);
  if (slot === undefined || slot > now) {
    const isAhead = cursor > now + ON_TIME_MS;
    return { memory, nextSlot: slot, silence: isAhead ? silenceUntil(cursor) : undefined };
  }

  const missedUntil = Math.min(now, Math.max(clock.upSince, now - ON_TIME_MS));
  if (slot > missedUntil) return { memory, trigger: slotTrigger(slot, false), nextSlot: slot };

  // What to catch up is stored before any of it runs, so that a crash neither loses the count nor chooses again.
  const owedSlots = slotsToCatchUp(schedule, cursor, missedUntil, now);
  const missed = calendar.count(cursor, missedUntil) - owedSlots.length;
  return {
    memory: {
      ...memory,
      schedule: { fingerprint, cursor: missedUntil },
      owedSlots: owedSlots.length > 0 ? owedSlots : undefined,
      missed: missed > 0 ? (stored.missed ?? 0) + missed : stored.missed,
    },
    nextSlot: calendar.next(missedUntil),
    mustStore: true,
  };
}

/** Slots up to this time have been handled, or will never be. */
function cursorOf({ fingerprint, since }: Schedule, stored: Memory, now: Instant): Instant {
  const known = stored.schedule?.fingerprint === fingerprint ? stored.schedule.cursor : undefined;
  const afresh = Math.max(now, stored.lastBackfill ?? 0);
  return Math.max(known ?? (stored.schedule ? afresh : (since ?? afresh)), stored.lastSlot ?? 0);
}

/** Whether the operator may yet make a run for this past slot, as when it is down or behind. */
export function mayBeCaughtUp(slot: Instant, definition: Definition, memory: Memory, now: Instant): boolean {
  if (memory.owedSlots?.includes(slot)) return true;
  // A suspension that ends before the operator has seen it takes no slot away.
  const isUnseen = memory.schedule?.fingerprint === definition.schedule?.fingerprint;
  const schedule = isUnseen ? definition.schedule : scheduleInForce(definition);
  return schedule?.calendar.next(slot - 1) === slot && slot > cursorOf(schedule, memory, now);
}

/** Slots still to catch up count as missed once their schedule is suspended, edited or removed. */
function forfeitOwed({ owedSlots, ...memory }: Memory): Memory {
  return owedSlots?.length ? { ...memory, missed: (memory.missed ?? 0) + owedSlots.length } : memory;
}

function silenceUntil(cursor: Instant): SlotDecision["silence"] {
  const message =
    `The clock went back. Slots up to ${formatTime(cursor)} were run or counted as missed while it was ahead, ` +
    "and none runs twice; ask for the runs that you need until then";
  return { until: cursor, why: { reason: "ClockWentBack", message } };
}

function slotTrigger(slot: Instant, catchUp: boolean): Trigger {
  const message = `${catchUp ? "Catching up the slot" : "Scheduled for"} ${formatTime(slot)}`;
  return { cause: { type: "Schedule", message }, at: slot, slot, catchUp: catchUp || undefined };
}

function slotsToCatchUp({ calendar, catchUp }: Schedule, cursor: Instant, until: Instant, now: Instant): Instant[] {
  const after = Math.max(cursor, now - catchUp.withinMs);
  const from = catchUp.keep === "oldest" ? after : startOfNewest(calendar, after, until, catchUp.limit);
  return slotsIn(calendar, from, until, catchUp.limit);
}

function slotsIn(calendar: Calendar, after: Instant, until: Instant, most: number): Instant[] {
  const slots: Instant[] = [];
  for (let slot = calendar.next(after); slot !== undefined && slot <= until && slots.length < most; ) {
    slots.push(slot);
    slot = calendar.next(slot);
  }
  return slots;
}

/** The earliest instant after which at most `most` slots are left. Bisecting makes the cost independent of the rest. */
function startOfNewest(calendar: Calendar, after: Instant, until: Instant, most: number): Instant {
  const fits = (from: Instant): boolean => slotsIn(calendar, from, until, most + 1).length <= most;
  if (fits(after)) return after;
  let [tooEarly, enough] = [after, until];
  while (enough - tooEarly > SECOND) {
    const middle = Math.floor((tooEarly + enough) / 2);
    if (fits(middle)) enough = middle;
    else tooEarly = middle;
  }
  return enough;
}
