import { expect, test } from "vitest";
import { activeRun, attemptWith, because, finishedRun, queuedRun, startedStep } from "../../../test/support/engine.js";
import { CREATED_AT, nativeCluster, nativeRuns, shellScript } from "../../../test/support/native.js";
import { secrets } from "../../kube/objects.js";
import { shortHash } from "../../model/names.js";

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
  [
    "a triggered run's shape, for a child",
    { steps: [{ name: "call", errand: { name: "other" } }] },
    "run",
    { step: "call" },
    /^run-call-2-\w{6}$/,
  ],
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

const parent = { name: "top", uid: "uid-top", step: "call" };

test.each([
  ["goes with the parent that owns it", [{ uid: "uid-top", controller: true }], undefined],
  ["is a stray under another owner", [{ uid: "other", controller: true }], true],
  ["or under none", undefined, true],
])("a finished child without an Errand %s", async (_name, ownerReferences, want) => {
  const { controls } = nativeCluster(null).request({ parent }, { state: late, ownerReferences });
  expect((await controls()).isStray).toBe(want);
});

test.each([
  ["knows the runs above it", undefined, undefined, { ancestors: ["uid-top"] }],
  ["is canceled once its parent has stopped it", "stopped", undefined, { ancestors: ["uid-top"], cancelAt: 0 }],
  ["unless it has finished", "stopped", late, {}],
])("a child %s", async (_name, verdict, state, want) => {
  const { request } = nativeCluster();
  const steps = [startedStep([attemptWith(verdict, { name: "run" })], { name: "call" })];
  request({ errand: "caller" }, { name: "top", state: activeRun(1, { state: { steps } }).state });
  const { ancestors, cancelAt } = await request({ parent }, { state }).controls();
  expect({ ancestors, cancelAt }).toEqual(want);
});

test("the Secret with a run's secret parameters is spent once the run has finished", async () => {
  const { put, request } = nativeCluster();
  const name = `run-${shortHash("uid-run")}-parameters`;
  put(secrets, { metadata: { name } });
  const spentIn = async (state) =>
    (await request({ sealedParameters: { TOKEN: "x" } }, { state }).controls()).spentConfig;
  expect([await spentIn(activeRun(1).state), await spentIn(late)]).toEqual([[], [{ kind: "Secret", name }]]);
});

test("a step is refused for a value that it may not use", async () => {
  const script = shellScript({ envFrom: [{ secretRef: { name: "app-$(NAME)" } }] });
  const { ask, request } = nativeCluster({
    steps: [
      { name: "find", script: shellScript(), results: ["NAME"] },
      { name: "use", script },
    ],
  });
  const { object, run, work } = request();
  const frozen = await work();
  const whyRefused = (NAME) =>
    ask((cluster) =>
      nativeRuns.whyStepRefused(object, { ...run, state: { ...run.state, results: { NAME } } }, frozen, "use", cluster),
    );
  expect(await whyRefused("db")).toBeUndefined();
  expect(await whyRefused("0123abcd-parameters")).toEqual(
    because("InvalidVariable", expect.stringContaining("belongs to a run")),
  );
});

test("of a run's status, only the UIDs of its attempts may be written late", () => {
  expect(nativeRuns.echoes).toEqual({ attempts: { uid: true }, steps: { attempts: { uid: true } } });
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

test.each([
  ["a child is left to its parent", marks, undefined],
  ["a run that only claims a parent goes with its Errand", undefined, link(marks, controlling)],
])("%s", async (_name, annotations, want) => {
  const { ask, request } = nativeCluster();
  const { object } = request({ parent }, { annotations });
  expect(await ask((cluster) => nativeRuns.adoption.missingMetadata(object, cluster))).toEqual(want);
});

const why = because("Error", "Exit 3");
const awaiting = (digest, reason = "AwaitingApproval") =>
  queuedRun({ state: { why: because(reason, "0 of 1"), approval: digest && { digest } } });
const stepAwaiting = (digest, reason = "AwaitingApproval") => {
  const apply = {
    name: "apply",
    attempts: [],
    ...(digest && { why: because(reason, "0 of 1"), approval: { digest } }),
  };
  return activeRun(1, {
    state: { why: apply.why, steps: [{ name: "plan", attempts: [], approval: { digest: "planned" } }, apply] },
  });
};
const stepProposed = ["Normal AwaitingApproval: Step apply: 0 of 1"];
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
  [activeRun(1), stepAwaiting("a"), stepProposed],
  [stepAwaiting(), stepAwaiting("a"), stepProposed],
  [stepAwaiting("a"), stepAwaiting("a"), []],
  [stepAwaiting("a"), stepAwaiting("b"), stepProposed],
  [stepAwaiting("a"), stepAwaiting("b", "Frozen"), []],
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
