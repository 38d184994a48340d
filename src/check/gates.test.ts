import { expect, test } from "vitest";
import { inspectObjects } from "../../test/support/convert.js";

const pod = (name) => ({ spec: { schedulingGates: [{ name }], containers: [{ name: "a", image: "busybox" }] } });
const object = (apiVersion, kind, spec, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name: "api", ...metadata },
  spec,
});
const safe = { strategy: { rollingUpdate: { maxUnavailable: 0 } } };
const deployment = (gate, spec = safe, metadata = {}) =>
  object("apps/v1", "Deployment", { ...spec, template: pod(gate) }, metadata);
const migrate = (triggers, metadata = {}) =>
  object(
    "errand.dev/v1",
    "Errand",
    { triggers, script: { runtime: "shell", source: "true" } },
    { name: "migrate", ...metadata },
  );
const GATE = "migrate.errand.dev/v2";
const found = (...objects) =>
  inspectObjects(...objects).findings.map(({ severity, message }) => `${severity}: ${message}`);

test.each([
  ["the key of an Errand in the files", [deployment(GATE), migrate({ once: { key: "v2" } })]],
  ["an Errand that is elsewhere", [deployment(GATE)]],
  ["a namesake in another namespace", [deployment(GATE, safe, { namespace: "a" }), migrate({}, { namespace: "b" })]],
  ["0%", [deployment(GATE, { strategy: { rollingUpdate: { maxUnavailable: "0%" } } })]],
  ["someone else's gate", [deployment("kueue.x-k8s.io/admission", {}), deployment("myerrand.dev/a", {})]],
  ["a key that no gate could name", [migrate({ once: { key: "1.0+build 7" } })]],
  ["an unknown field in a workload", [deployment(GATE, { ...safe, replcas: 1 })]],
])("passes %s", (_name, objects) => expect(found(...objects)).toEqual([]));

test.each([
  ...[
    "migrate.errand.dev",
    "migrate.errand.dev/",
    "errand.dev/migrate",
    "migrate.errands.dev/v2",
    "Migrate.errand.dev/v2",
    "migrate.errand.dev:v2",
    "migrate.errand.dev.v2",
  ].map((gate) => [gate, /NAME.errand.dev\/KEY/]),
  ...["1.0+build", "a/b", "v2-", "x".repeat(64)].map((key) => [`migrate.errand.dev/${key}`, /key after \//]),
])("refuses %s", (gate, message) => {
  expect(inspectObjects(deployment(gate)).findings).toMatchObject([
    { severity: "error", field: "spec.template.spec.schedulingGates[0].name", message: expect.stringMatching(message) },
  ]);
});

test("refuses a gate whose Errand has no once, and only warns of another key", () => {
  expect(found(deployment(GATE), migrate({ onChange: {} }))).toEqual([expect.stringMatching(/^error: .*no once/)]);
  expect(found(deployment(GATE), migrate({ once: { key: "v3" } }))).toEqual([
    expect.stringMatching(/^warning: .*"v3"/),
  ]);
});

test.each([
  deployment(GATE, {}),
  deployment(GATE, { strategy: { type: "Recreate" } }),
  object("apps/v1", "StatefulSet", { template: pod(GATE) }),
  object("apps/v1", "DaemonSet", { template: pod(GATE) }),
  object("v1", "Pod", pod(GATE).spec),
  object("batch/v1", "CronJob", { schedule: "@daily", jobTemplate: { spec: { template: pod(GATE) } } }),
  object("errand.dev/v1", "Errand", { steps: [{ name: "a", template: pod(GATE) }] }),
])("warns of a gate in $kind %#", (gated) => {
  expect(found(gated)).toEqual([expect.stringMatching(/^warning: .*maxUnavailable: 0/)]);
});

test("a workload still counts as passed over", () => {
  expect(inspectObjects(deployment(GATE)).entries[0].kind).toBeUndefined();
});
