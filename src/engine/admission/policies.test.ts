import { expect, test } from "vitest";
import { HOUR } from "../../model/time.js";
import { freezeAt } from "./policies.js";

const once = (name, from, until) => ({ name, kind: "once", from: from * HOUR, until: until * HOUR });
const hourly = (isLeftOut) => ({
  name: "day",
  kind: "recurring",
  durationMs: HOUR,
  starts: { next: (after) => [1, 2].map((n) => Math.floor(after / HOUR) + n).find((hour) => !isLeftOut(hour)) * HOUR },
});

test.each([
  ["one stretch", [once("a", 9, 10)], "a of ErrandPolicy p lasts until 1970-01-01T10:00:00Z"],
  ["stretches in a row", [hourly((hour) => hour === 16)], "day of ErrandPolicy p lasts until 1970-01-01T16:00:00Z"],
  [
    "another freeze that overlaps it",
    [once("a", 9, 10), once("b", 8, 12), once("c", 13, 14)],
    "a of ErrandPolicy p and those that follow it last until 1970-01-01T12:00:00Z",
  ],
  ["no gap at all", [hourly(() => false)], "day of ErrandPolicy p is followed by others, with no end in sight"],
])("a freeze says when work may really start: %s", (_name, freezes, words) => {
  expect(freezeAt([{ name: "p", freezes }], 9.5 * HOUR)).toEqual({
    why: { reason: "Frozen", message: `Freeze ${words}` },
    until: 10 * HOUR,
  });
});
