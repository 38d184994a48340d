import { expect, test } from "vitest";
import {
  finishedRollout,
  hasGivenUp,
  hasNoReplicas,
  isFromBefore,
  isPodOf,
  isSubstitute,
  ROLLING,
  rolloutLeft,
  rolloutOf,
  whyItWouldNotRoll,
  whySubstituted,
} from "./rollout.js";

const workload = (kind, spec, status, metadata) => ({
  apiVersion: "apps/v1",
  kind,
  metadata: { name: "api", uid: "w", generation: 2, ...metadata },
  spec: { template: { spec: { containers: [{ image: "v1" }] } }, ...spec },
  status: { observedGeneration: 2, ...status },
});
const deployment = (desired, updatedReplicas, replicas, availableReplicas) =>
  workload("Deployment", { replicas: desired }, { updatedReplicas, replicas, availableReplicas });
const daemonSet = (desiredNumberScheduled, updatedNumberScheduled, currentNumberScheduled, numberAvailable) =>
  workload(
    "DaemonSet",
    {},
    { desiredNumberScheduled, updatedNumberScheduled, currentNumberScheduled, numberAvailable },
  );

test.each([
  [[3, 2, 4, 3], "has 2 of 3 pods updated"],
  [[3, 3, 4, 2], "has 2 of 4 pods available, and 1 of its old pods left"],
  [[3, 3, 4, 4], "has 1 of its old pods left"],
  [[3, 3, 3, 2], "has 2 of 3 pods available"],
  [[3, 3, 3, 3], undefined],
  [[0], undefined],
])("a rollout with %j pods desired, updated, present and available", (counts, want) => {
  for (const given of [deployment(...counts), daemonSet(...counts)]) {
    const finished = want || !counts[0] ? undefined : rolloutOf(given);
    expect([rolloutLeft(given), finishedRollout(given), hasNoReplicas(given)]).toEqual([want, finished, !counts[0]]);
  }
});

test("counts say nothing until the controller has seen the change", () => {
  expect(rolloutLeft(workload("Deployment", { replicas: 0 }, { observedGeneration: 1 }))).toMatch(
    /^has not been seen by its controller/,
  );
  expect(rolloutLeft(deployment())).toBe("has 0 of 1 pods updated");
});

test.each([
  ["a restart by an errand", { metadata: { annotations: { "errand.dev/restarted-by": "x" } } }, {}, false],
  ["another annotation", { metadata: { annotations: { restartedAt: "x" } } }, {}, true],
  ["a label", { metadata: { labels: { a: "b" } } }, {}, true],
  ["an image", { spec: { containers: [{ image: "v2" }] } }, {}, true],
  ["a workload that is made again", {}, { uid: "again" }, true],
])("whether %s is a new rollout", (_name, change, metadata, want) => {
  const before = workload("Deployment");
  const after = workload("Deployment", { template: { ...before.spec.template, ...change } }, {}, metadata);
  expect(rolloutOf(after) !== rolloutOf(before)).toBe(want);
});

const conditions = [{ reason: "MinimumReplicasAvailable" }, { reason: "ProgressDeadlineExceeded" }];
test.each([
  ["Deployment", { conditions }, true],
  ["Deployment", { conditions, observedGeneration: 1 }, false],
  ["Deployment", { conditions: conditions.slice(0, 1) }, false],
  ["Deployment", {}, false],
  ["StatefulSet", { conditions }, false],
])("whether a %s with %j has given up", (kind, status, want) => {
  expect(hasGivenUp(workload(kind, {}, status))).toBe(want);
});

const partitioned = { updateStrategy: { rollingUpdate: { partition: 2 } } };
test.each([
  ["Deployment", {}, undefined],
  ["Deployment", { paused: true }, "is paused. Resume it"],
  ["StatefulSet", {}, undefined],
  ["StatefulSet", { updateStrategy: { type: "RollingUpdate" } }, undefined],
  ["StatefulSet", partitioned, "has partition 2, below which no pod is updated. Set it to 0"],
  ["DaemonSet", partitioned, undefined],
  ["DaemonSet", { updateStrategy: { type: "OnDelete" } }, "has the update strategy OnDelete. Use RollingUpdate"],
])("why a %s with %j would not roll", (kind, spec, want) => {
  expect(whyItWouldNotRoll(workload(kind, spec))).toBe(want);
});

const marked = (mark) => ({ annotations: mark && { "errand.dev/restarted-by": mark } });
test.each([
  ["has this restart's mark", "mine", "later", 0, false],
  ["has no mark", undefined, "mine", 20, true],
  ["has a later restart's mark, and may be younger than this one", "later", "later", 10, false],
  ["has a mark that a rollback brought back", "old", "old", 9, true],
])("whether a pod is from before a restart if it %s", (_name, mark, present, seconds, want) => {
  const pod = { metadata: { ...marked(mark), creationTimestamp: new Date(seconds * 1000).toISOString() } };
  const given = workload("Deployment", { template: { metadata: marked(present) } });
  expect(isFromBefore(pod, { name: "mine", createdAt: 10_000 }, given)).toBe(want);
});

test.each(["Deployment", "StatefulSet", "DaemonSet"])("a %s is read from its own resource", (kind) => {
  expect(ROLLING[kind].kind).toBe(kind);
});

const ownedBy = (owner) => ({
  metadata: {
    name: "p",
    labels: owner && { "pod-template-hash": "abc" },
    ownerReferences: owner && [{ controller: true, ...owner }],
  },
});
test.each([
  ["its own, by its ReplicaSet's name", workload("Deployment"), { kind: "ReplicaSet", name: "api-abc" }, true, false],
  [
    "its own, under a name that was cut",
    workload("Deployment", {}, {}, { name: "a".repeat(253) }),
    { name: `${"a".repeat(249)}-abc` },
    true,
    false,
  ],
  ["its own, by UID", workload("StatefulSet"), { uid: "w" }, true, false],
  ["a substitute, if another runs it", workload("Deployment"), { kind: "ReplicaSet", name: "canary-abc" }, false, true],
  ["or nobody", workload("StatefulSet"), undefined, false, true],
  ["even if it lacks a ReplicaSet's label", workload("Deployment"), undefined, false, true],
  ["neither, if it is a Job's", workload("DaemonSet"), { kind: "Job", uid: "j" }, false, false],
])("a pod that a workload selects is %s", (_name, given, owner, ...want) => {
  expect([isPodOf(given, ownedBy(owner)), isSubstitute(given, ownedBy(owner))]).toEqual(want);
});

test("a substitute is named with what runs it", () => {
  expect(whySubstituted(ownedBy({ kind: "ReplicaSet", name: "canary" }))).toContain(
    "matches pod p of ReplicaSet canary, which",
  );
  expect(whySubstituted(ownedBy())).toContain("matches pod p, which");
});
