import { expect, test } from "vitest";
import { formatTime, HOUR, MINUTE } from "../model/time.js";
import { hoursOf } from "./calendar-hours.js";

test("sums each hour: what is skipped piles nothing up, and a freeze ends on its hour", () => {
  const slots = [
    { at: HOUR + MINUTE, phase: "Failed" },
    { at: HOUR },
    { at: HOUR + 1000 },
    { at: HOUR, skipped: "It is suspended" },
    { at: HOUR, phase: "Skipped" },
  ];
  const freezes = [{ from: formatTime(MINUTE), until: formatTime(HOUR) }, { from: formatTime(2 * HOUR) }];
  const { hours, chosen } = hoursOf(slots, freezes, { from: 0, to: 3 * HOUR, hour: HOUR, now: 0 });
  const empty = { slots: 0, skipped: 0, failed: 0, together: 0, frozen: true };
  expect(hours).toEqual([
    { at: 0, ...empty },
    { at: HOUR, slots: 5, skipped: 2, failed: 1, together: 2, frozen: false },
    { at: 2 * HOUR, ...empty },
  ]);
  expect(chosen.map(({ at }) => at - HOUR)).toEqual([0, 0, 0, 1000, MINUTE]);
});
