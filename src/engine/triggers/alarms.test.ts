import { expect, test } from "vitest";
import { absorb } from "./absorb.js";
import { alarmResultOf } from "./result.js";

const triggered = { createdAt: 0, alarmsFollowTriggers: true };
const claim = (logicalTime) => ({ logicalTime, inputs: { revision: { keyId: "k", parts: {} } } });
const KINDS = {
  slot: (logicalTime) => [{ cause: { type: "Schedule" }, slot: logicalTime }, { claim: claim(logicalTime) }],
  plain: (logicalTime) => [{ cause: { type: "Manual" } }, { claim: claim(logicalTime) }],
  dry: () => [{ cause: { type: "Manual" } }, {}],
};

/** Each as `kind phase` or `kind phase reason`, a logical time apart. One with a reason never started. */
function runsOf(history) {
  return history.map((text, place) => {
    const [kind, phase, reason] = text.split(" ");
    const logicalTime = place + 1;
    const [trigger, extra] = KINDS[kind](logicalTime);
    const started = reason ? { why: { reason } } : { ...extra, start: { at: logicalTime, logicalTime } };
    return {
      name: `r${logicalTime}`,
      trigger,
      state: { phase, steps: [], ...started, finish: { at: logicalTime, logicalTime } },
    };
  });
}

test.each([
  ["a dry run clears nothing", triggered, ["slot Failed", "dry Succeeded"], ["Failed", undefined, undefined]],
  ["nor does its failure raise anything", triggered, ["slot Succeeded", "dry Failed"], ["Succeeded", 1, undefined]],
  [
    "nor a request that was refused",
    triggered,
    ["slot Succeeded", "plain Failed Invalid"],
    ["Succeeded", 1, undefined],
  ],
  ["a request with the defaults counts", triggered, ["slot Failed", "plain Succeeded"], ["Succeeded", 2, undefined]],
  [
    "so does a slot that never started",
    triggered,
    ["slot Succeeded", "slot Failed QueuedTimeout"],
    ["Failed", 1, undefined],
  ],
  [
    "without triggers every run counts",
    { createdAt: 0 },
    ["plain Failed", "dry Succeeded"],
    ["Succeeded", 2, undefined],
  ],
  [
    "slots that gave way are missed",
    triggered,
    ["slot Skipped QueueFull", "slot Skipped Replaced"],
    [undefined, undefined, 2],
  ],
  [
    "those that the policy skips are not",
    triggered,
    ["slot Skipped ConcurrencyLimit", "dry Skipped QueueFull"],
    [undefined, undefined, undefined],
  ],
])("%s", (_name, definition, history, want) => {
  const runs = runsOf(history);
  const oneByOne = runs.reduce((memory, run) => absorb(memory, [run], definition, 9), {});
  const memory = absorb(oneByOne, runs, definition, 9);
  expect(memory).toEqual(oneByOne);
  expect([alarmResultOf({ definition, memory, runs: [] }), memory.lastSuccessAt, memory.missed]).toEqual(want);
});

test("a failure that an earlier release stored outlasts a dry run", () => {
  const lastRun = { logicalTime: 0.5, name: "old", phase: "Failed", cause: "Schedule", finishedAt: 0 };
  const memory = absorb({ lastRun }, runsOf(["dry Succeeded"]), triggered, 9);
  expect(alarmResultOf({ definition: triggered, memory, runs: [] })).toBe("Failed");
});
