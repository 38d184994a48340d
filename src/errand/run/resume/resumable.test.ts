import { expect, test } from "vitest";
import { errandSpec } from "../../../api/errand/spec.js";
import { EMPTY_CLUSTER } from "../../../client/cluster-reader.js";
import { absorb } from "../../../engine/triggers/absorb.js";
import { servesTheSame } from "../../../engine/triggers/revision.js";
import { encodeMemory } from "../../../model/stored/memory.js";
import { errandDefinitions } from "../../definition/adapter.js";
import { freeze } from "../freeze.js";
import { slimStatus } from "../slim.js";
import { readRun, renderRun } from "../status.js";
import { redoChoiceOf } from "./redo.js";
import { resumable, writtenBy } from "./resumable.js";
import { unusedRight } from "./resumed-by.js";

const script = (source, more) => ({ runtime: "shell", source, ...more });
const list = { name: "list", script: script("list"), results: ["KEYS"], outputs: [{ secret: "token" }] };
const load = {
  name: "load",
  script: script("load", { envFrom: [{ secretRef: { name: "token" } }] }),
  parallel: { keys: ["a", "b"] },
};
const errandOf = (steps, more = {}, status = undefined) => ({
  kind: "Errand",
  metadata: { name: "job", namespace: "n", uid: "errand" },
  spec: errandSpec.parse({ steps, workspace: { size: "1Gi" }, parameters: [{ name: "P", default: "p" }], ...more }),
  status,
});
const runOf = (name, spec, metadata = {}) => ({
  kind: "ErrandRun",
  metadata: { name, namespace: "n", uid: `uid-${name}`, ...metadata },
  spec: { errand: "job", ...spec },
});

function clusterOf(...objects) {
  const get = ({ kind }, { name }) => objects.find((each) => each.kind === kind && each.metadata.name === name);
  const list = ({ kind }, index) => objects.filter((each) => each.kind === kind && index === "errand");
  const derive = ({ compute }, at) => compute(at, cluster);
  const cluster = { ...EMPTY_CLUSTER, get, list, derive, digest: (text) => text };
  return Object.assign(cluster, { specs: cluster });
}

const inputsOf = (errand) => ({ revision: errandDefinitions.stateTriggers.revision(errand, clusterOf()) });

/** As the cache keeps a run in which `list` and the key `b` succeeded. */
function failedRun({ spec = {}, resumedBy = "second/uid-second", state = {}, handlers = [] } = {}) {
  const errand = errandOf([list, load, ...handlers]);
  const object = runOf("first", spec, { annotations: resumedBy ? { "errand.dev/resumed-by": resumedBy } : undefined });
  const { work } = freeze(object, readRun(object), clusterOf(errand)).value;
  const attempts = ["failed", "succeeded"].map((verdict, index) => ({
    index,
    number: 1,
    uid: "u",
    verdict,
    createdAt: 1,
    endedAt: 2,
  }));
  const steps = [
    { name: "list", phase: "Succeeded", finish: { at: 2 }, attempts: [] },
    { name: "load", phase: "Failed", finish: { at: 2 }, attempts },
    ...handlers.map(({ name }) => ({ name, phase: "Succeeded", start: { at: 2 }, finish: { at: 2 }, attempts: [] })),
  ];
  const times = {
    start: { at: 1, logicalTime: 10 },
    finish: { at: 2, logicalTime: 11 },
    claim: { inputs: inputsOf(errand) },
  };
  const outputs = [{ kind: "Secret", name: "token", keys: [] }];
  const ended = {
    phase: "Failed",
    work: { ...work, rules: 2 },
    outputs,
    steps,
    results: { KEYS: "a\nb" },
    ...times,
    ...state,
  };
  return { ...object, status: slimStatus(renderRun(object, { ...readRun(object), state: ended }, 3)) };
}

const held = { finalizers: ["errand.dev/until-recorded"] };

function resumeWith(redo, errand, ...others) {
  const object = runOf("second", { resume: "first", redo }, held);
  return freeze(object, readRun(object), clusterOf(errand, ...others));
}

const resume = (errand, ...others) => resumeWith(undefined, errand, ...others);

/** As the cache keeps a run that started after the failed one. */
function laterRun({ spec = {}, errand = errandOf([list, load]), ...state } = {}) {
  const object = runOf("later", spec);
  const { work } = freeze(object, readRun(object), clusterOf(errand)).value;
  const times = { start: { at: 3, logicalTime: 20 }, finish: { at: 4, logicalTime: 21 } };
  const all = {
    phase: "Succeeded",
    steps: [],
    work,
    claim: { inputs: inputsOf(errand) },
    ...times,
    ...state,
  };
  return { ...object, status: slimStatus(renderRun(object, { ...readRun(object), state: all }, 5)) };
}

/** The Errand once it has recorded the run, which may then be pruned. */
const recording = (errand, run) => ({
  ...errand,
  status: { memory: encodeMemory(absorb({}, [readRun(run)], errandDefinitions.read(errand, clusterOf()), 5)) },
});

