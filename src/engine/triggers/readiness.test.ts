import { expect, test } from "vitest";
import { successTimeOf } from "./absorb.js";
import { dueCause, remember } from "./due.js";
import { influenceOf } from "./readiness.js";

const revision = (work) => ({ keyId: "k", parts: { work } });
const failed = { revision: revision("v1"), logicalTime: 1, since: 1, failure: { reason: "Error", message: "" } };
const edited = { revision: revision("v2") };

test.each([
  ["a follower", { after: ["a"] }, { revision: revision("v1") }, "failed"],
  ["a follower that was edited", { after: ["a"] }, edited, "failed"],
  ["a follower that was edited to run only when asked", {}, undefined, "failed"],
  ["an errand that is due again", { onChange: {} }, edited, "busy"],
  ["one that is due again but suspended", { onChange: {}, suspended: true }, edited, "failed"],
  ["one that is due again but invalid", { onChange: {}, problem: { reason: "Invalid" } }, edited, "failed"],
])("after a failure, %s", (_name, definition, inputs, want) => {
  expect(influenceOf({ definition, inputs, memory: { served: failed }, runs: [] }, 0)).toBe(want);
});

test.each([
  ["before it was made", 5000, undefined],
  ["after it was made", 15_000, "After"],
  ["by a clock that was set ahead", 90_000_000, undefined],
])("a new follower, and a success %s, whose logical time is a day ahead", (_name, lastSuccessAt, want) => {
  const successLogicalTime = 90_000_001;
  const facts = {
    definition: { createdAt: 10_000, unedited: true, after: ["a"] },
    memory: {},
    runs: [],
    inputs: { revision: revision("v1"), after: { a: successLogicalTime } },
    upstreamSuccessTimes: new Map([["a", successTimeOf({ successLogicalTime, lastSuccessAt }, [], 20_000)]]),
  };
  expect(dueCause({ ...facts, memory: remember(facts) })?.type).toBe(want);
});
