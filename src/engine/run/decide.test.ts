import { describe, expect, test } from "vitest";
import { activeRun, attemptWith, because, podPlan, startedStep } from "../../../test/support/engine.js";
import { FINALIZER } from "../../model/marks.js";
import { singleStep } from "../../model/pipeline.js";
import { NO_RETRY } from "../../model/plan.js";
import { withOneStep } from "../../model/stored/run.js";
import { decideCleanup } from "./cleanup.js";
import { decideProgress } from "./decide.js";
import { NO_WORKLOADS } from "./workload.js";

const now = 100_000;
const plan = {
  kind: "Pod",
  indexes: 1,
  parallelism: 1,
  until: "AllSucceed",
  retry: NO_RETRY,
  timeouts: {},
  stopBy: "deadline",
  collect: "never",
};
const collecting = { ...plan, collect: "onSuccess" };
const attempt = { name: "pod", index: 0, number: 1, createdAt: now - 4000 };
const state = { phase: "Pending", start: { at: 0, logicalTime: 1, gates: [] }, attempts: [attempt] };
const object = { metadata: { uid: "u", namespace: "n", resourceVersion: "3" } };
const started = {
  ...NO_WORKLOADS,
  now,
  logicalTime: 7,
  object,
  run: { name: "r", createdAt: 0, state: withOneStep(state) },
  controls: { gates: [] },
  plan,
  replies: {},
};

function podSeen(observation, metadata = {}) {
  const workload = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "pod", finalizers: [FINALIZER], ...metadata },
    spec: { nodeName: "node" },
  };
  return { workload, pods: [workload], observation: { uid: "p", startedAt: now - 1000, ended: false, ...observation } };
}
const seen = (...args) => new Map([["pod", podSeen(...args)]]);
const done = seen({ verdict: "succeeded", ended: true });
const refused = (final) => ({ createsRefused: new Map([["pod", { reason: "Refused", message: "", final }]]) });
const why = (reason) => ({ reason, message: "" });
const canceled = { controls: { gates: [], cancelAt: 0 } };
const absent = { gone: new Set(["pod"]) };
const creating = { task: "createWorkloads", since: now };
const stopping = {
  ...state,
  attempts: [{ ...attempt, verdict: "stopped" }],
  ending: { outcome: "Canceled", why: why("Canceled") },
};
const saving = (ms) => ({ observed: done, plan: collecting, underway: { task: "saveOutputs", since: now - ms } });
const adoptionDenied = (ms) => ({ adoption: {}, replies: { adoptionDenied: { since: now - ms } } });

const deletedRun = { object: { metadata: { ...object.metadata, deletionTimestamp: "t" } } };

function decide(given) {
  const { underway, replies, firstSave, plan, runMs } = { ...started, ...given };
  const pipeline = { ...singleStep(plan), runMs };
  return decideProgress({
    ...started,
    ...given,
    pipeline,
    calls: new Map([[undefined, { underway, replies, firstSave }]]),
  });
}

function outline({ stages }) {
  const show = ({ kind, state, stop }) => (state ? `${state.phase}/${state.why.reason}` : (stop?.kind ?? kind));
  return stages.flat().map(show).join(" ");
}

