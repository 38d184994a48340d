import { expect, test } from "vitest";
import { attemptWith, because, podPlan } from "../../../test/support/engine.js";
import { follow, stop } from "./attempt.js";
import { rulesOf } from "./kinds/workload.js";

const why = because("Stuck", "No node");
const timeouts = { pendingMs: 10_000, attemptMs: 20_000 };
const followAt = (now, attempt, seen, plan) =>
  follow(attemptWith(undefined, attempt), seen, rulesOf(podPlan({ timeouts, ...plan })), now);

test.each([
  [
    "its creation",
    { why },
    undefined,
    {},
    11_000,
    because("PendingTimeout", "Pod p0-1 did not start within 10s: No node"),
  ],
  [
    "its release",
    { notes: { releasedAt: 3000 } },
    {},
    {},
    13_000,
    because("PendingTimeout", "Pod p0-1 did not start within 10s"),
  ],
  [
    "its Job's release",
    { startedAt: 2000 },
    { releasedAt: 4000 },
    {},
    24_000,
    because("AttemptTimeout", "Pod p0-1 ran for longer than 20s"),
  ],
  [
    "its start",
    { startedAt: 2000, why },
    undefined,
    {},
    22_000,
    because("AttemptTimeout", "Pod p0-1 ran for longer than 20s"),
  ],
  [
    "the start of what it watches",
    { startedAt: 2000, why },
    undefined,
    { onlyWatches: true },
    22_000,
    because("AttemptTimeout", "Pod p0-1 ran for longer than 20s: No node"),
  ],
  [
    "its creation, while its collector has not started",
    { startedAt: 2000 },
    { pending: true },
    {},
    11_000,
    because("PendingTimeout", "Pod p0-1 did not start within 10s"),
  ],
  [
    "its creation, if it is held and its run must end",
    {},
    { suspended: true, why },
    { timeouts: { heldMs: 5000 } },
    6000,
    because("PendingTimeout", "Pod p0-1 was not admitted within 5s, and its run must end: No node"),
  ],
])("an attempt's time counts from %s", (_name, attempt, seen, plan, at, want) => {
  const [before, then] = [at - 1, at].map((now) => followAt(now, attempt, seen, plan));
  expect([before.attempt.verdict, before.wakeAt]).toEqual([undefined, at]);
  expect([then.attempt.verdict, then.attempt.why, then.attempt.notes]).toEqual(["stopped", want, undefined]);
});

test.each([
  ["while it is held", {}, { suspended: true }, {}],
  ["to start, if none is set", {}, undefined, { timeouts: {} }],
  ["or to run", { startedAt: 1 }, undefined, { timeouts: { pendingMs: 1 } }],
  ["once it has a verdict", {}, { verdict: "failed" }, {}],
])("it has no time limit %s", (_name, attempt, seen, plan) => {
  const followed = followAt(99_000, attempt, seen, plan);
  expect([followed.attempt.verdict, followed.wakeAt]).toEqual([seen?.verdict, undefined]);
});

test.each([
  [{ confirmBy: 50_001 }, [undefined, 50_001, true]],
  [{ confirmBy: 60_000, events: { dueAt: 50_001 } }, [undefined, 50_001, true]],
  [{ confirmBy: 60_000, events: { dueAt: 50_000 } }, [undefined, 60_000, true]],
  [{ confirmBy: 50_000 }, ["stopped", undefined, undefined]],
])("an exit 0 is not timed out while it is confirmed: %j", (seen, want) => {
  const { attempt, wakeAt, closing } = followAt(50_000, {}, seen);
  expect([attempt.verdict, wakeAt, closing]).toEqual(want);
});

const stopped = { verdict: "stopped", why };
test.each([
  [
    "what is seen",
    {},
    { uid: "u", startedAt: 2, verdict: "failed", why, exitCode: 3, ended: true, endedAt: 4 },
    { uid: "u", startedAt: 2, verdict: "failed", why, exitCode: 3, endedAt: 4 },
  ],
  [
    "its verdict, and how the task then exited",
    { ...stopped, startedAt: 1 },
    { startedAt: 2, verdict: "succeeded", exitCode: 0, ended: true, doubt: why },
    { ...stopped, startedAt: 1, exitCode: 0, endedAt: 9000 },
  ],
  ["the first exit code", { ...stopped, exitCode: 3 }, { exitCode: 0, endedAt: 4 }, { ...stopped, exitCode: 3 }],
  ["no obstacle that has passed", { why, exitCode: 0 }, { unexplained: true }, {}],
  ["a doubt", {}, { doubt: why }, { notes: { doubt: why } }],
  [
    "also when it no longer shows",
    { notes: { doubt: why } },
    { suspended: true },
    { notes: { doubt: why, held: true } },
  ],
  ["until it is cleared", { notes: { doubt: why } }, { doubt: null }, {}],
  ["when Events are due", {}, { events: { dueAt: 1 } }, { notes: { events: { dueAt: 1 } } }],
  ["its release", { notes: { held: true } }, {}, { notes: { releasedAt: 9000 } }],
  [
    "which was before its first start",
    { notes: { held: true } },
    { startedAt: 7000 },
    { startedAt: 7000, notes: { releasedAt: 7000 } },
  ],
  [
    "but not a second release",
    { startedAt: 2000, notes: { held: true } },
    { startedAt: 2000 },
    { startedAt: 2000, notes: { releasedAt: 9000 } },
  ],
  ["its kind's own notes", {}, { notes: { restart: {} } }, { notes: { restart: {} } }],
])("it keeps %s", (_name, attempt, seen, want) => {
  expect(followAt(9000, attempt, seen).attempt).toEqual(attemptWith(undefined, want));
});

const [more, starved] = [{ retry: { outOfMemory: true } }, { verdict: "failed", outOfMemory: ["task"] }];
test.each([
  ["are noted if the next attempt gets more", {}, starved, more, ["task"]],
  ["not otherwise", {}, starved, {}, undefined],
  ["nor after it was stopped", { verdict: "stopped" }, starved, more, undefined],
  ["nor while nothing is seen", {}, undefined, more, undefined],
])("the containers that ran out of memory %s", (_name, attempt, seen, plan, want) => {
  expect(followAt(9000, attempt, seen, plan).attempt.outOfMemory).toEqual(want);
});

test("an attempt that would get more memory times out like any other", () => {
  expect(followAt(11_000, {}, {}, more).attempt.why.reason).toBe("PendingTimeout");
});

test("an attempt with a verdict has no time limit left to wake for", () => {
  expect(followAt(9000, { startedAt: 2000 }, { verdict: "failed" }).wakeAt).toBeUndefined();
});

test("a stop changes no verdict", () => {
  expect(stop(attemptWith("succeeded"), why)).toEqual(attemptWith("succeeded"));
});
