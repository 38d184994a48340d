import { expect, test } from "vitest";
import {
  activeRun,
  attemptWith,
  because,
  finishedRun,
  podPlan,
  queuedRun,
  startedStep,
} from "../../../../test/support/engine.js";
import { decideChildren } from "./child.js";

const now = 10_000;
const cancel = { outcome: "Canceled", why: because("Canceled", "Told to") };
const [unborn, linked] = [attemptWith(), attemptWith(undefined, { uid: "c" })];
const stopped = (attempt) => ({ ...attempt, verdict: "stopped", why: cancel.why });
const child = ({ state }, others) => ({ child: { uid: "c", state }, ...others });
const ended = (phase, state, others) =>
  child(finishedRun(1, phase, { state: { why: because("Error", "Exit 3"), ...state } }), others);
const [ending, creating] = [{ step: { ending: cancel } }, { underway: { task: "createChildren" } }];
const withResults = { plan: { results: { names: ["ROWS"] } } };

function decide(attempts, sighting, { plan, step, ...facts } = {}) {
  return decideChildren(startedStep(attempts, step), {
    now,
    plan: podPlan({ kind: "Child", definition: "migrate", ...plan }),
    nameOf: () => "new",
    replies: {},
    seen: { children: new Map(sighting && [["p0-1", sighting]]) },
    resultRoom: () => ({ limit: 99, used: 0 }),
    ...facts,
  });
}

test.each([
  [linked, child(queuedRun()), {}, "Pending WaitingForChild: Run p0-1 is queued"],
  [
    linked,
    child(queuedRun({ state: { why: because("Frozen", "Until Monday") } })),
    {},
    "Pending WaitingForChild: Run p0-1: Until Monday",
  ],
  [
    linked,
    child(activeRun(1, { state: { why: because("Running"), steps: [startedStep([attemptWith()])] } })),
    {},
    "Running Running: Run p0-1 is running",
  ],
  [
    linked,
    child(
      activeRun(1, {
        state: {
          why: because("Unschedulable", "No node"),
          steps: [startedStep([attemptWith(undefined, { why: because("Unschedulable", "No node") })])],
        },
      }),
    ),
    {},
    "Running WaitingForChild: Run p0-1: No node",
  ],
  [linked, ended("Succeeded"), {}, "Succeeded Succeeded: Errand migrate succeeded"],
  [linked, ended("Failed"), {}, "Failed ChildFailed: Run p0-1 failed: Exit 3"],
  [linked, ended("Skipped"), {}, "Failed ChildFailed: Run p0-1 was skipped: Exit 3"],
  [linked, {}, {}, "Failed ChildDeleted: Run p0-1 was deleted before its result was read"],
  [linked, ended("Succeeded"), withResults, "Failed ResultMissing: Run p0-1 did not give the result ROWS"],
  [linked, child(activeRun(1)), { interrupt: cancel }, "Running Ending: Told to; waiting for Run p0-1 to end"],
  [stopped(linked), ended("Canceled"), ending, "Canceled Canceled: Told to"],
  [stopped(unborn), {}, ending, "Canceled Canceled: Told to"],
  [
    linked,
    child(queuedRun()),
    { plan: { timeouts: { heldMs: 1000 } } },
    "Pending Ending: Run p0-1 did not start within 1s",
  ],
])("a step says how its child stands (%#)", (attempt, sighting, facts, want) => {
  const { phase, why } = decide([attempt], sighting, facts).state;
  expect(`${phase} ${why.reason}: ${why.message}`).toContain(want);
});

