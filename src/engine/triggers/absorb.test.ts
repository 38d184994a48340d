import { describe, expect, test } from "vitest";
import {
  activeRun,
  because,
  finishedRun,
  inputsAt,
  queuedRun,
  servedAt,
  unstartedRun,
} from "../../../test/support/engine.js";
import { absorb, isRecorded, successTimeOf, withOnceKey } from "./absorb.js";

test("runs that share a logicalTime are all recorded, in whatever order they are read", () => {
  const definition = { createdAt: 0 };
  const runs = ["a", "c", "b"].map((name) => ({
    name,
    trigger: { cause: { type: "Manual", message: "" }, at: 0 },
    createdAt: 0,
    state: { phase: "Failed", steps: [], finish: { at: 1000, logicalTime: 1000 } },
  }));
  const memory = absorb({}, runs, definition, 2000);
  expect(runs.map((run) => isRecorded(memory, run, definition, 2000))).toEqual([true, true, true]);
});

test("runs are learnt from in the order of their starts, however they are read", () => {
  const [first, second] = [
    finishedRun(1, "Succeeded", { inputs: inputsAt("a") }),
    activeRun(3, { inputs: inputsAt("a") }),
  ];
  const want = servedAt("a", { logicalTime: 3, succeeded: true });
  expect(absorb({}, [first, second], { createdAt: 0 }, 0).served).toEqual(want);
  expect(absorb({}, [second, first], { createdAt: 0 }, 0).served).toEqual(want);
});

