/** What a definition remembers for the sake of resuming, and what that says of one failed run. */
import type { Definition, Memory } from "../../model/definition.js";
import type { Run } from "../../model/run.js";
import type { LogicalTime } from "../../model/time.js";
import { formatTime, type Instant } from "../../model/time.js";
import { inputsDigest } from "./revision.js";
import { hasSucceeded, slotOf, slotRecordOf } from "./slot-record.js";

/** Twice as many as a definition can have at once. */
const MAX_HANDLERS = 200;
const MAX_SLOTS = 20;
/** Of two, one differs from whatever a failed run had. */
const MAX_SUCCESSES = 2;

export type Entries<T> = readonly (readonly [logicalTime: LogicalTime, value: T])[];

export function noteForResuming(memory: Memory, run: Run, { isResumable }: Definition): Memory {
  const { start, finish, phase, claim } = run.state;
  if (!isResumable || !start || !finish) return memory;
  let { handlers, successes, slots } = memory.resumeRecord ?? {};
  for (const name of run.handlers ?? []) handlers = withEntry(handlers, finish.logicalTime, name, MAX_HANDLERS);
  if (phase === "Succeeded") {
    if (claim) successes = withEntry(successes, start.logicalTime, inputsDigest(claim.inputs), MAX_SUCCESSES);
    const slot = run.trigger.slot === undefined ? slotOf(run) : undefined;
    if (slot !== undefined) slots = withEntry(slots, start.logicalTime, slot, MAX_SLOTS);
  }
  return handlers || successes || slots ? { ...memory, resumeRecord: { handlers, successes, slots } } : memory;
}

/** Keeps the newest logical time of each value. The result is the same in whatever order entries come, and however often. */
export function withEntry<T extends string | number>(
  entries: Entries<T> | undefined,
  logicalTime: LogicalTime,
  value: T,
  most: number,
): Entries<T> {
  if (entries?.some(([newest, each]) => each === value && newest >= logicalTime)) return entries;
  return [...(entries ?? []).filter(([, each]) => each !== value), [logicalTime, value] as const]
    .sort(([a, first], [b, second]) => b - a || (first < second ? -1 : 1))
    .slice(0, most);
}

function since<T>(entries: Entries<T> | undefined, { state }: Run): T[] {
  return (entries ?? [])
    .filter(([logicalTime]) => logicalTime > (state.start?.logicalTime ?? 0))
    .map(([, value]) => value);
}

/** The handlers of the finished runs that had not finished when `run` started, itself included. */
export function handlersSince(run: Run, { resumeRecord }: Memory): string[] {
  return since(resumeRecord?.handlers, run);
}

/** Empty if that is not known, as for a run of release 1.x with other than the default parameters. */
export function startedOn({ state }: Run): string {
  return state.claim ? inputsDigest(state.claim.inputs) : (state.startedOn ?? "");
}

/** What a later run has done that carrying on from `run` would overwrite or repeat. It follows "a later run". */
export function whySuperseded(run: Run, memory: Memory, definition: Definition): string | undefined {
  const outputs = Object.entries(memory.outputs ?? {}).map(([target, logicalTime]) => [logicalTime, target] as const);
  const [written] = since(outputs, run);
  if (written !== undefined) return `has written ${written.replace("/", " ")}`;
  const slot = slotOf(run);
  if (slot !== undefined && isSlotDone(run, slot, memory, definition))
    return `has succeeded for its slot, ${formatTime(slot)}`;
  const isOutdated = since(memory.resumeRecord?.successes, run).some((digest) => digest !== startedOn(run));
  return isOutdated ? `has succeeded for a later ${definition.once ? "key or revision" : "revision"}` : undefined;
}

function isSlotDone(run: Run, slot: Instant, memory: Memory, definition: Definition): boolean {
  const later = since(memory.resumeRecord?.slots, run);
  if (later.includes(slot)) return true;
  // A request may repeat a slot that had succeeded before it, and the ranges do not say when a slot did.
  const mayBeUnlisted = run.trigger.slot !== undefined || later.length === MAX_SLOTS;
  const isOnSchedule = definition.schedule?.calendar.next(slot - 1) === slot;
  return mayBeUnlisted && isOnSchedule && hasSucceeded(slotRecordOf(memory, definition), slot);
}
