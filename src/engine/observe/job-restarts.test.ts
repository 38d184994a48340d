import { expect, test } from "vitest";
import { podPlan } from "../../../test/support/engine.js";
import { follow } from "../run/attempt.js";
import { rulesOf } from "../run/kinds/workload.js";
import { observeJob } from "./job.js";

const metadata = { name: "a", uid: "u", creationTimestamp: "2030-01-01T09:00:00Z" };
const running = { metadata, spec: {} };
const conditions = [
  { type: "Complete", status: "False" },
  { type: "FailureTarget", status: "True", reason: "BackoffLimitExceeded", message: "Too many" },
];
const failed = { ...running, status: { conditions } };
const restarted = (more = {}) => ({
  metadata: { ...metadata, ...more },
  spec: { nodeName: "node", restartPolicy: "OnFailure" },
  status: { containerStatuses: [{ name: "c", state: { running: {} }, lastState: { terminated: { exitCode: 7 } } }] },
});

test.each([
  ["while its pod is there", [restarted()]],
  ["while its pod is being deleted", [restarted({ deletionTimestamp: "2030-01-01T09:01:00Z" })]],
  ["after its pod has gone", []],
])("a Job whose container was restarted in place fails with the exit code %s", (_name, pods) => {
  const plan = rulesOf(podPlan({ kind: "Job" }));
  const before = follow({ name: "a" }, observeJob(running, [restarted()], ["c"]), plan, 0).attempt;
  expect(before.verdict).toBeUndefined();
  expect(follow(before, observeJob(failed, pods, ["c"]), plan, 0).attempt).toMatchObject({
    verdict: "failed",
    why: { reason: "BackoffLimitExceeded", message: "Too many. Container c exited with code 7" },
  });
});
