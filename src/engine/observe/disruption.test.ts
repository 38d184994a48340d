import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { longestStop, stoppedByDeletion, stoppedByKubelet } from "./disruption.js";

const at = (seconds) => new Date(seconds * 1000).toISOString();
const pod = (status, metadata) => ({
  metadata: { name: "p", generation: 2, ...metadata },
  spec: { terminationGracePeriodSeconds: 30 },
  status,
});
const target = (reason, others) => ({
  conditions: [{ type: "DisruptionTarget", status: "True", reason, lastTransitionTime: at(10), ...others }],
});

test("a kubelet has the grace period and 10 s to report a stop", () => {
  expect([longestStop(pod()), longestStop({ spec: {} })]).toEqual([40_000, 10_000]);
});

test.each([
  [{ reason: "Evicted", message: "Low on disk" }, because("Evicted", "Pod p was evicted: Low on disk")],
  [{ reason: "Preempting" }, because("Preempted", "Pod p was preempted")],
  [{ reason: "Terminated" }, because("NodeShutdown", "Pod p was stopped by its node's shutdown")],
  [{ reason: "NodeShutdown" }, because("NodeShutdown", "Pod p was refused by a node that is shutting down")],
  [
    target("TerminationByKubelet", { message: "Pressure" }),
    because("Evicted", "Pod p was stopped by its node: Pressure"),
  ],
  [target("TerminationByKubelet", { status: "False" }), undefined],
  [undefined, undefined],
])("what the kubelet did to a pod with %j", (status, want) => {
  expect(stoppedByKubelet(pod(status))).toEqual(want);
});

const deleted = because("PodDeleted", "Pod p was deleted before its task had finished");
const removed = (seconds, deletionGracePeriodSeconds = 0) => ({
  deletionTimestamp: at(seconds),
  deletionGracePeriodSeconds,
});
const byKueue = (reason) => target(reason, { type: "TerminationTarget", message: "No quota" });

test.each([
  [
    "evicted in the second of its exit",
    pod(target("EvictionByEvictionAPI")),
    10,
    because("Evicted", "Pod p was evicted: EvictionByEvictionAPI"),
  ],
  ["evicted after it", pod(target("EvictionByEvictionAPI")), 9, undefined],
  [
    "preempted by Kueue",
    pod(byKueue("WorkloadEvictedDueToPreempted")),
    10,
    because("Preempted", "Pod p was preempted: No quota"),
  ],
  ["cleaned up by Kueue", pod(byKueue("NotWorkloadEvicted")), 10, undefined],
  ["force-deleted with no exit", pod({ observedGeneration: 1 }, removed(10)), undefined, deleted],
  [
    "deleted in the second of its exit, once that was known",
    pod({ observedGeneration: 1 }, removed(10)),
    10,
    undefined,
  ],
  ["deleted with grace in that second", pod({ observedGeneration: 1 }, removed(40, 30)), 10, deleted],
  ["deleted with grace after it", pod({ observedGeneration: 2 }, removed(41, 30)), 10, undefined],
  ["removed by the kubelet that stopped it", pod({ observedGeneration: 2 }, removed(50)), 10, deleted],
  ["removed too late for that", pod({ observedGeneration: 2 }, removed(51)), 10, undefined],
  [
    "removed by an older kubelet, just after its report",
    pod({ conditions: [{ lastTransitionTime: at(19) }] }, removed(20)),
    10,
    deleted,
  ],
  ["removed well after that report", pod({ conditions: [{ lastTransitionTime: at(18) }] }, removed(20)), 10, undefined],
])("a pod that was %s", (_name, given, exitedAt, want) => {
  expect(stoppedByDeletion(given, true, exitedAt && exitedAt * 1000)).toEqual(want);
});
