import { expect, test } from "vitest";
import { takesBaseline, whyHeldAfterRestore } from "./restored.js";

const restored = { "velero.io/restore-name": "friday" };
const held = { memory: {}, conditions: [{ type: "Stalled", status: "True", reason: "RestoredWithoutStatus" }] };

test.each([
  ["a restored once", {}, "held"],
  ["a restored onChange", { triggers: { onChange: {} } }, "held"],
  ["one that is held", { status: held }, "held"],
  ["one with a misspelt answer", { status: held, baseline: "yes" }, "held"],
  ["one that is said to have run", { status: held, baseline: "true" }, "baseline"],
  ["one that is said not to have", { status: held, baseline: "false" }, "goes on"],
  ["one that someone has run", { status: { ...held, memory: { served: {} } } }, "goes on"],
  ["one that was restored with its status", { status: { memory: {} } }, "goes on"],
  ["a schedule, which runs no past slot", { triggers: { schedule: {} } }, "goes on"],
  ["a new Errand", { labels: {} }, "goes on"],
])("%s", (_name, { labels = restored, triggers = { once: {} }, status, baseline }, want) => {
  const errand = { metadata: { labels, annotations: { "errand.dev/baseline": baseline } }, spec: { triggers }, status };
  expect(whyHeldAfterRestore(errand) ? "held" : takesBaseline(errand) ? "baseline" : "goes on").toBe(want);
});

test.each([
  ["once", {}, "MemberRecreated"],
  ["onChange", { spec: { triggers: { onChange: {} }, script: {} } }, "MemberRecreated"],
  ["that was stalled for another reason", { status: { memory: {} } }, "MemberRecreated"],
  ["that is said to have run", { status: { memory: {} }, baseline: "true" }, "baseline"],
  ["that is said not to have", { status: { memory: {} }, baseline: "false" }, "goes on"],
  ["that someone has run", { status: { memory: { served: {} } } }, "goes on"],
  ["schedule", { spec: { triggers: { schedule: {} } } }, "goes on"],
  ["restart, which has no first run", { spec: { triggers: { onChange: {} }, restart: [{}] } }, "goes on"],
])("a recreated member: %s", (_name, { spec = { triggers: { once: {} } }, status, baseline }, want) => {
  const annotations = { "errand.dev/recreated-by-set": "a.b", "errand.dev/baseline": baseline };
  const errand = { metadata: { annotations }, spec, status };
  expect(whyHeldAfterRestore(errand)?.reason ?? (takesBaseline(errand) ? "baseline" : "goes on")).toBe(want);
});
