import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { interruptOf, timeoutsOf } from "./handlers.js";

const [timeout, cancel, deletion] = ["RunTimeout", "Canceled", "Deleted"].map((reason) => ({ why: because(reason) }));

test.each([
  ["Success", { first: timeout, present: cancel }, timeout],
  ["Always", { first: cancel, present: cancel }, undefined],
  ["Always", { first: cancel, deletion }, deletion],
  ["Failure", {}, undefined],
  ["Failure", { first: cancel, present: timeout }, cancel],
  ["Failure", { first: timeout, present: timeout }, undefined],
  ["Failure", { first: timeout, present: cancel }, cancel],
  ["Failure", { first: timeout, present: timeout, hasOldRules: true }, timeout],
])("what stops a step that runs on %s (%#)", (when, interruptions, want) => {
  expect(interruptOf({ when }, interruptions)).toBe(want);
});

test.each([
  ["Always", cancel, { pendingMs: 1 }, { pendingMs: 1, attemptMs: 600_000, heldMs: 600_000 }],
  ["Failure", timeout, { attemptMs: 5 }, { attemptMs: 5, heldMs: 5 }],
  ["Always", undefined, {}, {}],
  ["Success", cancel, {}, {}],
])("the time limits of a step that runs on %s (%#)", (when, first, timeouts, want) => {
  expect(timeoutsOf({ when, plan: { timeouts } }, { first })).toEqual(want);
});
