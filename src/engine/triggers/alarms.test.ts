import { describe, expect, test } from "vitest";
import { activeRun, because, finishedRun, queuedRun, unstartedRun } from "../../../test/support/engine.js";
import { absorb } from "./absorb.js";
import {
  lastTriggeredOf,
  noteCrowdedOut,
  noteTriggeredResult,
  whatOldestAwaits,
  withUnknownChannel,
} from "./alarms.js";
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

describe("the result that alarms go by", () => {
  const following = { alarmsFollowTriggers: true };
  const slotted = { trigger: { slot: 60_000 } };
  const lastTriggered = { logicalTime: 5, phase: "Succeeded" };

  test.each([
    ["a newer run of a slot", finishedRun(6, "Failed", slotted), following, { logicalTime: 6, phase: "Failed" }],
    ["one that never started", unstartedRun(7, "Failed", slotted), following, { logicalTime: 7, phase: "Failed" }],
    ["not one as old", finishedRun(5, "Failed", slotted), following, lastTriggered],
    ["not one under way", activeRun(6, slotted), following, lastTriggered],
    ["not a queued one", queuedRun(slotted), following, lastTriggered],
    ["not a skipped one", unstartedRun(6, "Skipped", slotted), following, lastTriggered],
    ["not a dry run", finishedRun(6, "Failed"), following, lastTriggered],
    ["none where every run counts", finishedRun(6, "Failed", slotted), {}, lastTriggered],
  ])("is %s", (_name, run, definition, want) => {
    expect(noteTriggeredResult({ lastTriggered }, run, definition)).toEqual({ lastTriggered: want });
  });

  test.each([
    [{ cause: "Schedule", finishedAt: 1 }, lastTriggered],
    [{ cause: "Manual", finishedAt: 1 }, undefined],
    [{ cause: "Step", finishedAt: 1 }, undefined],
    [{ cause: "Schedule" }, undefined],
  ])("falls back on the last run %j", (lastRun, want) => {
    expect(lastTriggeredOf({ lastRun: { ...lastTriggered, ...lastRun } })).toEqual(want);
  });

  test("each slot that gave way before it did anything is missed once", () => {
    const [replaced, full] = [{ why: because("Replaced") }, { why: because("QueueFull") }];
    const runs = [
      unstartedRun(3, "Skipped", { ...slotted, state: full }),
      unstartedRun(6, "Skipped", { ...slotted, state: full }),
      unstartedRun(4, "Canceled", { ...slotted, state: replaced }),
      unstartedRun(7, "Skipped", { state: full }),
      unstartedRun(8, "Skipped", slotted),
      finishedRun(8, "Canceled", { ...slotted, state: { ...replaced, steps: [{ attempts: [{ startedAt: 1 }] }] } }),
      activeRun(9, { ...slotted, state: replaced }),
    ];
    const counted = { missed: 12, lastCrowdedOut: 6 };
    expect(noteCrowdedOut({ missed: 10, lastCrowdedOut: 3 }, runs, following)).toEqual(counted);
    expect(noteCrowdedOut(counted, runs, following)).toEqual(counted);
    expect(noteCrowdedOut({}, runs, {})).toEqual({});
  });

  test("an alarm names what the oldest waiting run waits for", () => {
    const waiting = (name, createdAt, state) =>
      queuedRun({ name, createdAt, state: { why: because("Frozen", `Why ${name}`), ...state } });
    const others = [
      queuedRun(),
      waiting("done", 0, { finish: {} }),
      waiting("working", 0, { steps: [{ resumed: true }] }),
    ];
    expect(whatOldestAwaits([...others, waiting("new", 2), waiting("old", 1), waiting("newest", 3)])).toBe(
      "Run old: Why old",
    );
    expect(whatOldestAwaits(others)).toBeUndefined();
  });
});

describe("a channel that the operator lacks", () => {
  const channels = { formatOf: (name) => (name === "ops" ? "slack" : undefined) };
  const ready = { readiness: { state: "ready", why: because("Valid") } };
  const misspelt = { channels: ["ops", "opps"] };

  test("stalls a definition, which names it", () => {
    expect(withUnknownChannel(ready, misspelt, channels).readiness).toEqual({
      state: "stalled",
      why: because("ChannelNotFound", expect.stringContaining("has no channel opps,")),
      about: "problem",
    });
  });

  test.each([
    ["that names no channel", ready, {}],
    ["or only known ones", ready, { channels: ["ops"] }],
    ["that has another problem", { readiness: { state: "stalled", why: because("Invalid") } }, misspelt],
    ["with once, which rollouts wait for", ready, { ...misspelt, once: { key: "v1" } }],
    ["or with onChange", ready, { ...misspelt, onChange: {} }],
  ])("changes nothing for one %s", (_name, standing, definition) => {
    expect(withUnknownChannel(standing, definition, channels)).toEqual(standing);
  });
});