test.each([
  ["creates a pod that it has named", {}, "Pending/Starting createWorkloads"],
  [
    "does not create one whose UID it remembers",
    { expected: new Map([["pod", { uid: "p", at: now }]]) },
    "Pending/Starting",
  ],
  ["says why a create was refused, and does not insist", { replies: refused(false) }, "Pending/Refused"],
  ["ends if the refusal is final", { replies: refused(true) }, "Pending/Ending"],
  ["follows its pod", { observed: seen() }, "Running/Running"],
  [
    "stores a cancel before it stops the pod",
    { observed: seen(), controls: { gates: [], cancelAt: 0 } },
    "Running/Ending deadline",
  ],
  ["finishes before it frees its gates", { observed: done }, "Succeeded/Succeeded releaseGates"],
  ["fails if its pod is gone", { gone: new Set(["pod"]) }, "Failed/PodDeleted releaseGates"],
  ["stores the verdict before the outputs", { observed: done, plan: collecting }, "Running/Saving saveOutputs"],
  [
    "opens the log of a pod that is being deleted",
    { observed: seen({ verdict: "succeeded" }, { deletionTimestamp: "t" }), plan: collecting },
    "followLog Running/Ending",
  ],
  [
    "says why a save is slow",
    { observed: done, plan: collecting, replies: { saveDelayed: why("Slow") } },
    "Running/Slow",
  ],
  [
    "succeeds once its outputs are stored",
    { observed: done, plan: collecting, replies: { saved: { stored: [] } } },
    "Succeeded/Succeeded releaseGates",
  ],
  [
    "fails if they cannot be",
    { observed: done, plan: collecting, replies: { saved: { stored: [], problem: why("OutputLost") } } },
    "Failed/OutputLost releaseGates",
  ],
  ["stores nothing while its creates are under way", { underway: creating }, ""],
  [
    "stores a cancel while they are, and withdraws them",
    { underway: creating, ...canceled, ...absent },
    "withdraw Pending/Ending",
  ],
  [
    "stores a timeout while they are",
    { underway: creating, plan: { ...plan, timeouts: { pendingMs: 1000 } } },
    "withdraw Pending/Ending",
  ],
  [
    "does not wait long for a withdrawn create",
    { underway: { ...creating, withdrawnAt: now - 500 }, ...absent, run: { state: withOneStep(stopping) } },
    "Canceled/Canceled releaseGates",
  ],
  ["lets a save that hangs go on", saving(60_000), ""],
  ["lets it go on through a cancel", { ...saving(60_000), ...canceled }, ""],
  ["lets it go on past its timeout", { ...saving(60_000), runMs: now }, ""],
  ["lets a young save go on through a deletion", { ...saving(1000), ...deletedRun }, ""],
  [
    "cuts a save that hangs for a deletion",
    { ...saving(2000), ...deletedRun },
    "withdraw Canceled/Deleted releaseGates",
  ],
  [
    "bears longer with a save that began after the deletion",
    { ...saving(2000), ...deletedRun, firstSave: { at: now - 2000, interrupted: true } },
    "",
  ],
  [
    "is stopped if it cannot be adopted",
    { observed: seen(), adoption: {}, replies: { adoptionRefused: why("AdoptionRefused") } },
    "Running/Ending deadline",
  ],
  ["waits to finish while its adoption is denied", { observed: done, ...adoptionDenied(29_000) }, ""],
  ["does not wait for ever", { observed: done, ...adoptionDenied(30_000) }, "Succeeded/Succeeded releaseGates"],
  [
    "fails if its status will not fit",
    { observed: seen(), replies: { statusRefused: why("StatusRefused") } },
    "Failed/StatusRefused releaseGates",
  ],
  [
    "keeps its success if only the last status will not fit",
    { observed: done, replies: { statusRefused: why("StatusRefused") } },
    "Succeeded/Succeeded releaseGates",
  ],
])("a started run %s", (_name, given, want) => {
  expect(outline(decide(given))).toBe(want);
});

test("a pod that has failed keeps its name taken while a second try at its create is under way", () => {
  const retried = {
    nameOf: () => "next",
    observed: seen({ verdict: "failed", ended: true }),
    plan: { ...plan, retry: { ...NO_RETRY, maxAttempts: 2 } },
  };
  expect(outline(decide(retried))).toContain("removeFinalizer");
  expect(outline(decide({ ...retried, underway: { ...creating, withdrawnAt: now } }))).not.toContain("removeFinalizer");
});

test("a refused create is tried again after half the time that it has waited", () => {
  expect(decide({ replies: refused(false) }).wakeAt).toBe(now + 2000);
});

test.each([
  ["keeps its gates while its pod runs", { observed: seen() }, "holding"],
  ["keeps them for its outputs", { observed: done, plan: collecting }, "holding"],
  ["frees them once nothing is left to do", { observed: done }, "blocked"],
])("a run whose status is denied %s", (_name, given, want) => {
  const decision = decide({ ...given, replies: { statusDenied: { since: now } } });
  expect(decision).toMatchObject({ place: { state: want }, stages: [], wakeAt: now + 250 });
});

