import { expect, test } from "vitest";
import { definitionFacts, inputsAt, servedAt } from "../../../test/support/engine.js";
import { closesAt, windowFor } from "./debounce.js";

const debounce = { quietMs: 10, maxMs: 100, of: "changes" };
const open = (type, given, now = 50) =>
  windowFor(
    { type },
    definitionFacts({ definition: { debounce }, memory: { served: servedAt("a") }, inputs: inputsAt("b"), ...given }),
    now,
  );

test.each([
  ["a change", "Change", {}, true],
  ["not the first revision", "Change", { memory: {} }, false],
  ["not another cause", "After", {}, false],
  ["nothing without a debounce", "Change", { definition: {} }, false],
  [
    "any cause where everything is merged",
    "Manual",
    { definition: { debounce: { ...debounce, of: "everything" } }, inputs: undefined },
    true,
  ],
])("a window opens for %s", (_name, type, given, want) => {
  expect(open(type, given) !== undefined).toBe(want);
});

test.each([
  ["no further change", "b", 55, { since: 50, changedAt: 50 }],
  ["another change", "c", 55, { since: 50, changedAt: 55 }],
  ["a clock that is set back", "b", 40, { since: 40, changedAt: 40 }],
])("an open window after %s", (_name, digest, now, want) => {
  const memory = { served: servedAt("a"), pending: open("Change") };
  expect(open("Change", { memory, inputs: inputsAt(digest) }, now)).toMatchObject(want);
});

test("it closes after a quiet time, or at the latest after its longest", () => {
  expect([20, 95].map((changedAt) => closesAt({ since: 1, changedAt }, { debounce }))).toEqual([30, 101]);
});