test("takes over the parameters, the time, the claim and what succeeded, wherever its key now stands", () => {
  const earlier = failedRun({ spec: { parameters: { P: "given" }, scheduledTime: "2027-01-01T00:00:00Z" } });
  const { work, headStart } = resume(errandOf([list, { ...load, parallel: { keys: ["b", "c", "a"] } }]), earlier).value;
  expect(work.defaults).toEqual({ P: "given" });
  expect(work.resumed).toEqual({
    claim: expect.stringMatching(/^first-/),
    scheduledTime: expect.stringMatching(/^2027/),
    inheritsSlot: true,
    outputs: ["Secret token"],
  });
  expect(headStart).toMatchObject({
    results: { KEYS: "a\nb" },
    steps: [
      { phase: "Succeeded", resumed: true },
      { phase: "Queued", attempts: [{ index: 0, resumed: true }] },
    ],
  });
});

test.each([
  ["a step that it adds", [list, load, { name: "more", script: script("more") }], true],
  ["an edit of a step that is taken over", [{ ...list, script: script("edited") }, load], false],
  ["an edit of one that is taken over in part", [list, { ...load, script: script("mended") }], false],
  [
    "a new input",
    [list, load, { name: "more", script: script("", { envFrom: [{ secretRef: { name: "s", optional: true } }] }) }],
    false,
  ],
])("after %s, that it decides Ready is %s", (_name, steps, want) => {
  const errand = errandOf(steps);
  const { counts, doneFor } = resume(errand, failedRun()).value;
  expect(counts && servesTheSame(doneFor, inputsOf(errand))).toBe(want);
});

const rewritten = { memory: { outputs: { "Secret/token": 12 } } };
const fromKeys = { ...load, parallel: { keysFrom: "KEYS" } };

test.each([
  ["it no longer exists", errandOf([list, load]), undefined],
  ["it is Succeeded", errandOf([list, load]), { state: { phase: "Succeeded" } }],
  ["it has done nothing to carry on from. Start a new run", errandOf([list, load]), { state: { work: undefined } }],
  ["it is no run of the present Errand", { ...errandOf([list, load]), metadata: { name: "job", uid: "new" } }, {}],
  ["run rival has resumed it", errandOf([list, load]), { resumedBy: "rival/uid-rival" }],
  ["a later run has written Secret token", errandOf([list, load], {}, rewritten), {}],
  ["step list did not write Secret token", errandOf([list, load]), { state: { outputs: [] } }],
  ["step list did not give the result NEW", errandOf([{ ...list, results: ["NEW"] }, load]), {}],
  ["the keys of step load now come from a step that runs again", errandOf([{ ...list, when: "Always" }, fromKeys]), {}],
])("is refused if %s", (message, errand, earlier) => {
  const { why } = resume(errand, ...(earlier ? [failedRun(earlier)] : []));
  expect(why).toEqual({ reason: "CannotResume", message: expect.stringContaining(message) });
});

test("a run that was canceled can be resumed too", () => {
  expect(resume(errandOf([list, load]), failedRun({ state: { phase: "Canceled" } })).kind).toBe("ok");
});

test("a resume that never started points to the run that it was to resume", () => {
  const unstarted = { ...runOf("second", { resume: "first" }), status: { phase: "Failed" } };
  expect(resumable("second", unstarted, undefined).why.message).toBe(
    "Run second cannot be resumed: it has done nothing to carry on from. Resume first instead",
  );
});

test.each([
  ["if release 1 took it over", undefined, true, ["Secret token"]],
  ["not if release 1 ran it", undefined, undefined, undefined],
  ["nor under the present rules, which keep a list", 2, true, undefined],
])("a step is taken to have written its outputs %s", (_name, rules, resumed, want) => {
  const { spec } = errandOf([list, load]);
  const state = { steps: ["list", "load"].map((name) => ({ name, resumed })) };
  expect(writtenBy({ run: { state }, work: { ...spec, errandUid: "errand", rules } }, spec)).toEqual(want);
});

test("first marks the earlier run, also in place of a rival that never started", () => {
  const rival = { ...runOf("rival"), status: { phase: "Canceled", finishTime: "2027-01-01T00:00:00Z" } };
  for (const resumedBy of [null, "rival/uid-rival"]) {
    expect(resume(errandOf([list, load]), failedRun({ resumedBy }), rival)).toMatchObject({
      kind: "patchFirst",
      write: {
        at: { name: "first" },
        patch: { metadata: { annotations: { "errand.dev/resumed-by": "second/uid-second" } } },
      },
    });
  }
});

test("it takes its finalizer before the mark, and gives the mark back if it never starts", () => {
  const bare = runOf("second", { resume: "first" });
  const { write } = freeze(bare, readRun(bare), clusterOf(errandOf([list, load]), failedRun({ resumedBy: null })));
  expect(write).toMatchObject({ at: { name: "second" }, patch: { metadata: held } });

  const given = (status) =>
    unusedRight(bare, readRun({ ...bare, status }), clusterOf(failedRun()))?.patch.metadata.annotations;
  const [startTime, finishTime] = ["2027-01-01T00:00:00Z", "2027-01-01T00:00:01Z"];
  expect(given({ finishTime })).toEqual({ "errand.dev/resumed-by": null });
  expect([given({}), given({ startTime, finishTime })]).toEqual([undefined, undefined]);
});

