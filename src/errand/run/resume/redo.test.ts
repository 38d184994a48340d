import { expect, test } from "vitest";
import { because, finishedRun } from "../../../../test/support/engine.js";
import { nativeCluster, shellScript } from "../../../../test/support/native.js";
import { historyOf } from "./later-runs.js";
import { stepsToRedo, stepsWithWork } from "./redo.js";

const step = (name, others) => ({ name, script: shellScript(), ...others });
const steps = [
  step("a"),
  step("b"),
  step("c", { needs: [] }),
  step("undo", { when: "Failure", needs: ["a"], undoes: ["a"] }),
  step("tell", { when: "Always", needs: ["c"] }),
];
const refused = (words) => because("CannotResume", expect.stringContaining(words));

test.each([
  [[], undefined, []],
  [[], ["b"], ["b"]],
  [["undo"], undefined, ["a", "b", "undo"]],
  [["undo", "tell"], ["c"], ["a", "c", "b", "undo", "tell"]],
  [["tell"], [], []],
  [["tell"], undefined, refused("handler tell has started, and may have taken work back. Name the steps")],
  [[..."vwxyz"], undefined, refused("handlers v, w, x, y, z have started")],
  [[..."uvwxyz"], undefined, refused("handlers u, v, w, x, y and 1 more have started")],
  [[], ["a", "typo"], refused("there is no step typo to redo")],
])("after the handlers %j, with redo %j", (handlers, redo, want) => {
  const { errand } = nativeCluster({ steps });
  const { value, why } = stepsToRedo(finishedRun(1, "Failed", { handlers }), errand, historyOf(errand, []), redo);
  expect(why ?? [...value]).toEqual(want);
});

test("a step has work to take over if any of it succeeded, unless it is a handler", () => {
  const ended = (name, phase, ...verdicts) => ({ name, phase, attempts: verdicts.map((verdict) => ({ verdict })) });
  const states = [
    ended("a", "Succeeded"),
    ended("b", "Failed", "failed", "succeeded"),
    ended("c", "Failed", "failed"),
    ended("tell", "Succeeded"),
    ended("gone", "Succeeded"),
  ];
  expect(stepsWithWork({ state: { steps: states } }, { steps })).toEqual(["a", "b"]);
});

test("a handler is gone, too, from an Errand that no longer has steps", () => {
  const { errand } = nativeCluster();
  const earlier = finishedRun(1, "Failed", { handlers: ["undo"] });
  expect(stepsToRedo(earlier, errand, historyOf(errand, []), undefined).why).toEqual(
    refused("handler undo has started"),
  );
});
