import { expect, test } from "vitest";
import { noteCreated } from "./cursors.js";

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