const undo = (undoes) => ({ name: "undo", when: "Failure", undoes, script: script("undo") });
const takenOver = ({ value }) =>
  value.headStart.steps.flatMap(({ name, resumed, attempts }) => (resumed || attempts.length ? name : []));

test.each([
  ["undoes nothing", [undo([])], undefined, ["list", "load"]],
  ["undoes the last step", [undo(["load"])], undefined, ["list"]],
  ["undoes a step that another needs", [undo(["list"])], undefined, []],
  ["undoes a step, and redo is empty", [undo(["list"])], [], []],
  ["undoes nothing, and redo names a step", [undo([])], ["load"], ["list"]],
  ["does not say, and redo is empty", [undo()], [], ["list", "load"]],
  ["is gone, and redo names a step", [], ["list"], []],
])("after a handler that now %s", (_name, handlers, redo, want) => {
  const reading = resumeWith(redo, errandOf([list, load, ...handlers]), failedRun({ handlers: [undo()] }));
  expect(takenOver(reading)).toEqual(want);
  expect(reading.value.work.resumed.redone ?? []).toEqual(["list", "load"].filter((name) => !want.includes(name)));
});

test.each([
  ["does not say what it undoes", [undo()], undefined, "handler undo has started"],
  ["is gone", [], undefined, "handler undo has started"],
  ["is answered with a misspelt step", [undo()], ["lst"], "there is no step lst to redo"],
])("it is refused after a handler that %s", (_name, handlers, redo, message) => {
  const { why } = resumeWith(redo, errandOf([list, load, ...handlers]), failedRun({ handlers: [undo([])] }));
  expect(why).toEqual({ reason: "CannotResume", message: expect.stringContaining(message) });
});

test("a handler that has not started undoes nothing, but that of a later run does, even once that is pruned", () => {
  const errand = errandOf([list, load, undo(["load"])]);
  expect(takenOver(resume(errand, failedRun()))).toEqual(["list", "load"]);
  const steps = [{ name: "undo", phase: "Succeeded", start: { at: 3 }, attempts: [] }];
  const later = laterRun({ errand, steps, claim: undefined });
  expect(takenOver(resume(errand, failedRun(), later))).toEqual(["list"]);
  expect(takenOver(resume(recording(errand, later), failedRun()))).toEqual(["list"]);
  expect(redoChoiceOf(recording(errand, later), failedRun())).toEqual({
    handlers: [],
    undone: ["load"],
    kept: ["list"],
  });
  const earlier = laterRun({ errand, steps, start: { at: 0, logicalTime: 1 }, finish: { at: 0, logicalTime: 2 } });
  expect(takenOver(resume(errand, failedRun(), earlier))).toEqual(["list", "load"]);
});

const slot = { scheduledTime: "2027-01-01T00:00:00Z" };
const mended = errandOf([list, { ...load, script: script("mended") }]);
const wrote = [{ kind: "ConfigMap", name: "report", keys: [] }];
const withKey = { inputs: { ...inputsOf(errandOf([list, load])), once: { key: "v2" } } };

test.each([
  ["has written ConfigMap report", { phase: "Failed", outputs: wrote }],
  ["has succeeded for a later revision", { errand: mended }],
  ["has succeeded for a later revision", { claim: withKey }],
  ["has succeeded for its slot", { spec: { ...slot, backfill: true }, claim: undefined }],
  [undefined, {}],
  [undefined, { errand: mended, phase: "Failed" }],
  [undefined, { errand: mended, claim: undefined }],
  [undefined, { spec: { scheduledTime: "2027-01-02T00:00:00Z" } }],
  [undefined, { spec: slot, errand: mended, outputs: wrote, start: { at: 0, logicalTime: 1 } }],
])("it is refused if a later run %s (%#), whether or not that is pruned", (message, state) => {
  const [errand, earlier, later] = [errandOf([list, load]), failedRun({ spec: slot }), laterRun(state)];
  for (const { why } of [resume(errand, earlier, later), resume(recording(errand, later), earlier)])
    expect(why?.message).toEqual(message && expect.stringContaining(`a later run ${message}`));
});

test.each([
  ["writes the same outputs", { phase: "Running", finish: undefined }],
  ["is for the same slot", { spec: { ...slot, backfill: true }, phase: "Queued", start: undefined, finish: undefined }],
])("it waits for an unfinished run that %s", (message, state) => {
  expect(resume(errandOf([list, load]), failedRun({ spec: slot }), laterRun(state))).toEqual({
    kind: "wait",
    why: { reason: "LaterRun", message: `Waiting for run later, which ${message}` },
  });
});

test("undoes is no part of the revision, and no edit of a once", () => {
  const [before, after] = [undefined, ["list"]].map((undoes) =>
    errandOf([list, undo(undoes)], { triggers: { once: {} } }),
  );
  expect(inputsOf(after)).toEqual(inputsOf(before));
  expect(errandDefinitions.read(after, clusterOf()).once).toEqual(errandDefinitions.read(before, clusterOf()).once);
});
