import { describe, expect, test } from "vitest";
import { attemptWith, because, observedPod } from "../../../test/support/engine.js";
import { GateQueues } from "../../controllers/gate-queues.js";
import { singleStep } from "../../model/pipeline.js";
import { loanKey, NO_RETRY } from "../../model/plan.js";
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
  const decision = ({ state, ...given } = {}) => {
    const local = { place: queues.placeOf("late"), queueAt: queues.in("n"), nextTurn: 1, calls: new Map() };
    return decideStarted({
      ...NO_WORKLOADS,
      ...late,
      ...local,
      run: { ...late.run, state: { ...late.run.state, ...state } },
      now,
      pipeline: singleStep(plan),
      replies: {},
      ...given,
    });
  };
  const decide = (given) => {
    const { place, stages } = decision(given);
    queues.place("late", place, 0);
    woken.length = 0;
    return stages.flat().map(({ kind, state }) => state?.why.reason ?? kind);
  };
  const hold = (name, held) =>
    queues.place(name, placeAs("holding", { ...factsOf(name, 3, queued), controls: { gates: [held] } }), 0);
  return { queues, woken, decision, decide, hold };
}

describe.each([
  ["a lock", lock, "blocked"],
  ["a limit that skips", { ...lock, whenFull: "skip" }, "blocked"],
  ["a limit with no room to wait", { ...lock, maxWaiting: 0 }, "blocked"],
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

test("a gate that only counts holds no late start", () => {
  expect(race({ ...lock, whenFull: "ignore" }).decide()).toEqual(["Starting", "createWorkloads"]);
});

test("a lock that was added since holds no late start", () => {
  const { queues, decide, hold } = race(lock);
  const added = { ...lock, key: "lock/cache" };
  queues.leave("other");
  hold("third", added);
  expect(decide({ controls: { gates: [lock, added] } })).toEqual(["Starting", "createWorkloads"]);
});

const withAttempts = (...attempts) => ({ state: { steps: [{ start: { at: now }, attempts }] } });
const made = attemptWith(undefined, { uid: "u" });

test.each([
  ["waits if it has no attempt yet", withAttempts(), "ready"],
  ["or only those of the run that it resumes", withAttempts(attemptWith("succeeded", { resumed: true })), "ready"],
  ["or one pod still to make", withAttempts(made, attemptWith(undefined, { index: 1 })), "ready"],
  ["goes on if its pod is seen", { observed: new Map([observedPod("pod")]) }, "holding"],
  ["or is on its way", { expected: new Map([["pod", { at: now, uid: "u" }]]) }, "holding"],
  ["or is on record", withAttempts(made), "holding"],
  ["or will never be made", withAttempts(attemptWith("failed", { uid: undefined })), "holding"],
])("a started run at a full gate %s", (_name, given, want) => {
  expect(race(lock).decision(given).place.state).toBe(want);
});

test.each([
  [{}, [[{ kind: "storeState", urgent: false }]]],
  [{ statusDenied: { ...because("Denied"), since: now } }, []],
  [{ statusRefused: because("Large") }, []],
])("a late start says in the background why it waits, unless it cannot (%#)", (replies, stages) => {
  expect(race(lock).decision({ replies }).stages).toMatchObject(stages);
});

test.each([
  ["no time of its own", {}, undefined],
  ["a cancel to come", { controls: { gates: [lock], cancelAt: now + 5 } }, now + 5],
  ["its time limit", { pipeline: { ...singleStep(plan), runMs: 7 } }, now + 7],
])("a late start that waits wakes at %s", (_name, given, want) => {
  expect(race(lock).decision(given).wakeAt).toBe(want);
});

test("a child that started on its parent's place waits while a sibling has that, and looks again", () => {
  const { queues, decision, hold } = race(lock);
  const key = loanKey("other", lock.key);
  const child = {
    controls: { gates: [lock], ancestors: ["other"] },
    state: { start: { at: now, logicalTime: 1, gates: [key] } },
  };
  hold("sibling", { ...lock, key });
  expect(decision(child)).toMatchObject({ place: { state: "ready" }, wakeAt: now + 15_000 });
  queues.leave("sibling");
  expect(decision(child).place.state).toBe("holding");
});
