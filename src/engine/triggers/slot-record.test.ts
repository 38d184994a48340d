import { expect, test } from "vitest";
import { hasSucceeded, noteBackfill, noteSlot, slotRecordOf } from "./slot-record.js";

const definitionOf = (pattern = "tens") => ({
  schedule: { pattern, calendar: { next: (after) => (Math.floor(after / 10) + 1) * 10 } },
});
const runOf = (slot, phase = "Succeeded") => ({ trigger: { slot, at: 5 }, state: { phase } });
const after = (runs) => runs.reduce((memory, run) => noteSlot(memory, run, definitionOf()), {});

test("neighbouring slots join into one range, in whatever order they succeed", () => {
  expect(after([10, 50, 30, 20].map((slot) => runOf(slot))).slotRecord).toEqual({
    pattern: "tens",
    since: 5,
    ranges: [
      [10, 30],
      [50, 50],
    ],
  });
});

test("a failure, a time that is no slot and a rerun with other parameters record nothing", () => {
  const rerun = { trigger: { repeats: 10, at: 5 }, state: { phase: "Succeeded" } };
  expect(after([runOf(10, "Failed"), runOf(15), rerun])).toEqual({});
});

test.each([
  ["a later slot", { backfill: true, repeats: 30 }, 30],
  ["no earlier one", { backfill: true, repeats: 10 }, 20],
  ["no time to come", { backfill: true, repeats: 50 }, 20],
  ["no rerun", { repeats: 30 }, 20],
])("the newest backfill moves to %s", (_name, trigger, lastBackfill) => {
  expect(noteBackfill({ lastBackfill: 20 }, { trigger, createdAt: 45 })).toEqual({ lastBackfill });
});

test("past 200 ranges the oldest is forgotten, and the record says from when it knows", () => {
  const { slotRecord } = after(Array.from({ length: 201 }, (_, n) => runOf(20 * (n + 1))));
  expect([slotRecord.ranges.length, slotRecord.since]).toEqual([200, 21]);
  expect([hasSucceeded(slotRecord, 20), hasSucceeded(slotRecord, 40)]).toEqual([false, true]);
});

test("the record of another schedule is of no use", () => {
  expect(slotRecordOf(after([runOf(10)]), definitionOf("other"))).toBeUndefined();
});
