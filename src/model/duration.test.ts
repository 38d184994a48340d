import fc from "fast-check";
import { expect, test } from "vitest";
import { formatDuration, parseDuration, parseGoDuration } from "./duration.js";
import { DAY } from "./time.js";

test.each([
  ["0s", 0, "0s"],
  ["500ms", 500, "500ms"],
  ["90s", 90_000, "1m30s"],
  ["1h30m", 5_400_000, "1h30m"],
  ["1.5h", 5_400_000, "1h30m"],
  ["7d", 604_800_000, "7d"],
])("%s is %i ms, written %s", (text, ms, written) => {
  expect(parseDuration(text)).toBe(ms);
  expect(formatDuration(ms)).toBe(written);
});

test.each(["", "5", "-1s", "1 s", "1w", "1S", "s", "1s\n", "100000d"])("%j is not a duration", (text) => {
  expect(parseDuration(text)).toBeUndefined();
});

test.each([
  ["0", 0],
  ["+.5s", 500],
  ["1.s", 1000],
  ["0.1h", 360_000],
  ["1ms500us", 1.5],
  ["250µs", 0.25],
  ["1ns", 1e-6],
  ["1d", undefined],
  ["-1s", undefined],
  ["5", undefined],
])("%s, as Go reads it, is %s ms", (text, ms) => {
  expect(parseGoDuration(text)).toBe(ms);
});

test("a formatted duration parses back exactly", () => {
  const roundTrip = fc.property(fc.integer({ min: 0, max: 99_999 * DAY }), (ms) => {
    expect(parseDuration(formatDuration(ms))).toBe(ms);
  });
  fc.assert(roundTrip);
});

test("any text is refused, or is a duration that a date can hold", () => {
  const piece = fc.oneof(fc.stringMatching(/^[0-9]{1,9}([.][0-9]{0,4})?(ms|s|m|h|d)$/), fc.string({ maxLength: 2 }));
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 7 }), (pieces) => {
      const ms = parseDuration(pieces.join("")) ?? 0;
      expect(ms).toBeGreaterThanOrEqual(0);
      expect(new Date(Date.UTC(2100, 0) + ms).getTime()).toBe(Date.UTC(2100, 0) + ms);
    }),
    { numRuns: 1000 },
  );
});
