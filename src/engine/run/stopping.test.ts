import { expect, test } from "vitest";
import { MINUTE, SECOND } from "../../model/time.js";
import { stopOf } from "./stopping.js";

const GRACE_END = Date.parse("2030-01-01T00:00:30Z");
const workload = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { deletionTimestamp: "2030-01-01T00:00:30Z", deletionGracePeriodSeconds: 30 },
  spec: { nodeName: "node" },
};
const stop = (now, terminatingMs, forceAfterMs = 15 * MINUTE) =>
  stopOf({ workload, observation: {}, terminatingMs }, { stopBy: "delete", forceAfterMs }, now);

test("a pod is force-deleted when the timeout after its grace period is over", () => {
  const due = GRACE_END + 15 * MINUTE;
  expect(stop(due - 1, 15 * MINUTE)).toEqual({ kind: "wait", until: due });
  expect(stop(due, 15 * MINUTE)).toEqual({ kind: "force" });
});

test("a clock that is ahead does not cut a pod's grace period short", () => {
  const ahead = GRACE_END + 30 * MINUTE;
  expect(stop(ahead, 0)).toEqual({ kind: "wait", until: ahead + 90 * SECOND });
  expect(stop(ahead, 89 * SECOND)).toEqual({ kind: "wait", until: ahead + SECOND });
  expect(stop(ahead, 90 * SECOND)).toEqual({ kind: "force" });
  expect(stop(ahead, 0, SECOND)).toEqual({ kind: "wait", until: ahead + 31 * SECOND });
});

const told = { annotations: { "errand.dev/task-ended": "2030-01-01T00:00:00Z" } };

test.each([
  ["is told that the task has ended", {}, {}, -1, { kind: "tellCollector", at: GRACE_END - 1 }],
  ["has 30 s to hear it", told, {}, -1, { kind: "wait", until: GRACE_END }],
  ["then gets SIGTERM", told, {}, 0, { kind: "deadline" }],
  ["that has had SIGTERM is not told", {}, { activeDeadlineSeconds: 1 }, 0, { kind: "wait" }],
])("a collector %s", (_name, metadata, spec, late, want) => {
  const pod = { ...workload, metadata, spec: { ...workload.spec, ...spec } };
  const observed = { workload: pod, observation: { awaitsCollector: true } };
  expect(stopOf(observed, { stopBy: "deadline" }, GRACE_END + late)).toEqual(want);
});
