import { expect, test } from "vitest";
import { attemptWith, because, podPlan } from "../../../test/support/engine.js";
import { awaitsResults, gather, heldSize, partialResultsOf, resultsOf, storedSize } from "./results.js";

const planOf = (others) => podPlan({ indexes: 2, results: { names: ["A", "B"], perIndex: true, ...others } });
const [plain, handled] = [planOf(), planOf({ ofFailures: true })];
const single = { ...planOf({ perIndex: false, ofFailures: true }), indexes: 1 };

test.each([
  ["a success that has not been read", attemptWith("succeeded"), { gathered: { A: ["1"], B: [null] } }, plain, true],
  ["not one that has", attemptWith("succeeded"), { gathered: { A: [""], B: ["2"] } }, plain, false],
  ["or was refused", attemptWith("succeeded", { why: because("ResultMissing") }), {}, plain, false],
  ["or has none", attemptWith("succeeded"), {}, podPlan(), false],
  ["no attempt under way", attemptWith(undefined, { uid: "u" }), {}, handled, false],
  ["no failure", attemptWith("failed"), {}, plain, false],
  ["unless a handler follows", attemptWith("failed", { number: 2 }), { partial: { read: { 0: 1 } } }, handled, true],
  ["and only once", attemptWith("failed"), { partial: { read: { 0: 1 } } }, handled, false],
  ["if it had a pod", attemptWith("failed", { uid: undefined }), {}, handled, false],
])("results are awaited of %s", (_name, attempt, step, plan, want) => {
  expect(awaitsResults(attempt, step, plan)).toBe(want);
});

test.each([
  [
    { gathered: { A: ["1", null] }, partial: { results: { A: ["x", "2"], B: [null, "3"] } } },
    handled,
    { A: '["1","2"]', B: '[null,"3"]' },
  ],
  [{ gathered: { A: ["1", null], B: [null, null] } }, handled, { A: '["1",null]' }],
  [{ partial: { results: { B: ["3"] } } }, single, { B: "3" }],
  [{ gathered: { A: ["1", null] } }, plain, {}],
])("a handler gets the last that each index wrote (%#)", (step, plan, want) => {
  expect(partialResultsOf(step, plan)).toEqual(want);
});

test("results are texts, measured as the API server stores them", () => {
  expect([plain, single, podPlan()].map((plan) => resultsOf({ A: ["1"] }, plan))).toEqual([
    { A: '["1"]', B: "[]" },
    { A: "1", B: "" },
    {},
  ]);
  expect([
    storedSize({ A: "<é\n", B: "x" }),
    heldSize({ gathered: { A: ["12"] }, partial: { results: { B: ["345"] } } }, single),
  ]).toEqual([11, 5]);
});

const missing = because("ResultMissing");
const tooLarge = (words) => because("ResultTooLarge", expect.stringContaining(words));
const longest = "a".repeat(32 * 1024);
const earlier = (results) => ({ partial: { results, read: { 5: 1 } } });

test.each([
  [
    "a success's",
    "succeeded",
    plain,
    { gathered: { A: [null, "x"] } },
    { A: "1" },
    99,
    { gathered: { A: ["1", "x"] } },
  ],
  ["up to 32 KiB", "succeeded", single, {}, { A: longest }, 99_999, { gathered: { A: [longest] } }],
  [
    "and no more",
    "succeeded",
    { ...single, results: { names: ["A"] } },
    {},
    { A: `${longest}a` },
    99_999,
    {},
    tooLarge("Result A has 32769 bytes; the limit is 32768"),
  ],
  ["up to the run's room", "succeeded", single, {}, { A: "123" }, 5, { gathered: { A: ["123"] } }],
  [
    "past which a handler gets what fits",
    "succeeded",
    single,
    {},
    { A: "1234", B: "1" },
    5,
    { partial: { results: { B: ["1"] }, read: { 0: 1 } } },
    tooLarge("take 7 bytes as JSON; the limit is 5"),
  ],
  [
    "a failure's, for handlers",
    "failed",
    handled,
    earlier({ B: [null, "x"] }),
    { A: "1" },
    99,
    { partial: { results: { A: ["1", null], B: [null, "x"] }, read: { 0: 1, 5: 1 } } },
  ],
  [
    "beside what succeeded",
    "failed",
    single,
    { gathered: { B: ["12"] } },
    { A: "12" },
    5,
    { gathered: { B: ["12"] }, partial: { results: {}, read: { 0: 1 } } },
  ],
  ["none that nobody awaits", "failed", plain, {}, { A: "1" }, 99, {}],
  [
    "a success's, beside a failure's",
    "succeeded",
    single,
    earlier({ A: ["1"] }),
    { A: "12" },
    5,
    { gathered: { A: ["12"] }, ...earlier({ A: ["1"] }) },
  ],
  [
    "or in its place",
    "succeeded",
    single,
    earlier({ A: ["12"] }),
    { A: "12" },
    5,
    { gathered: { A: ["12"] }, ...earlier({}) },
  ],
])("a step takes %s", (_name, verdict, plan, step, written, limit, want, why = undefined) => {
  const unread = attemptWith("succeeded", { index: 1 });
  const state = gather({ ...step, attempts: [attemptWith(verdict), unread] }, plan, new Map([["p0-1", { written }]]), {
    limit,
    used: 2,
  });
  expect(state).toEqual({ ...want, attempts: [attemptWith(verdict, { why }), unread] });
});

test("a missing result spoils its attempt", () => {
  const read = new Map([["p0-1", { written: { A: "1" }, problem: missing }]]);
  expect(gather({ attempts: [attemptWith("succeeded")] }, plain, read, { limit: 99, used: 0 })).toEqual({
    attempts: [attemptWith("succeeded", { why: missing })],
  });
});
