import { expect, test } from "vitest";
import { activeRun, because, finishedRun, queuedRun } from "../../../test/support/engine.js";
import { CREATED_AT, nativeCluster, nativeRuns, shellScript } from "../../../test/support/native.js";

const finished = finishedRun(1, "Failed").state;
const ERRAND_UID = "errand.dev/errand-uid";
const owner = { apiVersion: "errand.dev/v1", kind: "Errand", name: "job", uid: "uid-job" };
const containers = [{ name: "task", image: "busybox" }];
const job = (spec) => ({ jobTemplate: { spec: { template: { spec: { containers } }, ...spec } } });

test.each([
  ["its run and number", {}, "run", {}, /^run-\w{4}-3$/],
  ["its index, if there are several", { parallel: { count: 3 } }, "run", {}, /^run-\w{4}-2-3$/],
  ["or workloads to restart", { restart: [{ kind: "Deployment", name: "api" }] }, "run", {}, /^run-\w{4}-2-3$/],
  ["its step", { steps: [{ name: "load", script: shellScript() }] }, "a.b", { step: "load" }, /^a\.b-load-\w{4}-3$/],
  ["at most 63 characters", job({ completions: 100 }), `a.${"b".repeat(80)}`, {}, /^a\.b.{53}-\w{4}-3$/],
  [
    "room for an Indexed Job's index, in one label",
    job({ completionMode: "Indexed", completions: 100 }),
    `a.${"b".repeat(80)}`,
    {},
    /^a-b.{50}-\w{4}-3$/,
  ],
])("an attempt's name has %s", async (_name, spec, name, id, want) => {
  const { object, run, work } = nativeCluster(spec).request({}, { name });
  expect(nativeRuns.attemptName(object, run, await work(), { index: 2, number: 3, ...id })).toMatch(want);
});

const timed = { warnAfter: "1m", timeouts: { queued: "1h" } };
const usual = {
  gates: [expect.objectContaining({ key: "errand/job" })],
  warnAfterMs: 60_000,
  queuedTimeoutMs: 3_600_000,
  spentConfig: [],
};
const stray = (ttlMs) => ({ gates: [], isStray: true, spentConfig: [], ttlMs });
const late = { ...finished, finish: { at: CREATED_AT + 5000, logicalTime: 2 } };

test.each([
  ["the Errand's limits", timed, {}, {}, usual],
  [
    "a cancel and an override",
    timed,
    { cancel: true, overrideFreeze: true },
    {},
    { ...usual, cancelAt: 0, overridesFreeze: true },
  ],
  [
    "a backfill's slot, and no limit to its wait",
    timed,
    { backfill: true, scheduledTime: "1970-01-01T00:01:00Z" },
    {},
    { ...usual, backfillSlot: 60_000, queuedTimeoutMs: undefined },
  ],
  ["nothing without an Errand", null, {}, {}, { gates: [], spentConfig: [] }],
  ["or once it has finished", timed, {}, { state: late }, { gates: [], spentConfig: [] }],
  ["an hour for a run with no Errand", null, {}, { state: late }, stray(3_600_000)],
  ["or of an earlier one", timed, {}, { state: late, annotations: { [ERRAND_UID]: "old" } }, stray(3_600_000)],
  ["counted from its restore", null, {}, { state: { ...late, finish: { at: CREATED_AT - 5000 } } }, stray(3_605_000)],
  [
    "none for one that goes with its owner",
    null,
    {},
    { state: late, ownerReferences: [{ kind: "Other" }, owner] },
    { gates: [], spentConfig: [] },
  ],
  [
    "which no other owner is",
    null,
    {},
    { state: late, ownerReferences: ["apiVersion", "kind", "name"].map((field) => ({ ...owner, [field]: "other" })) },
    stray(3_600_000),
  ],
])("a run is controlled by %s", async (_name, errand, spec, metadata, want) => {
  expect(await nativeCluster(errand).request(spec, metadata).controls()).toEqual(want);
});

