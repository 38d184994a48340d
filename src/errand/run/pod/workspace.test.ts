import { expect, test } from "vitest";
import { activeRun } from "../../../../test/support/engine.js";
import { nativeCluster } from "../../../../test/support/native.js";
import { claimName, claimsToIndex, claimWrites, hasClaim, spentWorkspace, withWorkspace } from "./workspace.js";

const object = {
  apiVersion: "errand.dev/v1",
  kind: "ErrandRun",
  metadata: { namespace: "ns", name: "run", uid: "u" },
  spec: { errand: "job" },
};
const ownerReferences = [expect.objectContaining({ kind: "ErrandRun", uid: "u", controller: true })];
const work = { workspace: { size: "1Gi", storageClassName: "fast" } };
const withAttempts = (work, ...attempts) => activeRun(1, { state: { work, steps: [{ attempts }] } });

test("a run makes its claim before its first pod, and never again", () => {
  const name = claimName(object, work);
  expect(name).toMatch(/^run-\w{4}$/);
  expect(claimWrites(object, withAttempts(work, {}), work).map(({ manifest }) => manifest)).toEqual([
    {
      apiVersion: "v1",
      kind: "PersistentVolumeClaim",
      metadata: { namespace: "ns", name, labels: { "errand.dev/errand": "job" }, ownerReferences },
      spec: { accessModes: ["ReadWriteOnce"], storageClassName: "fast", resources: { requests: { storage: "1Gi" } } },
    },
  ]);
  expect([
    claimWrites(object, withAttempts(work, {}, { uid: "p" }), work),
    claimWrites(object, withAttempts({}), {}),
  ]).toEqual([[], []]);
});

const steps = [{ name: "call", errand: "child" }, { name: "build" }];

test.each([
  ["a pod", { ...work, steps }, "build", true],
  ["only a child", { ...work, steps }, "call", false],
  ["a pod, but no workspace", { steps }, "build", false],
  ["a pod, and work that is no longer kept", undefined, "build", false],
])("whether a run is known to have a claim once it has had %s", (_name, work, step, want) => {
  expect(hasClaim(withAttempts(work, { uid: "u", step }))).toBe(want);
});

test.each([
  ["its whole name", "x".repeat(58), undefined, []],
  ["a shortened name", "x".repeat(59), undefined, [expect.stringMatching(/^ns\/x+/)]],
  ["another run's name", "run", { claim: "first" }, ["ns/first"]],
])("a claim is indexed unless it leads to its run: one with %s", (_name, name, resumed, want) => {
  expect(claimsToIndex({ metadata: { ...object.metadata, name }, status: { work: { resumed } } })).toEqual(want);
});

test("a resume takes the claim over", () => {
  const resumed = { ...work, resumed: { claim: "first" } };
  expect(claimWrites(object, withAttempts(resumed), resumed)).toMatchObject([
    { kind: "patch", at: { namespace: "ns", name: "first" }, patch: { metadata: { ownerReferences } } },
  ]);
});

test.each([
  ["Succeeded", "OnSuccess", { claim: "c", pods: "errand.dev/workspace=c" }],
  ["Failed", "OnSuccess", undefined],
  ["Succeeded", undefined, undefined],
])("whether the claim is spent once the run has %s, with the release %s", (phase, release, want) => {
  expect(
    spentWorkspace(object, { state: { phase, work: { workspace: { release }, resumed: { claim: "c" } } } }),
  ).toEqual(want);
});

test.each([{}, undefined])("no claim is spent by a run whose work is %j", (work) => {
  expect(spentWorkspace(object, { state: { phase: "Succeeded", work } })).toBeUndefined();
});

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const label = { "errand.dev/workspace": "c" };
const affinity = { nodeAffinity: "own", podAffinity: { preferred: "own", [REQUIRED]: ["own"] } };
const together = { labelSelector: { matchLabels: label }, topologyKey: "kubernetes.io/hostname" };

test.each([
  [undefined, { nodeAffinity: "own", podAffinity: { preferred: "own", [REQUIRED]: ["own", together] } }],
  ["ReadWriteMany", affinity],
])("every container has the workspace, under the access mode %s", (accessMode, want) => {
  const spec = { affinity, initContainers: [{ name: "a" }], containers: [{ name: "b" }], volumes: [{ name: "own" }] };
  const mounted = (name) => [
    {
      name,
      env: [{ name: "ERRAND_WORKSPACE", value: "/errand/workspace" }],
      volumeMounts: [{ name: "errand-workspace", mountPath: "/errand/workspace" }],
    },
  ];
  expect(withWorkspace({ metadata: { labels: { team: "a" } }, spec }, "c", { accessMode })).toEqual({
    metadata: { labels: { team: "a", ...label } },
    spec: {
      affinity: want,
      initContainers: mounted("a"),
      containers: mounted("b"),
      volumes: [{ name: "own" }, { name: "errand-workspace", persistentVolumeClaim: { claimName: "c" } }],
    },
  });
});

test("a pod with no affinity of its own is only kept with the others", () => {
  expect(withWorkspace({ spec: { containers: [] } }, "c", {}).spec.affinity).toEqual({
    podAffinity: { [REQUIRED]: [together] },
  });
});

test.each([
  [{}, 1000],
  [{ template: { spec: { containers: [{ name: "task", image: "busybox" }] } } }, undefined],
])("only a script gets a group that can write it (%#)", async (task, fsGroup) => {
  const { workload, support } = await nativeCluster({ ...task, ...work })
    .request()
    .attempt();
  const { securityContext, volumes } = workload.manifest.spec;
  expect([securityContext?.fsGroup, volumes.at(-1).persistentVolumeClaim.claimName]).toEqual([
    fsGroup,
    support[0].manifest.metadata.name,
  ]);
});
