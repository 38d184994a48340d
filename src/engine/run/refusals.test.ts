import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { retryAt, saveHangsAt } from "./patience.js";
import { adoptionRefused, amendmentRefused, givesUpOutput, statusRefused } from "./refusals.js";

const [malformed, denied] = [true, false].map((isMalformed) => ({ message: "No", isMalformed, since: 5 }));

test("a malformed write is refused for good, and a denied one for now", () => {
  const adoption = because("AdoptionRefused", "Cannot give the run its finalizer and owner: No");
  expect([malformed, denied].flatMap((refusal) => [amendmentRefused(refusal), adoptionRefused(refusal)])).toEqual([
    { amendRefused: because("InvalidSpec", "No") },
    { adoptionRefused: adoption },
    { amendDenied: { ...because("UpdateRefused", "Cannot complete the spec: No"), since: 5 } },
    { adoptionDenied: { ...adoption, since: 5 } },
  ]);
});

const why = because("StatusRefused", "Cannot store the run's status: No");
test.each([
  [malformed, {}, { statusRefused: why }],
  [malformed, { statusRefused: why }, { statusDenied: { ...why, since: 5, unansweredAt: 3 } }],
  [denied, {}, { statusDenied: { ...why, since: 5, unansweredAt: 3 } }],
])("a malformed status gives way to the least one, once (%#)", (refusal, earlier, want) => {
  expect(statusRefused(refusal, earlier, 3)).toEqual(want);
});

test.each([
  [malformed, { now: 5 }, true],
  [denied, { now: 5, isDeleted: true }, true],
  [denied, { now: 10_004 }, false],
  [denied, { now: 10_005 }, true],
  [denied, { now: 600_004, isForbidden: true }, false],
  [denied, { now: 600_005, isForbidden: true }, true],
])("whether an output is given up after %j, with %j", (refusal, facts, want) => {
  expect(givesUpOutput(refusal, facts)).toBe(want);
});

test("a retry comes after half the time so far, from 250 ms to 15 s", () => {
  expect([1000, 5000, 99_000].map((now) => retryAt(1000, now) - now)).toEqual([250, 2000, 15_000]);
});

test("a save hangs after 2 s, or 30 s after a first try that followed the deletion", () => {
  expect([undefined, { at: 1000 }, { at: 1000, interrupted: true }].map((first) => saveHangsAt(5000, first))).toEqual([
    7000, 7000, 31_000,
  ]);
});
