import { expect, test } from "vitest";
import { overflow } from "./gates.js";

const gates = [{ key: "k", label: "the gate", reason: "Busy", limit: 1, whenFull: "wait", maxWaiting: 1 }];
const queued = (name, state = "ready") => ({ name, rank: [0, 0], gates, state });

test.each([
  ["one about to start leaves room to wait", [], [queued("a")], undefined],
  ["one not yet examined does too", [], [queued("a", "unexamined")], undefined],
  ["one that waits for a holder does not", [queued("h", "holding")], [queued("a")], "QueueFull"],
  ["one that is blocked does not", [], [queued("a", "blocked")], "QueueFull"],
])("of the runs ahead, %s", (_name, holders, ahead, reason) => {
  const last = queued("z");
  const waiters = [...ahead, last];
  const contenders = waiters.filter(({ state }) => state !== "blocked");
  const line = { holders: new Set(holders), waiters, contenders, orphanedWorkloads: new Map() };
  expect(overflow(last, () => line)?.reason).toBe(reason);
});
