import { expect, test } from "vitest";
import { runName, triggerOf } from "./trigger.js";

test.each([
  [7, "Change"],
  [-1, "Manual"],
  [1.5, "Manual"],
  [1e14, "Manual"],
  ["7", "Manual"],
])("a run whose annotation has the sequence number %j has the cause %s", (sequence, want) => {
  const trigger = { cause: { type: "Change", message: "" }, at: 1, sequence };
  const annotations = { "errand.dev/errand-uid": "uid", "errand.dev/trigger": JSON.stringify(trigger) };
  const run = { metadata: { name: runName("sync", "uid", trigger), annotations }, spec: { errand: "sync" } };
  expect(triggerOf(run).cause.type).toBe(want);
});
