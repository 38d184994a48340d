/** Which slots have succeeded, so that a backfill can pass over them once their runs are pruned. */
import type { Definition, Memory, SlotRecord } from "../../model/definition.js";
import type { Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";

export const MAX_RANGES = 200;

export function hasSucceeded(record: SlotRecord | undefined, slot: Instant): boolean {
  return record?.ranges.some(([first, last]) => first <= slot && slot <= last) ?? false;
}

/** Undefined if nothing is recorded of the present schedule. */
export function slotRecordOf({ slotRecord }: Memory, { schedule }: Definition): SlotRecord | undefined {
  return slotRecord?.pattern === schedule?.pattern ? slotRecord : undefined;
}

/** The slot whose work the run does. A rerun with other parameters has none, since it may be a dry run. */
export function slotOf({ trigger, state }: Run): Instant | undefined {
  return trigger.slot ?? (trigger.backfill || trigger.inheritsSlot || state.claim ? trigger.repeats : undefined);
}

/** One that was written by hand for a time to come must not silence the schedule until then. */
export function noteBackfill(memory: Memory, { trigger: { backfill, repeats = 0 }, createdAt }: Run): Memory {
  const isNewest = backfill && repeats <= createdAt && repeats > (memory.lastBackfill ?? 0);
  return isNewest ? { ...memory, lastBackfill: repeats } : memory;
}

export function noteSlot(memory: Memory, run: Run, definition: Definition): Memory {
  const { trigger, state } = run;
  const { calendar, pattern } = definition.schedule ?? {};
  const slot = slotOf(run);
  if (!calendar || pattern === undefined || slot === undefined || state.phase !== "Succeeded") return memory;
  const record = slotRecordOf(memory, definition);
  if (hasSucceeded(record, slot) || calendar.next(slot - 1) !== slot) return memory;

  const earlier = record?.ranges.filter(([first]) => first < slot) ?? [];
  const later = record?.ranges.slice(earlier.length) ?? [];
  const [before, after] = [earlier.at(-1), later[0]];
  const first = before && calendar.next(before[1]) === slot ? earlier.pop()?.[0] : undefined;
  const last = after && calendar.next(slot) === after[0] ? later.shift()?.[1] : undefined;
  const ranges = [...earlier, [first ?? slot, last ?? slot] as const, ...later];
  const dropped = ranges.length > MAX_RANGES ? ranges.shift() : undefined;
  const since = Math.max(record?.since ?? trigger.at, (dropped?.[1] ?? 0) + 1);
  return { ...memory, slotRecord: { pattern, since, ranges } };
}
