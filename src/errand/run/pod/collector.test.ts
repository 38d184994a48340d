import { expect, test } from "vitest";
import { shell } from "../../../../test/support/manifests.js";
import { errandSchema } from "../../../api/errand/crds.js";
import { tasksOf } from "../tasks.js";
import { placementOf } from "./collector.js";

const script = { runtime: "shell", source: "true" };
const template = shell("true");
const results = ["A"];
const handler = { name: "tell", when: "Always", script };

test.each([
  ["a script", { script, outputs: [{ secret: "a", when: "Always" }] }, [], "withLauncher"],
  ["a template with results", { template, results }, [], "withTask"],
  ["the same, beside a handler", { template, results }, [{ ...handler, needs: [] }], "withTask"],
  ["the same, before a handler", { template, results }, [handler], "sidecar"],
  ["the same, with a deadline", { template: shell("true", {}, { activeDeadlineSeconds: 9 }), results }, [], "sidecar"],
  ["a template with an output", { template, outputs: [{ secret: "a" }] }, [handler], "afterInit"],
  ["the same, with when: Always", { template, outputs: [{ secret: "a", when: "Always" }] }, [], "sidecar"],
])("the collector of %s", (_name, step, later, want) => {
  const { spec } = errandSchema.parse({ spec: { steps: [{ name: "a", ...step }, ...later] } });
  expect(placementOf(spec, tasksOf(spec)[0])).toBe(want);
  const released = { ...spec, errandUid: "u" };
  expect(placementOf(released, tasksOf(released)[0])).toBe("sidecar");
});
