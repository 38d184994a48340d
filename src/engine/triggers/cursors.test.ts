import { describe, expect, test } from "vitest";
import { minutelySchedule, queuedRun } from "../../../test/support/engine.js";
import {
  isCreatedAgain,
  noteCreated,
  noteHandled,
  noteRun,
  noteSkipped,
  predatesSlot,
  skipsInvalidRun,
} from "./cursors.js";

const MINUTE = 60_000;
const now = 20 * MINUTE;
const calendar = { next: (after) => (Math.floor(after / MINUTE) + 1) * MINUTE };
const memory = { sequence: 3, schedule: { cursor: 10 * MINUTE }, lastSlot: 10 * MINUTE };
const numbered = (sequence, more) => ({ trigger: { sequence }, createdAt: now, ...more });
const slotted = (minute, more) => ({ trigger: { slot: minute * MINUTE }, createdAt: now, ...more });

test.each([
  ["a signed number", [numbered(9, { signed: true })], [9, 10]],
  ["a signed slot, though the clock has gone back since", [slotted(99, { signed: true })], [3, 99]],
  ["the numbers that an earlier release made next", [numbered(5), numbered(4)], [5, 10]],
  ["the slots that an earlier release made next", [slotted(12), slotted(11)], [3, 12]],
  ["no number that a user made up", [numbered(1e14 - 1), numbered(5)], [3, 10]],
  ["no slot that would pass over others", [slotted(15)], [3, 10]],
  ["no slot to come", [slotted(21)], [3, 10]],
  ["no slot whose run was made ahead of it", [slotted(11, { createdAt: 5 * MINUTE })], [3, 10]],
])("the cursors pass %s", (_name, runs, want) => {
  const { sequence, lastSlot } = noteCreated(memory, runs, { schedule: { calendar } }, now);
  expect([sequence, lastSlot / MINUTE]).toEqual(want);
});

describe("cursors", () => {
  test.each([
    [{ sequence: 2 }, { sequence: 3 }, { sequence: 3 }],
    [{ lastSlot: 2 }, { slot: 3 }, { lastSlot: 3 }],
    [{ lastSlot: 5, owedSlots: [3, 4] }, { slot: 3 }, { lastSlot: 5, owedSlots: [4] }],
    [{ lastSlot: 5, owedSlots: [3] }, { slot: 3 }, { lastSlot: 5 }],
  ])("%j move past %j", (memory, trigger, want) => {
    expect(noteHandled(memory, trigger)).toEqual(want);
  });

  test.each([{ sequence: 2 }, { sequence: 1 }, { slot: 5 }, { slot: 4 }, {}])("stay for %j", (trigger) => {
    const memory = { sequence: 2, lastSlot: 5 };
    expect(noteHandled(memory, trigger)).toBe(memory);
  });

  test("remember the newest creation", () => {
    expect([4, 6].map((at) => noteRun({ lastCreatedAt: 5 }, { sequence: 1 }, at))).toEqual([
      { sequence: 1, lastCreatedAt: 5 },
      { sequence: 1, lastCreatedAt: 6 },
    ]);
  });

  test("only a slot is skipped for an invalid run, and missed", () => {
    expect(
      [{ slot: 3 }, { sequence: 3 }].map((trigger) => [skipsInvalidRun(trigger), noteSkipped({ missed: 2 }, trigger)]),
    ).toEqual([
      [true, { lastSlot: 3, missed: 3 }],
      [false, { sequence: 3, missed: 2 }],
    ]);
  });

  test("allow the API server's clock to be a minute behind", () => {
    expect([59_999, 60_000].map((createdAt) => predatesSlot(createdAt, { slot: 120_000 }))).toEqual([true, false]);
  });

  const slotRun = (minute, others) =>
    queuedRun({ createdAt: minute * 60_000, trigger: { slot: minute * 60_000 }, ...others });
  const atMinute = (minute) => ({ schedule: { fingerprint: "f", cursor: minute * 60_000 } });
  test.each([
    ["the next slots, in any order", atMinute(7), [slotRun(10), slotRun(8), slotRun(9)], 10],
    ["a slot that was passed", atMinute(7), [slotRun(5)], 5],
    ["the slot at the cursor", atMinute(7), [slotRun(7)], 7],
    ["the first slot of a new schedule", {}, [slotRun(3)], 3],
    ["a signed run of any slot", atMinute(7), [slotRun(9, { signed: true })], 9],
    ["no unsigned one further on", atMinute(7), [slotRun(9)], 0],
    ["none whose time has not come", atMinute(10), [slotRun(11)], 0],
    ["none that was made long before its time", atMinute(7), [slotRun(8, { createdAt: 0 })], 0],
  ])("are repaired by %s", (_name, memory, runs, minute) => {
    const { lastSlot = 0 } = noteCreated(memory, runs, { schedule: minutelySchedule({ since: 120_000 }) }, 600_000);
    expect(lastSlot).toBe(minute * 60_000);
  });

  test("a run of a slot outlives its schedule", () => {
    expect(noteCreated({}, [slotRun(3)], {}, 600_000).lastSlot).toBe(180_000);
    expect(noteCreated(atMinute(1), [slotRun(3)], {}, 600_000).lastSlot).toBeUndefined();
  });

  test("are repaired by sequence numbers in a row, and not moved by a run that they have passed", () => {
    const runs = [4, 6, 3].map((sequence) => queuedRun({ createdAt: sequence, trigger: { sequence } }));
    const copy = queuedRun({ createdAt: 99, signed: true, trigger: { sequence: 1 } });
    expect(noteCreated({ sequence: 2 }, [...runs, copy], {}, 0)).toEqual({ sequence: 4, lastCreatedAt: 4 });
  });
});

test.each([
  ["a newer run behind the cursor is a copy", { sequence: 2, lastCreatedAt: 4 }, true],
  ["the newest run itself is none", { sequence: 2, lastCreatedAt: 5 }, false],
  ["nor one ahead of the cursor", { sequence: 1, lastCreatedAt: 4 }, false],
  ["nor one from before creations were remembered", { sequence: 2 }, false],
])("%s", (_name, memory, want) => {
  expect(isCreatedAgain(queuedRun({ createdAt: 5, trigger: { sequence: 2 } }), memory)).toBe(want);
});