const controlling = { ...owner, controller: true, blockOwnerDeletion: true };
const marks = { [ERRAND_UID]: "uid-job", "errand.dev/run-uid": "uid-run" };
const link = (annotations, ...ownerReferences) => ({
  labels: { "errand.dev/errand": "job" },
  annotations,
  ownerReferences,
});
const application = { kind: "Application", uid: "app", controller: true };

test.each([
  ["a request gets its marks and its owner", {}, {}, link(marks, controlling)],
  [
    "beside another controller",
    {},
    { ownerReferences: [application, owner] },
    link(marks, application, { ...controlling, controller: false }),
  ],
  [
    "a copy keeps its UID",
    {},
    { annotations: { "errand.dev/run-uid": "first" } },
    link({ ...marks, "errand.dev/run-uid": "first" }, controlling),
  ],
  [
    "a marked run gets only its owner",
    {},
    { annotations: marks, ownerReferences: [{ kind: "Other" }] },
    link({}, { kind: "Other" }, controlling),
  ],
  ["one that has both gets nothing", {}, { annotations: marks, ownerReferences: [application, owner] }, undefined],
  ["nor does that of an earlier Errand", {}, { annotations: { [ERRAND_UID]: "old" } }, undefined],
  ["or of one that is being deleted", { metadata: { deletionTimestamp: "2020-01-01T00:00:00Z" } }, {}, undefined],
])("%s", async (_name, options, metadata, want) => {
  const { ask, request } = nativeCluster({}, options);
  const { object } = request({}, metadata);
  expect(await ask((cluster) => nativeRuns.adoption.missingMetadata(object, cluster))).toEqual(want);
  expect(nativeRuns.adoption.finalizer).toEqual({ name: "errand.dev/until-recorded", until: "recorded" });
});

const why = because("Error", "Exit 3");
const awaiting = (digest, reason = "AwaitingApproval") =>
  queuedRun({ state: { why: because(reason, "0 of 1"), approval: digest && { digest } } });
const slow = activeRun(1, { state: { slow: true } });
const retrying = activeRun(1, { state: { why, steps: [{ start: {}, attempts: [{ endedAt: 1 }] }] } });

test.each([
  [queuedRun(), activeRun(1), ["Normal Started: Asked for"]],
  [activeRun(1), activeRun(1), []],
  [activeRun(1), finishedRun(1, "Failed", { state: { why } }), ["Warning Failed: Exit 3"]],
  [queuedRun(), finishedRun(1, "Succeeded"), ["Normal Succeeded: "]],
  [queuedRun(), awaiting("a"), ["Normal AwaitingApproval: 0 of 1"]],
  [awaiting("a"), awaiting("a"), []],
  [awaiting("a"), awaiting("b", "Frozen"), []],
  [activeRun(1), slow, ["Warning Slow: The run has taken longer than warnAfter"]],
  [slow, slow, []],
  [activeRun(1), retrying, ["Warning Retrying: Exit 3"]],
  [retrying, retrying, []],
])("a change of a run makes its events (%#)", (before, after, want) => {
  const events = nativeRuns.reporting.events({}, before, after);
  expect(events.map(({ type, reason, message }) => `${type} ${reason}: ${message}`)).toEqual(want);
});

test.each([
  ["its Errand's channels", { notify: [{ channel: "oncall" }] }, "uid-job", ["oncall"]],
  ["not those of a later Errand", { notify: [{ channel: "oncall" }] }, "old", []],
  ["nobody without one", null, "uid-job", []],
])("a failure is told to %s", async (_name, spec, uid, want) => {
  const { ask, request } = nativeCluster(spec);
  const { object } = request({}, { annotations: { [ERRAND_UID]: uid } });
  const channels = { formatOf: () => "slack" };
  const told = await ask((cluster) =>
    nativeRuns.reporting.announce(object, activeRun(1), finishedRun(1, "Failed"), cluster, channels),
  );
  expect(told.map(({ channel }) => channel)).toEqual(want);
});