test.each([
  ["stores its attempt, then makes the child", [], undefined, {}, "urgent createChildren"],
  ["makes it again until it has seen it", [unborn], {}, {}, "urgent createChildren"],
  ["and never afterwards", [unborn], child(queuedRun()), {}, "urgent"],
  ["stores nothing while it creates", [unborn], {}, creating, ""],
  [
    "tries a refused create again later",
    [unborn],
    {},
    { replies: { createsRefused: new Map([["p0-1", because("CreateRefused")]]) } },
    "urgent @4500",
  ],
  [
    "withdraws its creates at a cancel, and looks again",
    [unborn],
    {},
    { ...creating, interrupt: cancel },
    "urgent withdraw @0",
  ],
  ["leaves a child that it knows to wake it", [linked], child(activeRun(1)), { interrupt: cancel }, "urgent"],
  ["stores its end at once", [linked], ended("Succeeded"), {}, "urgent"],
  ["does nothing once it has finished", [unborn], {}, { step: { finish: {} } }, ""],
])("it %s", (_name, attempts, sighting, facts, want) => {
  const { store, beside = [], after = [], wakeAt } = decide(attempts, sighting, facts);
  expect(
    [store, ...[...beside, ...after].map(({ kind }) => kind), wakeAt && `@${wakeAt - now}`].filter(Boolean).join(" "),
  ).toBe(want);
});

test("it takes the results that it names", () => {
  const { state } = decide([linked], ended("Succeeded", { results: { ROWS: "7", OTHER: "x" } }), withResults);
  expect([state.phase, state.gathered]).toEqual(["Succeeded", { ROWS: ["7"] }]);
});

test("a child that succeeds before it hears of a stop has done its work", () => {
  expect(decide([stopped(linked)], ended("Succeeded"), ending).state.attempts[0].verdict).toBe("succeeded");
});

test("it remembers that a child ended without its approval", () => {
  const unapprovedAfter = (others, step) => decide([linked], ended("Failed", {}, others), { step }).state.unapproved;
  expect([
    unapprovedAfter({ unapproved: true }),
    unapprovedAfter({}, { unapproved: true }),
    unapprovedAfter({}),
  ]).toEqual([true, true, undefined]);
});

test.each([
  ["failed", ended("Failed"), "failed"],
  ["was deleted", {}, "lost"],
])("the attempt of a child that %s says so", (_name, sighting, verdict) => {
  expect(decide([linked], sighting).state.attempts[0].verdict).toBe(verdict);
});

test("a step that has finished, or is creating, keeps its attempts", () => {
  for (const facts of [{ step: { finish: {} } }, creating])
    expect(decide([unborn], {}, facts).state.attempts).toEqual([unborn]);
});

test.each([
  [
    "counts their successes",
    ended("Succeeded"),
    { phase: "Succeeded", why: because("Succeeded", "2 of 2 indexes succeeded") },
  ],
  ["remembers that one ended without its approval", ended("Failed", {}, { unapproved: true }), { unapproved: true }],
])("a step of two children %s", (_name, second, want) => {
  const seen = {
    children: new Map([
      ["p0-1", ended("Succeeded")],
      ["p1-1", second],
    ]),
  };
  const attempts = [linked, attemptWith(undefined, { index: 1, uid: "c" })];
  expect(decide(attempts, undefined, { seen, plan: { indexes: 2 } }).state).toMatchObject(want);
});

test("at a cancel it looks again if any one child is yet to be made", () => {
  const attempts = [linked, attemptWith(undefined, { index: 1 })];
  expect(decide(attempts, child(activeRun(1)), { interrupt: cancel, plan: { indexes: 2 } }).wakeAt).toBe(now);
});

test("a canceled step stays so, although its child succeeded without a result", () => {
  const { state } = decide([stopped(linked)], ended("Succeeded"), { ...ending, ...withResults });
  expect([state.phase, state.attempts[0].why.reason]).toEqual(["Canceled", "ResultMissing"]);
});

test("a child that lacks a result has the step looked at again, so that the others are stopped", () => {
  const other = attemptWith(undefined, { index: 1, uid: "d" });
  const children = new Map([
    ["p0-1", ended("Succeeded")],
    ["p1-1", { child: { uid: "d", state: activeRun(1).state } }],
  ]);
  const facts = { plan: { ...withResults.plan, indexes: 2 }, seen: { children } };
  expect(decide([linked, other], undefined, facts).wakeAt).toBe(now);
});
