import { expect, test } from "vitest";
import { attemptWith, because, finishedRun } from "../../../../test/support/engine.js";
import { errandSpecOf, shellScript } from "../../../../test/support/native.js";
import { headStartOf } from "./head-start.js";

const step = (name, others) => ({ name, script: shellScript(), ...others });
const list = step("list", { results: ["KEYS"] });
const load = (parallel, others) => step("load", { parallel, results: ["ROWS"], ...others });
const listed = {
  name: "list",
  phase: "Succeeded",
  why: because("Succeeded"),
  start: { at: 1 },
  finish: { at: 2 },
  attempts: [attemptWith("succeeded")],
};
/** Of its three indexes, the second failed, and the third's result was never read. */
const loaded = {
  name: "load",
  phase: "Failed",
  attempts: ["succeeded", "failed", "succeeded"].map((verdict, index) => attemptWith(verdict, { index })),
  gathered: { ROWS: ["7", null, null] },
};

function resume(before, after, redo = []) {
  const work = { ...errandSpecOf({ steps: before }), errandUid: "u", rules: 2 };
  const run = finishedRun(1, "Failed", { state: { steps: [listed, loaded], results: { KEYS: "a\nb\nc" } } });
  return headStartOf({ object: { spec: {} }, run, work }, errandSpecOf({ steps: after }), {}, new Set(redo));
}

const [fromList, abc, three] = [{ keysFrom: "KEYS" }, { keys: [..."abc"] }, { count: 3 }];
test.each([
  ["by its key", fromList, fromList, 0, ["7", null, null]],
  ["wherever that now stands", fromList, { keys: [..."ca"] }, 1, [null, "7"]],
  ["by its number", three, { count: 2 }, 0, ["7", null]],
])("an index that succeeded is taken over %s", (_name, was, is, index, ROWS) => {
  const { state, takenOver } = resume([list, load(was)], [list, load(is)]).value;
  const attempts = [{ ...loaded.attempts[0], index, uid: undefined, resumed: true }];
  expect(state).toEqual({
    steps: [
      { ...listed, attempts: [], resumed: true },
      { name: "load", phase: "Queued", attempts, gathered: { ROWS } },
    ],
    results: { KEYS: "a\nb\nc" },
  });
  expect(takenOver.map(({ name }) => name)).toEqual(["list", "load"]);
});

test.each([
  ["whose key is gone", [list, load({ keys: ["b"] })], []],
  ["that is no longer parallel", [list, load()], []],
  ["that is redone", [list, load(abc)], ["load"]],
  ["that has become a handler", [list, load(abc, { when: "Always" })], []],
])("none is of a step %s", (_name, after, redo) => {
  const { state, takenOver } = resume([list, load(abc)], after, redo).value;
  expect([state.steps[1].attempts, takenOver.map(({ name }) => name)]).toEqual([[], ["list"]]);
});

const call = (name, parallel) => ({ name: "load", errand: { name }, parallel });

test.each([
  ["that calls the same Errand", call("a", abc), call("a", abc), [0, 2]],
  ["that calls it once, and was stopped meanwhile", call("a"), call("a"), [0]],
  ["unless it calls another", call("a", abc), call("b", abc), []],
  ["or called none", load(abc), call("a", abc), []],
])("the children that succeeded are taken over by a step %s", (_name, was, is, want) => {
  const { attempts } = resume([list, was], [list, is]).value.state.steps[1];
  expect([...new Set(attempts.map(({ index }) => index))]).toEqual(want);
});

test.each([
  ["is new", [list], load(abc)],
  ["is new, and calls an Errand", [list], call("a", abc)],
  ["is not parallel, and failed after its pod had succeeded", [list, load()], load()],
  ["was not parallel, and now is", [list, load()], load(abc)],
])("a step starts afresh if it %s", (_name, before, is) => {
  expect(resume(before, [list, is]).value.state.steps[1]).toEqual({ name: "load", phase: "Queued", attempts: [] });
});

test("a step that was taken over stays done, although its new approval was refused", () => {
  const spec = errandSpecOf({ steps: [list] });
  const asked = { name: "list", phase: "Failed", why: because("Rejected"), attempts: [], resumed: true };
  const run = finishedRun(1, "Failed", { state: { steps: [asked], results: { KEYS: "a" } } });
  expect(headStartOf({ object: { spec: {} }, run, work: spec }, spec, {}, new Set()).value.state).toEqual({
    steps: [{ name: "list", phase: "Succeeded", attempts: [], resumed: true }],
    results: { KEYS: "a" },
  });
});

test.each([
  [
    "that it now declares refuses the resume",
    [],
    because("CannotResume", "Run run cannot be resumed: its work did not give the result ROWS then. Start a new run"),
  ],
  ["that was never read makes the index run again", ["ROWS"], undefined],
])("without steps, a result %s", (_name, before, want) => {
  const [work, spec] = [before, ["ROWS"]].map((results) => ({ ...errandSpecOf({ parallel: three }), results }));
  const run = finishedRun(1, "Failed", { state: { steps: [{ phase: "Failed", attempts: loaded.attempts }] } });
  const { why, value } = headStartOf({ object: { spec: {} }, run, work }, spec, {}, new Set());
  expect([why, value?.takenOver]).toEqual([want, want ? undefined : []]);
});

test("with every step redone, there are no results", () => {
  const steps = [list, load(fromList)];
  const fresh = steps.map(({ name }) => ({ name, phase: "Queued", attempts: [] }));
  expect(resume(steps, steps, ["list", "load"]).value).toEqual({ state: { steps: fresh }, takenOver: [] });
});

const reading = { script: shellScript({ envFrom: [{ secretRef: { name: "token" } }] }) };
test.each([
  [
    [list, load(fromList)],
    ["list"],
    "the keys of step load now come from a step that runs again. Add --redo load, or start a new run",
  ],
  [
    [{ ...list, results: ["KEYS", "NEW"] }, load(abc)],
    [],
    "step list did not give the result NEW then. Add --redo list, or start a new run",
  ],
  [
    [list, load(abc, { results: ["NEW"] })],
    [],
    "step load did not give the result NEW then. Add --redo load, or start a new run",
  ],
  [
    [{ ...list, outputs: [{ secret: "unread" }, { secret: "token" }] }, load(abc, reading)],
    [],
    "step list did not write Secret token then. Add --redo list, or start a new run",
  ],
])("a resume is refused where what it takes over is not enough (%#)", (after, redo, words) => {
  expect(resume([list, load(fromList)], after, redo).why).toEqual(
    because("CannotResume", `Run run cannot be resumed: ${words}`),
  );
});

test.each([
  ["is asked for again before a step that is to run", [load(abc)], "Queued"],
  ["stands if only a handler follows", [step("undo", { when: "Always" })], "Succeeded"],
  ["or only a step that is taken over", [step("again")], "Succeeded"],
])("an approval that is taken over %s", (_name, followers, want) => {
  const spec = errandSpecOf({ steps: [{ ...list, approval: {} }, ...followers] });
  const state = { steps: [listed, loaded, { ...listed, name: "again" }], results: { KEYS: "a" } };
  const earlier = { object: { spec: {} }, run: finishedRun(1, "Failed", { state }), work: { ...spec, rules: 2 } };
  expect(headStartOf(earlier, spec, {}, new Set()).value.state.steps[0]).toMatchObject({ phase: want, resumed: true });
});
