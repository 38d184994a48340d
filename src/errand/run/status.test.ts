import { expect, test } from "vitest";
import { activeRun, because, finishedRun, inputsAt, queuedRun } from "../../../test/support/engine.js";
import { readRun, renderRun } from "./status.js";

const at = (seconds) => `1970-01-01T00:00:0${seconds}.000Z`;
const why = because("Error", "Exit 3");
const object = { metadata: { name: "run", generation: 4, creationTimestamp: at(1) }, spec: { errand: "job" } };
const render = (state) => JSON.parse(JSON.stringify(renderRun(object, { ...readRun(object), state }, 9000)));
const ended = {
  name: "a",
  uid: "u",
  index: 0,
  number: 1,
  verdict: "failed",
  why,
  exitCode: 3,
  outOfMemory: ["task"],
  logTail: "lines",
  createdAt: 1000,
  startedAt: 2000,
  endedAt: 3000,
};
const live = { name: "b", index: 1, number: 1, createdAt: 1000, notes: { held: true } };
const taken = { name: "c", index: 2, number: 1, createdAt: 1000, verdict: "succeeded", resumed: true };
const ending = { outcome: "Failed", why };
const gathered = { R: [null, "1"] };
const started = {
  ...activeRun(2, { inputs: inputsAt("a") }).state,
  start: { at: 2000, logicalTime: 2, gates: ["lock/db"] },
  why,
  arrival: 7,
  work: { errandUid: "u" },
  parameters: { A: "1" },
  requesters: ["ana"],
  results: { R: "1" },
  outputs: [{ kind: "Secret", name: "db", keys: ["P"] }],
  approval: { count: 1, expiresAt: 8000, digest: "d", by: ["bo"], seen: 1 },
  startedOn: "s",
  thawedAt: 5,
  slow: true,
  ending,
};
const inStep = (step) => [ended, live, taken].map((attempt) => ({ ...attempt, step }));
const steps = [
  {
    name: "done",
    phase: "Succeeded",
    resumed: true,
    indexes: 2,
    start: { at: 1000 },
    finish: { at: 2000 },
    attempts: [],
  },
  {
    name: "all",
    phase: "Running",
    why,
    start: { at: 2000 },
    attempts: inStep("all"),
    ending,
    gathered,
    partial: { results: gathered, read: { 0: 1 } },
  },
  ...[{ ending }, { gathered }, { partial: { results: {}, read: {} } }].map((memory, place) => ({
    name: `s${place}`,
    phase: "Queued",
    attempts: [],
    ...memory,
  })),
  { name: "held", phase: "Pending", attempts: inStep("held") },
  {
    name: "excused",
    phase: "Failed",
    failureAllowed: true,
    approval: { ...started.approval, grantedAt: 3000 },
    attempts: [],
  },
];

test.each([
  ["queued", queuedRun().state],
  [
    "with one step",
    { ...started, steps: [{ phase: "Running", why, start: started.start, attempts: inStep(), ending, gathered }] },
  ],
  ["with steps", { ...started, steps }],
  ["finished", { ...started, phase: "Failed", steps, finish: { at: 5000, logicalTime: 6 } }],
])("the state of a run that is %s is read as it was stored", (_name, state) => {
  expect(readRun({ ...object, status: render(state) }).state).toMatchObject(JSON.parse(JSON.stringify(state)));
});

test("nothing is read that was not stored", () => {
  const attempts = ["lost", "stopped"].map((verdict, index) => ({
    name: "a",
    step: "bare",
    index,
    number: 1,
    createdAt: 1000,
    verdict,
  }));
  const bare = [
    {
      name: "bare",
      phase: "Failed",
      why: because("Error", ""),
      attempts: [...attempts, { ...ended, step: "bare", why: because("Error", "") }],
    },
  ];
  const status = render({ ...started, steps: bare });
  expect(status.steps[0].approval).toBeUndefined();
  expect(readRun({ ...object, status }).state.steps).toEqual(bare);
});

test.each([[undefined], [{ memory: { format: 99 } }]])("a run with the status %j is queued", (status) => {
  expect(readRun({ ...object, status }).state.phase).toBe("Queued");
});

