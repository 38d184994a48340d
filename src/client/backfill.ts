/** Which past slots of a schedule a backfill makes up. */
import { hasSucceeded, slotRecordOf } from "../engine/triggers/slot-record.js";
import { formatTime, type Instant } from "../model/time.js";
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

export interface BackfillRange {
  /** Both are included. */
  readonly from: Instant;
  readonly to: Instant;
  /** Passes over no slot. */
  readonly again?: boolean;
}

/** Oldest first. */
export function planBackfill(facts: Facts, skips: Skips, { from, to, again = false }: BackfillRange): BackfillSlot[] {
  const { definition, memory, runs, object, now } = facts;
  const { name } = object.metadata;
  const calendar = definition.schedule?.calendar;
  if (!calendar)
    throw new UserError(definition.problem?.message ?? `${name} has no schedule, and so no slots to make up`);
  if (from > to) throw new UserError("--from is later than --to. Swap them");
  const until = Math.min(to, now);
  const total = calendar.count(from - 1, until);
  if (total > MAX_BACKFILL)
    throw new UserError(`${name} has ${total} slots then; a backfill takes at most ${MAX_BACKFILL}. Split the period`);

  const record = slotRecordOf(memory, definition);
  const unfinished = new Set([
    ...runs.flatMap(({ trigger, state }) => (state.finish ? [] : (trigger.slot ?? trigger.repeats ?? []))),
    ...(memory.owedSlots ?? []),
  ]);
  const stateOf = (slot: Instant): BackfillSlot["state"] => {
    if (hasSucceeded(record, slot)) return "Succeeded";
    if (unfinished.has(slot)) return "Unfinished";
    if (skips.whySkipped(slot)?.reason === "Excepted") return "Excepted";
    return slot < (record?.since ?? now) ? "Unknown" : "Missing";
  };
  const slots: BackfillSlot[] = [];
  for (let slot = calendar.next(from - 1); slot !== undefined && slot <= until; slot = calendar.next(slot)) {
    const state = stateOf(slot);
    slots.push({ time: formatTime(slot), state, wanted: again || state === "Missing" || state === "Unknown" });
  }
  return slots;
}