describe("a finished run", () => {
  const finished = {
    now,
    object,
    run: { state: { steps: [stopping], finish: { at: now - 1000 } } },
    controls: {},
    finalizer: { name: FINALIZER, until: "recorded" },
    workloads: [],
    unrecorded: false,
  };
  const deleted = { metadata: { deletionTimestamp: "t" } };
  const untilDeleted = { name: "theirs", until: "deleted" };
  const notification = { id: "", time: "", channel: "", type: "", source: "", text: "" };
  const expired = { finalizer: undefined, controls: { ttlMs: 1000 } };

  test.each([
    ["loses its finalizer", {}, "removeFinalizer"],
    ["keeps it until its definition has recorded it", { unrecorded: true }, ""],
    [
      "does not keep it for a notification",
      { object: { ...object, status: { outbox: [notification] } } },
      "removeFinalizer",
    ],
    ["keeps one that lasts until it is deleted", { finalizer: untilDeleted }, ""],
    [
      "deletes its pods first where its API says so",
      { finalizer: untilDeleted, object: deleted, workloads: [podSeen({ ended: true }, { finalizers: [] })] },
      "delete",
    ],
    ["stops a pod that appeared late", { finalizer: undefined, workloads: [podSeen()] }, "delete removeFinalizer"],
    [
      "stops a pod that its status had no room for",
      { finalizer: undefined, workloads: [podSeen()], run: { state: { steps: [], why: why("StatusRefused") } } },
      "delete removeFinalizer",
    ],
    [
      "keeps its pod and itself while a create is unanswered",
      { isCalling: true, workloads: [podSeen({ ended: true })] },
      "",
    ],
    ["waits for no create if it has no pod", { isCalling: true }, "removeFinalizer"],
    ["is deleted after its time to live", expired, "delete"],
    ["is kept for a notification", { ...expired, object: { ...object, status: { outbox: [notification] } } }, ""],
  ])("%s", (_name, given, want) => {
    expect(outline(decideCleanup({ ...finished, ...given }))).toBe(`releaseGates ${want}`.trim());
  });
});

