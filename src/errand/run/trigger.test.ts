import { describe, expect, test } from "vitest";
import { runName, triggerOf } from "./trigger.js";

test.each([
  [7, "Change"],
  [-1, "Manual"],
  [1.5, "Manual"],
  [1e14, "Manual"],
  ["7", "Manual"],
])("a run whose annotation has the sequence number %j has the cause %s", (sequence, want) => {
  const trigger = { cause: { type: "Change", message: "" }, at: 1, sequence };
  const annotations = { "errand.dev/errand-uid": "uid", "errand.dev/trigger": JSON.stringify(trigger) };
  const run = { metadata: { name: runName("sync", "uid", trigger), annotations }, spec: { errand: "sync" } };
  expect(triggerOf(run).cause.type).toBe(want);
});

describe("a run's trigger", () => {
  const creationTimestamp = "1970-01-01T00:00:05Z";
  const cause = { type: "Schedule", message: "Due" };

  test.each([
    [{}, "Asked for", {}],
    [{ requestedBy: "ana", note: "urgent" }, "Asked for by ana: urgent", {}],
    [{ resume: "first", startAfter: "1970-01-01T00:00:09Z" }, "Asked for, to resume first", { at: 9000 }],
    [
      { backfill: true, scheduledTime: "1970-01-01T00:00:01Z" },
      "Asked for, as a backfill",
      { backfill: true, repeats: 1000 },
    ],
    [{ requestedBy: "errand:sender:ci" }, "Webhook from sender ci", {}],
  ])("is a request for %j", (spec, message, want) => {
    expect(triggerOf({ metadata: { creationTimestamp }, spec })).toEqual({
      cause: { type: "Manual", message },
      at: 5000,
      ...want,
    });
  });

  test("is its parent's step for a child", () => {
    const { cause } = triggerOf({ metadata: {}, spec: { parent: { name: "top", step: "call" } } });
    expect(cause).toEqual({ type: "Step", message: "Step call of run top" });
  });

  const read = (trigger, text = JSON.stringify(trigger), { name = runName("job", "u", trigger), ...spec } = {}) => {
    const annotations = { "errand.dev/trigger": text, "errand.dev/errand-uid": "u" };
    return triggerOf({ metadata: { name, annotations }, spec: { errand: "job", ...spec } });
  };

  test.each([
    { cause, at: 0, slot: 60_000, catchUp: true },
    { cause: { type: "Once", message: "" }, at: 1, sequence: 1 },
    { cause: { type: "After", message: "" }, at: 1, sequence: 1 },
    { cause: { type: "Rollout", message: "" }, at: 1, sequence: 1, rollouts: { api: "t1" } },
  ])("is read back from its annotation (%#)", (trigger) => {
    expect(read(trigger)).toEqual(trigger);
    expect(runName("job", "u", trigger)).toMatch(trigger.slot ? /^job-60-\w{6}$/ : /^job-1-\w{6}$/);
  });

  test.each([
    { name: "another" },
    { parameters: { A: "1" } },
    { sealedParameters: { A: "x" } },
    { key: "k" },
    { resume: "first" },
    { startAfter: creationTimestamp },
    { scheduledTime: creationTimestamp },
    { overrideFreeze: true },
    { requestedBy: "ana" },
    { note: "urgent" },
    { parent: { name: "top", step: "call" } },
  ])("is not taken from the annotation of a run with %j", (own) => {
    const { cause: found, slot } = read({ cause, at: 1, slot: 1000 }, undefined, own);
    expect([found.type, slot]).toEqual([own.parent ? "Step" : "Manual", undefined]);
  });

  test.each([
    [{ cause: "Schedule" }],
    [{ cause: { ...cause, type: "Other" } }],
    [{ cause: { ...cause, message: 1 } }],
    [{ at: "1" }],
    [{ at: -1 }],
    [{ at: 0.5 }],
    [{ at: 1e14 }],
    [{ slot: 1000 }],
    [{ sequence: undefined }],
    [{}, "null"],
    [{}, "{"],
  ])("is not taken from one with %j %s", (change, text = undefined) => {
    expect(read({ cause, at: 1, sequence: 1, ...change }, text).cause.type).toBe("Manual");
  });
});
