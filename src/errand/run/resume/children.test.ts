import { expect, test } from "vitest";
import { attemptWith, finishedRun, startedStep, unstartedRun } from "../../../../test/support/engine.js";
import { errandSpecOf, nativeCluster, shellScript } from "../../../../test/support/native.js";
import { errands } from "../../../api/errand/resources.js";
import { childKey, childrenToResume } from "./children.js";

const keys = { keys: ["orders", "users"] };
const call = { name: "each", parallel: keys, errand: { name: "migrate" } };
const first = { name: "first", errand: { name: "other" } };
const key = childKey("each", keys, 1);
const failed = attemptWith("failed", { name: "child", uid: "uid-child", index: 1, startedAt: 1 });
const worked = (work = { steps: [{ name: "work", script: shellScript() }] }, ...others) =>
  finishedRun(1, "Failed", {
    state: {
      steps: [startedStep([attemptWith("failed", { startedAt: 1 })], { name: "work" }), ...others],
      work: { ...errandSpecOf(work), errandUid: "uid-migrate" },
    },
  }).state;

/** The step `each` was `was`, and is now `is`. Its child for `users` failed after some work. */
async function resume({ was = [call], is = call, step, resumed, child, callee, redoesNothing = false } = {}) {
  const { ask, errand, put, request } = nativeCluster({ steps: [is] });
  for (const name of ["migrate", "other"]) put(errands, { metadata: { name }, spec: errandSpecOf(callee) });
  request({ errand: "migrate" }, { name: "child", state: worked(callee), ...child });
  const steps = [
    { name: "first", phase: "Succeeded", attempts: [] },
    ...(step === null ? [] : [{ name: "each", phase: "Failed", attempts: [failed], ...step }]),
  ];
  const run = finishedRun(1, "Failed", { state: { steps, results: { DBS: "orders\nusers" } } });
  const earlier = { object: request().object, run, work: { ...errandSpecOf({ steps: [first, ...was] }), resumed } };
  const { value, why } = await ask((cluster) => childrenToResume(earlier, errand, new Set(), redoesNothing, cluster));
  return why?.message ?? value;
}

const inherited = { children: { [key]: "child", [childKey("each-too", keys, 0)]: "gone" } };

test.each([
  ["under its key", {}],
  ["where the keys came from a result", { was: [{ ...call, parallel: { keysFrom: "DBS" } }] }],
  ["that an earlier resume did not get to", { step: { attempts: [] }, resumed: inherited }],
])("a step resumes its child %s", async (_name, given) => {
  expect(await resume(given)).toEqual({ [key]: "child" });
});

test.each([
  ["is new", { was: [], step: null }],
  ["called nothing then", { was: [{ name: "each", script: shellScript() }] }],
  ["now calls another Errand", { is: { ...call, errand: { name: "other" } } }],
  [
    "calls one that is gone",
    { is: { ...call, errand: { name: "gone" } }, was: [{ ...call, errand: { name: "gone" } }] },
  ],
  ["has become a handler", { is: { ...call, when: "Always" } }],
  ["has succeeded all the same", { step: { phase: "Succeeded" } }],
  ["was never reached", { step: null }],
  ["saw that index succeed at last", { step: { attempts: [{ ...failed, verdict: "succeeded" }] }, resumed: inherited }],
  [
    "saw it succeed, without having seen it start",
    { step: { attempts: [{ ...failed, verdict: "succeeded", startedAt: undefined }] }, resumed: inherited },
  ],
])("a step resumes no child if it %s", async (_name, given) => {
  expect(await resume(given)).toBeUndefined();
});

test("a namesake that did no work does not show that the child did none", async () => {
  const child = { uid: "later", state: unstartedRun(1, "Failed").state };
  expect(await resume({ child })).toContain("step each cannot carry on");
});

test.each([
  [false, expect.stringMatching(/step each cannot carry on.* handler undo has started/)],
  [true, { [key]: "child" }],
])("a child's handler that does not say what it undoes needs an answer (given: %s)", async (redoesNothing, want) => {
  const callee = {
    steps: [
      { name: "work", script: shellScript() },
      { name: "undo", when: "Failure", script: shellScript() },
    ],
  };
  const child = { state: worked(callee, startedStep([], { name: "undo" })) };
  expect(await resume({ callee, child, redoesNothing })).toEqual(want);
});