describe("a run of several steps", () => {
  const step = (name, others, plan) => ({ name, needs: [], when: "Success", plan: podPlan(plan), ...others });
  const at = (name, verdict, others) => startedStep([attemptWith(verdict, { name, uid: "u", ...others })], { name });
  const decideFor = (steps, states, { state, pipeline, controls, ...given } = {}) => {
    const decision = decideProgress({
      ...started,
      run: activeRun(0, { state: { steps: states, ...state } }),
      pipeline: { steps, ...pipeline },
      controls: { gates: [], ...controls },
      calls: new Map(),
      nameOf: ({ step }) => step,
      ...given,
    });
    const write = decision.stages.flat().find(({ kind }) => kind === "storeState");
    return { ...decision, write, state: write?.state };
  };
  const one = (given, attempt) => decideFor([step("a")], [at("a", undefined, attempt)], given);

  test.each([
    ["nothing", {}, undefined],
    ["a cancel to come", { controls: { cancelAt: now + 1 } }, 1],
    ["not one that has come", { controls: { cancelAt: now } }, undefined],
    ["its timeout", { pipeline: { runMs: now + 2 } }, 2],
    ["turning slow", { controls: { warnAfterMs: now + 3 } }, 3],
    ["a pod that no watch shows", { unwatched: true }, 15_000],
    ["another try at its finalizer", adoptionDenied(0), 250],
  ])("wakes for %s", (_name, given, ms) => {
    expect(one(given).wakeAt).toBe(ms && now + ms);
  });

  test.each([
    ["beside its first pod", undefined, [["storeState"], ["createWorkloads", "adopt"]]],
    ["before it, if a request key depends on the run", "k", [["storeState"], ["adopt"], ["createWorkloads"]]],
  ])("gets its finalizer %s", (_name, key, want) => {
    const { stages } = decideFor([step("a")], [], { adoption: {}, run: activeRun(0, { key }) });
    expect(stages.map((stage) => stage.map(({ kind }) => kind))).toEqual(want);
  });

  test("is stored as slow at its time, even while it creates", () => {
    const calls = new Map([["a", { underway: creating, replies: {} }]]);
    const slowAfter = (warnAfterMs, state) => one({ controls: { warnAfterMs }, calls, state }).state?.slow;
    expect([slowAfter(now), slowAfter(now + 1), slowAfter(undefined), slowAfter(now, { slow: true })]).toEqual([
      true,
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("says that it took too long, and finishes at this logical time", () => {
    expect(one({ pipeline: { runMs: now } }).state.ending).toEqual({
      outcome: "Failed",
      why: because("RunTimeout", "The run took longer than 1m40s"),
    });
    const { stages, state } = decideFor([step("a")], [at("a", "succeeded")], { adoption: {} });
    expect([state.finish, stages.flat().map(({ urgent }) => urgent)]).toEqual([
      { at: now, logicalTime: 7 },
      [true, true, undefined],
    ]);
  });

  test("lets its status wait for news of its new pods, unless a create failed", () => {
    const expected = new Map([["a", { uid: "u", at: 5 }]]);
    const calls = new Map([
      ["b", { replies: {} }],
      ["a", { replies: { createsRefused: new Map() } }],
    ]);
    expect([one({ expected }).write.awaited, one({ expected, calls }).write.awaited]).toEqual([[5], undefined]);
  });

  test("gives way to a successor once it is stuck, and runs no handler then", () => {
    const steps = [step("a"), step("tell", { needs: ["a"], when: "Always" })];
    const stuckSince = (createdAt, successor, others) =>
      decideFor(steps, [at("a", undefined, { createdAt, why: because("Unschedulable"), ...others })], { successor });
    const ending = {
      outcome: "Canceled",
      why: because("ReplacedWhileStuck", "It could not start, and gave way to key v2"),
    };
    expect([stuckSince(now - 59_999, "key v2").wakeAt, stuckSince(now - 59_999).wakeAt]).toEqual([now + 1, undefined]);
    expect([stuckSince(now - 60_000, "key v2").state.ending, stuckSince(0).state.ending]).toEqual([ending, undefined]);
    expect(stuckSince(now - 59_999, "key v2").state.ending).toBeUndefined();
    expect(stuckSince(0, "key v2", { startedAt: 1 }).state.ending).toBeUndefined();
    const handlerAfter = (startedAt) =>
      decideFor(steps, [{ ...at("a", "stopped", { startedAt }), ending }], { state: { ending } }).state.steps[1].phase;
    expect([handlerAfter(undefined), handlerAfter(1)]).toEqual(["Canceled", "Pending"]);
  });

  test.each([
    ["while a step runs", [at("a", "failed"), at("b")], 0, "holding"],
    ["while its outputs may yet be stored", [at("a", "failed"), at("b", "succeeded")], 599_999, "holding"],
    ["but not for ever", [at("a", "failed"), at("b", "succeeded")], 600_000, "blocked"],
    ["nor for those that are stored", [at("a", "failed"), { ...at("b", "succeeded"), finish: {} }], 0, "blocked"],
  ])("that may store no status keeps its gates %s", (_name, states, ms, want) => {
    const steps = [step("a"), step("b", {}, { collect: "onSuccess" })];
    expect(decideFor(steps, states, { replies: { statusDenied: { since: now - ms } } }).place.state).toBe(want);
  });

  test("stores a skip at once, and nothing for a step that only waits", () => {
    const calls = new Map([["a", { underway: creating, replies: {} }]]);
    const beside = (other) => decideFor([step("a"), step("b", other)], [at("a")], { calls }).write?.urgent;
    expect([beside({ if: "GO" }), beside({ needs: ["a"] })]).toEqual([true, undefined]);
  });

  test("starts a reader in the write that stores what it reads", () => {
    const [old, db] = ["old", "db"].map((name) => ({ kind: "Secret", name }));
    const steps = [step("a", {}, { collect: "onSuccess" }), step("b", { needs: ["a"], reads: [db] })];
    const calls = new Map([["a", { replies: { saved: { stored: [db] } } }]]);
    const { state } = decideFor(steps, [at("a", "succeeded")], { calls, state: { outputs: [old] } });
    expect([state.outputs, state.steps[1].attempts]).toMatchObject([[old, db], [{ name: "b", step: "b" }]]);
  });

  test("shares the room for attempts and results between its steps", () => {
    const steps = [
      step("a", {}, { indexes: 2, retry: { maxAttempts: 2 } }),
      step("b", { keysFrom: "KEYS", keyFormat: "lines" }, { indexes: 0 }),
    ];
    const withRoom = (attempts) =>
      decideFor(steps, [], { pipeline: { parameters: { KEYS: "x\ny" }, room: { attempts } } }).state.steps[1].phase;
    expect([withRoom(6), withRoom(5)]).toEqual(["Pending", "Failed"]);

    const giving = (name) => step(name, {}, { results: { names: [name] } });
    const calls = new Map([["b", { replies: { resultsRead: new Map([["b", { written: { b: "1" } }]]) } }]]);
    const states = [{ ...at("a"), gathered: { a: ["12"] } }, at("b", "succeeded")];
    const withBytes = (resultBytes) =>
      decideFor([giving("a"), giving("b")], states, {
        calls,
        state: { results: { c: "123" } },
        pipeline: { room: { resultBytes } },
      }).state.steps[1].phase;
    expect([withBytes(6), withBytes(5)]).toEqual(["Succeeded", "Failed"]);
  });
});
