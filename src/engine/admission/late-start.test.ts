import { describe, expect, test } from "vitest";
import { GateQueues } from "../../controllers/gate-queues.js";
import { singleStep } from "../../model/pipeline.js";
import { NO_RETRY } from "../../model/plan.js";
import { NO_WORKLOADS } from "../run/workload.js";
import { decideStarted } from "./late-start.js";
import { placeAs } from "./place.js";
import { gatesOf } from "./policies.js";

const now = 100_000;
const plan = { kind: "Pod", indexes: 1, parallelism: 1, until: "AllSucceed", retry: NO_RETRY, timeouts: {} };
const lock = { key: "lock/db", label: "lock db", reason: "Locked", limit: 1, whenFull: "wait" };
const [policy] = gatesOf([{ name: "backups", limit: 1 }]);

/** `late` was queued when this process last looked, and `other` has been given the gate since. */
function race(gate, wasIn = "unexamined") {
  const woken = [];
  const queues = new GateQueues((id) => woken.push(id));
  const factsOf = (name, createdAt, state) => ({
    object: { metadata: { uid: name, namespace: "n", resourceVersion: "3" } },
    run: { name, createdAt, state },
    controls: { gates: [gate] },
  });
  const queued = { phase: "Queued", steps: [] };
  queues.place("late", placeAs(wasIn, factsOf("late", 1, queued)), 0);
  queues.place("other", placeAs("holding", factsOf("other", 2, queued)), 0);
  const attempts = [{ name: "pod", index: 0, number: 1, createdAt: now }];
  const late = factsOf("late", 1, {
    phase: "Pending",
    start: { at: now, logicalTime: 1, gates: [gate.key] },
    steps: [{ start: { at: now }, attempts }],
  });
  const decide = (given = {}) => {
    const local = { place: queues.placeOf("late"), queueAt: queues.in("n"), nextTurn: 1, calls: new Map() };
    const { place, stages } = decideStarted({
      ...NO_WORKLOADS,
      ...late,
      ...local,
      now,
      pipeline: singleStep(plan),
      replies: {},
      ...given,
    });
    queues.place("late", place, 0);
    woken.length = 0;
    return stages.flat().map(({ kind, state }) => state?.why.reason ?? kind);
  };
  return { queues, woken, decide };
}

describe.each([
  ["a lock", lock, "blocked"],
  ["a limit that skips", { ...lock, whenFull: "skip" }, "blocked"],
  ["a policy's limit", policy, "unexamined"],
])("a start that lands late, at %s", (_, gate, wasIn) => {
  test("makes no pod while another run holds the gate, and goes on once that has left", () => {
    const { queues, woken, decide } = race(gate, wasIn);
    expect([decide(), decide()]).toEqual([[gate.reason], [gate.reason]]);
    queues.leave("other");
    expect(woken).toContain("late");
    expect(decide()).toEqual(["Starting", "createWorkloads"]);
    expect(queues.placeOf("late").state).toBe("holding");
  });

  test("can be canceled meanwhile", () => {
    const { decide } = race(gate, wasIn);
    decide();
    expect(decide({ controls: { gates: [gate], cancelAt: 0 } })).toEqual(["Ending"]);
  });
});

test("a run that this process admitted is not held, whoever else is at its gate", () => {
  expect(race(lock, "holding").decide()).toEqual(["Starting", "createWorkloads"]);
});