test("a list that a status leaves out is empty", () => {
  const { state } = readRun({ ...object, status: { phase: "Running", startTime: at(2), approval: { count: 1 } } });
  expect([state.start.gates, state.steps[0].attempts, state.approval.by]).toEqual([[], [], []]);
});

test("people read it in Kubernetes' words", () => {
  const status = render({ ...started, steps, outputs: [{ keys: Array(101).fill("k") }] });
  expect(status).toMatchObject({
    observedGeneration: 4,
    phase: "Running",
    ...why,
    cause: { type: "Manual" },
    approval: { approvedBy: ["bo"] },
  });
  expect(status.steps[1].attempts[0]).toMatchObject({ result: "Failed", ...why, exitCode: 3 });
  expect([status.attempts, status.steps[0].attempts, status.outputs[0].keys.length]).toEqual([
    undefined,
    undefined,
    100,
  ]);
  expect(Object.keys(status.memory.steps)).toEqual(["all", "s0", "s1", "s2", "held"]);
  expect(status.memory.steps.s0).toEqual({ ending });
});

test.each([
  [activeRun(1, { state: { why } }), ["Finished False Running ", "Ready False Running "]],
  [
    activeRun(1, { state: { slow: true } }),
    ["Finished False Running ", "Ready False Running ", "Slow True Slow The run has taken longer than warnAfter"],
  ],
  [finishedRun(1, "Succeeded"), ["Finished True Succeeded ", "Ready True Succeeded "]],
  [
    finishedRun(1, "Canceled", { state: { why } }),
    ["Finished True Canceled Exit 3", "Ready False Canceled Exit 3", "Stalled True Canceled Exit 3"],
  ],
])("tools read its conditions (%#)", ({ state }, want) => {
  expect(
    render(state).conditions.map(({ type, status, reason, message }) => `${type} ${status} ${reason} ${message}`),
  ).toEqual(want);
});

test("a run has what its request says, and what it has inherited", () => {
  const people = { requestedBy: "ana", canceledBy: "bo", rejectedBy: "cy" };
  const spec = { errand: "job", ...people, startAfter: at(2), resume: "first" };
  const metadata = { ...object.metadata, annotations: { "errand.dev/from-file": "a.yaml" } };
  const work = {
    resumed: { scheduledTime: at(3), inheritsSlot: true, redone: ["a"] },
    steps: [{ name: "a" }, { name: "undo", when: "Failure" }, { name: "tell", when: "Always" }],
  };
  const status = {
    work,
    steps: [{ name: "a", startTime: at(1) }, { name: "undo", startTime: at(1) }, { name: "tell" }],
  };
  expect(readRun({ metadata, spec: { ...spec, cancel: true }, status })).toMatchObject({
    ...people,
    createdAt: 1000,
    startAfter: 2000,
    fromFile: "a.yaml",
    resumes: "first",
    redone: ["a"],
    handlers: ["undo"],
    trigger: { repeats: 3000, inheritsSlot: true },
  });
  expect(readRun({ metadata, spec }).canceledBy).toBeUndefined();
});

test.each([
  [
    { annotations: { "errand.dev/errand-uid": "u" }, ownerReferences: [{ uid: "uid-top", controller: true }] },
    { definitionUid: "u", isOwner: true },
  ],
  [{ ownerReferences: [{ uid: "other", controller: true }] }, { isOwner: false }],
  [{}, { isOwner: false }],
])("a child knows its parent, and whether that owns it (%#)", (metadata, want) => {
  const spec = { errand: "job", parent: { name: "top", uid: "uid-top", step: "call" } };
  expect(readRun({ metadata, spec }).parent).toEqual({ name: "top", step: "call", ...want });
});

test.each([
  [["errand.dev/until-recorded"], undefined],
  [[], { at: 5000, logicalTime: 0 }],
])("a run in a later format has finished only once it was let go (%j)", (finalizers, finish) => {
  const status = { phase: "Failed", finishTime: at(5), memory: { format: 99 } };
  const { state } = readRun({ ...object, metadata: { finalizers }, status });
  expect(state).toEqual({
    phase: "Failed",
    why: expect.objectContaining({ reason: "UnsupportedFormat" }),
    steps: [],
    finish,
  });
});
