import { expect, test } from "vitest";
import { because } from "../../../../test/support/engine.js";
import { nativeCluster, shellScript } from "../../../../test/support/native.js";
import { taskNamed } from "../tasks.js";
import { valuesFor } from "./step-values.js";

test.each([
  [{ phase: "Failed", why: because("Error"), finish: { at: 1 } }, "Failed", "migrate"],
  [{ phase: "Running" }, "", ""],
])("a handler is told of a step that is %j", async (migrate, ERRAND_OUTCOME, ERRAND_FAILED_STEPS) => {
  const steps = [
    { name: "migrate", script: shellScript() },
    { name: "undo", when: "Failure", script: shellScript() },
  ];
  const request = nativeCluster({ steps }).request();
  const work = await request.work();
  const state = { steps: [{ name: "migrate", attempts: [], ...migrate }] };
  expect(valuesFor(request.object, state, work, taskNamed(work, "undo"))).toEqual({
    ERRAND_OUTCOME,
    ERRAND_FAILED_STEPS,
  });
});
