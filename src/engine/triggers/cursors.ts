/** A definition's cursors: the last sequence number and the slots that have been run or skipped. */

import type { Definition, Memory } from "../../model/definition.js";
import type { Reason } from "../../model/result.js";
import type { Run, Trigger } from "../../model/run.js";
import { type Instant, MINUTE } from "../../model/time.js";

/** How far the API server's clock, which dates a run, may be behind ours. */
const CLOCK_SKEW_MS = MINUTE;

/** Moves the cursors past a trigger that has been run or skipped. */
export function noteHandled(memory: Memory, { sequence, slot }: Trigger): Memory {
  if (sequence !== undefined) return sequence > (memory.sequence ?? 0) ? { ...memory, sequence } : memory;
  if (slot === undefined || (slot <= (memory.lastSlot ?? 0) && !memory.owedSlots?.includes(slot))) return memory;
  const owed = memory.owedSlots?.filter((other) => other !== slot);
  return { ...memory, lastSlot: Math.max(memory.lastSlot ?? 0, slot), owedSlots: owed?.length ? owed : undefined };
}

/** Moves the cursors past a trigger whose run the API server has created. */
export function noteRun(memory: Memory, trigger: Trigger, createdAt: Instant): Memory {
  return { ...noteHandled(memory, trigger), lastCreatedAt: Math.max(memory.lastCreatedAt ?? 0, createdAt) };
}

/** A skipped slot counts as missed. A trigger that follows from state is still due, and takes the next name. */
export function noteSkipped(memory: Memory, trigger: Trigger): Memory {
  const handled = noteHandled(memory, trigger);
  return trigger.slot === undefined ? handled : { ...handled, missed: (memory.missed ?? 0) + 1 };
}

/** Asking again cannot make a run valid, and a slot, unlike a change, does not wait for an edit. */
export function skipsInvalidRun({ slot }: Trigger): boolean {
  return slot !== undefined;
}

/**
 * Moves the cursors past the triggers of existing runs, which repairs a crash between a create and the status write.
 * Users can write a run's trigger, so an unsigned one counts only if the definition would have made it next anyway.
 */
export function noteCreated(stored: Memory, runs: readonly Run[], definition: Definition, now: Instant): Memory {
  const order = ({ trigger }: Run): number => trigger.sequence ?? trigger.slot ?? 0;
  return runs
    .filter((run) => isAhead(run, stored))
    .sort((a, b) => order(a) - order(b))
    .reduce(
      (memory, run) =>
        run.signed || isNext(run, memory, definition, now) ? noteRun(memory, run.trigger, run.createdAt) : memory,
      stored,
    );
}

/** Whether the cursors have yet to pass the run's trigger. */
export function isAhead({ trigger }: Run, memory: Memory): boolean {
  return noteHandled(memory, trigger) !== memory;
}

/** A run that was made before its slot came is a request that only bears the slot's name. */
export function predatesSlot(createdAt: Instant, { slot = 0 }: Trigger): boolean {
  return createdAt + CLOCK_SKEW_MS < slot;
}

function isNext({ trigger, createdAt }: Run, memory: Memory, { schedule }: Definition, now: Instant): boolean {
  const { sequence, slot = 0 } = trigger;
  if (sequence !== undefined) return sequence === (memory.sequence ?? 0) + 1;
  if (slot > now || predatesSlot(createdAt, trigger)) return false;
  const cursor = Math.max(memory.schedule?.cursor ?? schedule?.since ?? now, memory.lastSlot ?? 0);
  return slot <= cursor || slot === schedule?.calendar.next(cursor);
}

export const COPY_OF_RUN: Reason = {
  reason: "CopyOfRun",
  message: "It is a copy of another run, as from a backup, and would repeat its work. To do that, ask for a new run",
};

/** Whether a run that its definition signed is a copy, such as a backup's. A definition's runs are created before its cursors pass them. */
export function isCreatedAgain(run: Run, memory: Memory): boolean {
  return !isAhead(run, memory) && run.createdAt > (memory.lastCreatedAt ?? Number.POSITIVE_INFINITY);
}
