import { describe, expect, test } from "vitest";
import { observedPod, podPlan } from "../../../test/support/engine.js";
import { TASK_ENDED_ANNOTATION } from "../../model/collector.js";
import { MINUTE, SECOND } from "../../model/time.js";
import { mustStop, otherStop, stopOf } from "./stopping.js";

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

describe("stopping a workload", () => {
  test.each([
    [undefined, { lingering: true }, false],
    ["stopped", {}, true],
    ["stopped", { ended: true }, false],
    ["lost", {}, true],
    ["failed", {}, false],
    ["succeeded", { lingering: true }, true],
  ])("whether one that has %s and shows %j must be stopped", (verdict, observation, want) => {
    expect(mustStop({ verdict }, observation)).toBe(want);
  });

  const deleted = (others) => ({ metadata: { deletionTimestamp: "1970-01-01T00:00:30Z", ...others } });
  const told = (seconds) => ({
    metadata: { annotations: { [TASK_ENDED_ANNOTATION]: new Date(seconds * 1000).toISOString() } },
  });
  const [collecting, expiring] = [{ awaitsCollector: true }, { spec: { activeDeadlineSeconds: 1 } }];
  test.each([
    ["a deadline", {}, {}, {}, { kind: "deadline" }],
    ["once", {}, expiring, {}, { kind: "wait" }],
    ["a deletion, with no node", {}, { spec: { nodeName: undefined } }, {}, { kind: "delete" }],
    ["or where its API says so", {}, {}, { stopBy: "delete" }, { kind: "delete" }],
    ["nothing while it is deleted", collecting, deleted(), {}, { kind: "wait" }],
    ["or was forced", {}, deleted({ deletionGracePeriodSeconds: 0 }), { forceAfterMs: 0 }, { kind: "wait" }],
    ["word that its task has ended", collecting, {}, {}, { kind: "tellCollector", at: 40_000 }],
    ["then 30 s for its collector", collecting, told(11), {}, { kind: "wait", until: 41_000 }],
    ["then a deadline", collecting, told(10), {}, { kind: "deadline" }],
    ["no word after a deadline", collecting, expiring, {}, { kind: "wait" }],
  ])("a pod gets %s", (_name, observation, pod, plan, want) => {
    expect(stopOf(observedPod("p", observation, pod)[1], podPlan(plan), 40_000)).toEqual(want);
  });

  test.each([
    ["is deleted with its pods", undefined, "deleteWithPods"],
    ["once", ["foregroundDeletion"], "wait"],
  ])("a Job %s", (_name, finalizers, kind) => {
    const job = { apiVersion: "batch/v1", kind: "Job", metadata: { finalizers }, spec: {} };
    expect(stopOf({ workload: job, observation: {} }, podPlan({ kind: "Job" }), 0)).toEqual({ kind });
  });

  test.each([
    ["tellCollector", {}, "deadline"],
    ["deadline", {}, "delete"],
    ["delete", { nodeName: "node" }, "deadline"],
    ["delete", { nodeName: "node", activeDeadlineSeconds: 1 }, undefined],
    ["delete", { nodeName: "" }, undefined],
    ["deleteWithPods", {}, "deadline"],
    ["force", { nodeName: "node" }, undefined],
  ])("what follows a refused %s of %j", (kind, spec, want) => {
    expect(otherStop({ kind }, { spec })?.kind).toBe(want);
  });
});