describe("what a definition learns from a run", () => {
  const learn = (memory, runs, definition = {}) => absorb(memory, runs, { createdAt: 0, ...definition }, 0);
  const once = { key: "v1", edit: "e" };
  const failed = { why: because("Error", "Exit 3") };
  const failure = because("Error", "Run run did not succeed: Exit 3");
  const earlier = { logicalTime: 5, name: "m", phase: "Succeeded" };

  test.each([
    ["a queued run is not the last", queuedRun(), earlier],
    ["nor is a skipped one", unstartedRun(9, "Skipped"), earlier],
    ["nor one that started earlier", finishedRun(4, "Failed", { name: "z" }), earlier],
    [
      "a run under way has no reason yet",
      activeRun(6, { name: "a", state: failed }),
      { logicalTime: 6, name: "a", phase: "Running", cause: "Manual", startedAt: 6000 },
    ],
    [
      "one that never started counts from its end",
      unstartedRun(7, "Failed", { state: failed }),
      { logicalTime: 7, name: "run", phase: "Failed", reason: "Error", cause: "Manual", finishedAt: 7000 },
    ],
  ])("%s", (_name, run, want) => {
    expect(learn({ lastRun: earlier }, [run]).lastRun).toEqual(want);
  });

  test.each([
    [
      "a first claim",
      undefined,
      activeRun(3, { inputs: inputsAt("a", { once }) }),
      servedAt("a", { once, logicalTime: 3, since: 3 }),
    ],
    [
      "an older claim changes nothing",
      servedAt("b", { logicalTime: 4, since: 4 }),
      finishedRun(3, "Succeeded", { inputs: inputsAt("a") }),
      servedAt("b", { logicalTime: 4, since: 4 }),
    ],
    [
      "a repeat keeps the success of its revision",
      servedAt("a", { succeeded: true }),
      finishedRun(3, "Failed", { inputs: inputsAt("a"), state: failed }),
      servedAt("a", { logicalTime: 3, succeeded: true, failure }),
    ],
    [
      "another revision does not",
      servedAt("a", { succeeded: true }),
      activeRun(3, { inputs: inputsAt("b") }),
      servedAt("b", { logicalTime: 3, since: 3 }),
    ],
    [
      "nor one that changed under a run",
      servedAt("a", { succeeded: true, stale: true }),
      activeRun(3, { inputs: inputsAt("a") }),
      servedAt("a", { logicalTime: 3, since: 3 }),
    ],
    [
      "the same claim stays stale",
      servedAt("a", { stale: true }),
      activeRun(1, { inputs: inputsAt("a") }),
      servedAt("a", { stale: true }),
    ],
    [
      "an earlier run of the revision can succeed for it",
      servedAt("a", { logicalTime: 4 }),
      finishedRun(1, "Succeeded", { inputs: inputsAt("a") }),
      servedAt("a", { logicalTime: 4, succeeded: true }),
    ],
    [
      "but not fail for it",
      servedAt("a", { logicalTime: 4 }),
      finishedRun(1, "Failed", { inputs: inputsAt("a") }),
      servedAt("a", { logicalTime: 4 }),
    ],
    [
      "a failure with no reason goes by its phase",
      servedAt("a"),
      finishedRun(1, "Canceled", { inputs: inputsAt("a") }),
      servedAt("a", { failure: because("Canceled", "Run run did not succeed: ") }),
    ],
    ["a run without a claim serves nothing", servedAt("a"), finishedRun(3, "Succeeded"), servedAt("a")],
  ])("%s", (_name, served, run, want) => {
    expect(learn({ served }, [run]).served).toEqual(want);
  });

  test("runs are taken in the order of their starts", () => {
    const runs = [
      activeRun(5, { inputs: inputsAt("a") }),
      unstartedRun(4, "Canceled"),
      finishedRun(2, "Succeeded", { inputs: inputsAt("a") }),
    ];
    expect(learn({}, runs).served).toEqual(servedAt("a", { logicalTime: 5, since: 2, succeeded: true }));
  });

  test("a claim moves cursors forward only", () => {
    const memory = { after: { a: 7, b: 1, c: 2 }, rollouts: { api: "1", web: "1" }, requests: { made: 5, served: 2 } };
    const claiming = (others) => learn(memory, [activeRun(9, { inputs: inputsAt("a", others) })]);
    expect(claiming({ after: { a: 3, b: 4, d: 6 }, rollouts: { api: "2" }, requests: 4 })).toMatchObject({
      after: { a: 7, b: 4, c: 2, d: 6 },
      rollouts: { api: "2", web: "1" },
      requests: { made: 5, served: 4 },
    });
    expect(claiming({})).toMatchObject(memory);
    const { after, rollouts } = learn({}, [activeRun(9, { inputs: inputsAt("a") })]);
    expect([after, rollouts]).toEqual([undefined, undefined]);
  });

  test.each([
    ["succeeded", "Succeeded", ["v1"]],
    ["succeeded", "Failed", undefined],
    ["started", "Failed", ["v1"]],
    [undefined, "Failed", undefined],
  ])("a once key that lasts until %s, after a run has %s", (until, phase, want) => {
    const run = finishedRun(1, phase, { inputs: inputsAt("a", { once }) });
    expect(learn({}, [run], { once: until && { ...once, until } }).onceKeys).toEqual(want);
  });

  test("the newest 100 once keys are kept, each once", () => {
    const onceKeys = Array.from({ length: 100 }, (_, at) => `v${at}`);
    expect(withOnceKey({ onceKeys }, "v0")).toEqual({ onceKeys });
    expect(withOnceKey({ onceKeys }, "new")).toEqual({ onceKeys: [...onceKeys.slice(1), "new"] });
  });

  test("an output remembers the newest run that finished writing it", () => {
    const state = { outputs: ["old", "new", "first"].map((name) => ({ kind: "Secret", name })) };
    const outputs = { "Secret/old": 2, "Secret/new": 8 };
    expect(learn({ outputs }, [activeRun(5, { state })]).outputs).toEqual(outputs);
    expect(learn({ outputs }, [finishedRun(5, "Failed", { state })]).outputs).toEqual({
      "Secret/old": 5,
      "Secret/new": 8,
      "Secret/first": 5,
    });
    expect(learn({}, [finishedRun(5, "Failed")]).outputs).toBeUndefined();
  });

  test.each([
    ["a claimed success fires after", finishedRun(5, "Succeeded", { inputs: inputsAt("a") }), {}, [6000, 6]],
    ["an older one does not", finishedRun(1, "Succeeded", { inputs: inputsAt("a") }), {}, [3000, 3]],
    ["one without a claim only clears alarms", finishedRun(5, "Succeeded"), {}, [6000, 3]],
    ["unless alarms go by triggers", finishedRun(5, "Succeeded"), { alarmsFollowTriggers: true }, [3000, 3]],
    ["a failure does neither", finishedRun(5, "Failed", { inputs: inputsAt("a") }), {}, [3000, 3]],
  ])("%s", (_name, run, definition, want) => {
    const memory = learn({ lastSuccessAt: 3000, successLogicalTime: 3 }, [run], definition);
    expect([memory.lastSuccessAt, memory.successLogicalTime]).toEqual(want);
  });

  test("a run is recorded once it has been absorbed", () => {
    const run = finishedRun(1, "Succeeded");
    expect([{}, learn({}, [run])].map((memory) => isRecorded(memory, run, {}, 0))).toEqual([false, true]);
  });

  test.each([
    ["its run's end", { successLogicalTime: 4, lastSuccessAt: 9000 }, 4000, 4000],
    ["the last success, once that run is pruned", { successLogicalTime: 7, lastSuccessAt: 9000 }, 9000, 9000],
    ["unknown if it lies ahead", { successLogicalTime: 4 }, 3999, undefined],
    ["unknown with no success", {}, 9000, undefined],
  ])("the time of the success that fires after is %s", (_name, memory, now, want) => {
    expect(successTimeOf(memory, [queuedRun(), finishedRun(1, "Succeeded"), finishedRun(3, "Succeeded")], now)).toBe(
      want,
    );
  });
});

test.each([
  ["m", "z"],
  ["z", "m"],
])("of two runs with one logical time, the later name is the last (%s first)", (...names) => {
  const runs = names.map((name) => finishedRun(1, "Failed", { name }));
  expect(absorb({}, runs, {}, 0).lastRun.name).toBe("z");
});
