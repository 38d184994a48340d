import { describe, expect, test } from "vitest";
import { activeRun, attemptWith, because, finishedRun, inputsAt, startedStep } from "../../../test/support/engine.js";
import { CREATED_AT, errandSpecOf, nativeCluster, shellScript } from "../../../test/support/native.js";
import { errands } from "../../api/errand/resources.js";
import { configMaps, secrets } from "../../kube/objects.js";
import { WORK_PART } from "../definition/adapter.js";
import { claimName } from "./pod/workspace.js";
import { childKey } from "./resume/children.js";

const outcomeOf = ({ kind, why }) => `${kind} ${why?.reason}: ${why?.message}`;
const deleted = "invalid ErrandDeleted: The Errand job that this run was made for has been deleted";
const parameters = [
  { name: "MODE", default: "usual" },
  { name: "TOKEN", type: "secret" },
];
const sealed = { requestedBy: "ana", sealedParameters: { TOKEN: `sealed2:${CREATED_AT}:x` } };
const except = (except) => ({ triggers: { schedule: { cron: ["0 * * * *"], except } } });
const slotted = { trigger: { slot: CREATED_AT } };
const mounting = (volumeMounts) => ({
  script: shellScript({ pod: { volumes: [{ name: "v", secret: { secretName: "db" } }], volumeMounts } }),
});

test("a run waits a minute for its Errand", async () => {
  const why = because("ErrandNotFound", "There is no Errand job in namespace ns");
  const until = CREATED_AT + 60_000;
  expect(
    await nativeCluster(null, { now: until - 1 })
      .request()
      .freeze(),
  ).toEqual({ kind: "wait", why, until });
  expect(await nativeCluster(null, { now: until }).request().freeze()).toEqual({ kind: "invalid", why });
});

test.each([
  ["of an earlier Errand", [{}], {}, { annotations: { "errand.dev/errand-uid": "old" } }, deleted],
  ["of one that is being deleted", [{}, { metadata: { deletionTimestamp: "2020-01-01T00:00:00Z" } }], {}, {}, deleted],
  [
    "that its parent did not make",
    [{}],
    { parent: { name: "top", uid: "uid-top", step: "call" } },
    {},
    "invalid InvalidRun",
  ],
  ["that is a copy", [{}], {}, { annotations: { "errand.dev/run-uid": "first" } }, "skip CopyOfRun"],
  ["of an invalid Errand", [{ parameters: [{ name: "N", type: "integer", default: "x" }] }], {}, {}, "invalid Invalid"],
  ["with an unknown parameter", [{}], { parameters: { X: "1" } }, {}, "invalid InvalidParameter"],
  [
    "with a secret in clear",
    [{ parameters }],
    { parameters: { TOKEN: "x" } },
    {},
    "invalid SecretExposed: parameter TOKEN is secret",
  ],
  [
    "with an envelope of nobody's",
    [{ parameters }],
    { ...sealed, requestedBy: undefined },
    {},
    "invalid RequesterUnknown: A run with a secret parameter needs",
  ],
  ["with an envelope for no parameter", [{}], sealed, {}, "invalid InvalidParameter: spec.sealedParameters has a name"],
  [
    "without a required secret",
    [{ parameters: [{ ...parameters[1], required: true }] }],
    {},
    {},
    "invalid InvalidParameter: parameter TOKEN is required",
  ],
  ["on an excepted day", [except({ dates: ["2020-01-01"] })], {}, slotted, "skip Excepted"],
  ["on another day", [except({ dates: ["2020-01-02"] })], {}, slotted, "ok"],
  [
    "whose excepted days cannot be read",
    [except({ configMap: { name: "days", key: "d" } })],
    {},
    slotted,
    "wait ExceptUnreadable",
  ],
  ["that was asked for meanwhile", [except({ configMap: { name: "days", key: "d" } })], {}, {}, "ok"],
  ["whose schedule is gone", [{}], {}, slotted, "ok"],
  ["that lacks an input", [mounting([{ name: "v", mountPath: "/v" }])], {}, {}, "wait MissingInput"],
  [
    "that lacks an input, and so is not yet put up for approval",
    [{ ...mounting([{ name: "v", mountPath: "/v" }]), approval: {} }],
    {},
    {},
    "wait MissingInput",
  ],
  ["in a volume that nothing mounts", [mounting([])], {}, {}, "ok"],
  [
    "that lacks a claim",
    [{ script: shellScript({ pod: { volumes: [{ name: "v", persistentVolumeClaim: { claimName: "c" } }] } }) }],
    {},
    {},
    "ok",
  ],
  ["whose output is a stranger's", [{ outputs: [{ secret: "free" }, { configMap: "taken" }] }], {}, {}, "wait Output"],
  [
    "that resumes no run",
    [{}],
    { resume: "gone" },
    {},
    "invalid CannotResume: Run gone cannot be resumed: it no longer exists",
  ],
])("a run %s", async (_name, errand, spec, metadata, want) => {
  const { put, request } = nativeCluster(...errand);
  put(configMaps, { metadata: { name: "taken" } });
  expect(outcomeOf(await request(spec, metadata).freeze()).slice(0, want.length)).toBe(want);
});

test("of the requests with one key, only the first of this Errand runs", async () => {
  const { request } = nativeCluster();
  request({ key: "k" }, { name: "a", annotations: { "errand.dev/errand-uid": "old" } });
  const runs = [
    request({ key: "k" }, { name: "b" }),
    request({ key: "k" }, { name: "c" }),
    request({ key: "other" }, { name: "d" }),
  ];
  const outcomes = await Promise.all(runs.map(({ freeze }) => freeze()));
  expect(outcomes.map(({ kind, why }) => (why ? `${kind}: ${why.message}` : kind))).toEqual([
    "ok",
    "skip: Run b was made for the same key",
    "ok",
  ]);
});

const defaults = { MODE: "usual" };
test.each([
  ["the defaults", {}, true, { defaults, logTail: 5 }],
  ["a default that was given", { parameters: defaults }, true, { logTail: 5 }],
  ["another value", { parameters: { MODE: "dry" } }, false, { logTail: 5 }],
  ["a backfill", { backfill: true, scheduledTime: "2020-01-01T00:00:00Z" }, false, { defaults, logTail: 5 }],
  ["a secret, and so no log tail", sealed, false, { defaults }],
])("the work of a run with %s", async (_name, spec, counts, want) => {
  const { errand, request } = nativeCluster({ parameters, history: { logTail: 5 } });
  const { script, retry, timeouts, parameters: declared } = errand.spec;
  const work = { errandUid: "uid-job", rules: 2, script, retry, timeouts, secrets: [declared[1]], ...want };
  expect((await request(spec).freeze()).value).toEqual({ work, counts });
});

test("it notes the writes of its outputs that are dated ahead of the clock", async () => {
  const { put, request } = nativeCluster({ outputs: [{ secret: "db" }, { secret: "new" }] });
  const entry = (ticket) => ({
    errand: "job",
    definitionUid: `u${ticket}`,
    ticket,
    keys: [],
    labels: [],
    annotations: [],
  });
  const written = JSON.stringify([entry(CREATED_AT - 1), entry(CREATED_AT)]);
  put(secrets, { metadata: { name: "db", annotations: { "errand.dev/owner": "job", "errand.dev/written": written } } });
  expect(await request().work()).toMatchObject({ precededBy: [CREATED_AT], secrets: undefined, logTail: undefined });
});

test("each step has a digest of its own work", async () => {
  const steps = ["true", "false"].map((source) => [
    { name: "a", script: shellScript() },
    { name: "b", script: shellScript({ source }) },
  ]);
  const [before, after] = await Promise.all(steps.map((steps) => nativeCluster({ steps }).request().work()));
  expect(["a", "b"].map((name) => before.digests[name] === after.digests[name])).toEqual([true, false]);
});

const step = (name, others) => ({ name, script: shellScript(), ...others });
const reading = (...names) => shellScript({ envFrom: names.map((name) => ({ secretRef: { name } })) });
const call = { name: "call", errand: { name: "callee" } };

test("a run that waits for a Secret beside a CSI volume is told how to have its pod create it", async () => {
  const containers = [{ name: "a", image: "a", envFrom: [{ secretRef: { name: "db" } }] }];
  const template = { spec: { containers, volumes: [{ name: "v", csi: { driver: "store" } }] } };
  const { why } = await nativeCluster({ template }).request().freeze();
  expect(why).toEqual(because("MissingInput", expect.stringContaining('errand.dev/pod-creates-secrets: "db"')));
});

test.each([
  ["token", "ok"],
  ["other", "wait"],
])("where a child writes the Secret token, the outcome for a run that then reads %s is %s", async (name, want) => {
  const { put, request } = nativeCluster({ steps: [call, step("use", { script: reading(name) })] });
  put(errands, { metadata: { name: "callee" }, spec: errandSpecOf({ outputs: [{ secret: "token" }] }) });
  expect((await request().freeze()).kind).toBe(want);
});

test("a child is refused if its Errand has been edited since the call was approved", async () => {
  const { request } = nativeCluster();
  const work = { ...errandSpecOf({ steps: [{ name: "call", errand: { name: "job" } }] }), errandUid: "u", rules: 2 };
  const steps = [startedStep([attemptWith(undefined, { name: "run", uid: "uid-run" })], { name: "call" })];
  const approval = { by: [], expiresAt: 1, calls: { job: { digest: "before" } } };
  request({ errand: "caller" }, { name: "top", state: activeRun(1, { state: { work, steps, approval } }).state });
  const { freeze } = request({ parent: { name: "top", uid: "uid-top", step: "call" } });
  expect(outcomeOf(await freeze())).toMatch(/^invalid InputChanged/);
});

describe("a resume", () => {
  const STARTED = 5;
  const ended = (name, verdict, own) =>
    startedStep([attemptWith(verdict, { startedAt: 1, ...own })], {
      name,
      phase: verdict === "succeeded" ? "Succeeded" : "Failed",
    });
  const steps = [step("a"), step("b")];
  const progress = [ended("a", "succeeded"), ended("b", "failed")];

  /** The run `first` has failed under the spec `was`, and `run` has the right to resume it. */
  async function resuming(spec, { was = spec, asked, resumed, state, inputs = inputsAt("a") } = {}) {
    const cluster = nativeCluster(spec);
    const work = { ...(await nativeCluster(was).request(asked).work()), resumed };
    const failed = finishedRun(STARTED, "Failed", { inputs, state: { work, steps: progress, ...state } });
    const annotations = { "errand.dev/resumed-by": "run/uid-run" };
    cluster.request(asked, { name: "first", annotations, state: failed.state });
    return { ...cluster, freeze: (own) => cluster.request({ resume: "first", ...own }).freeze() };
  }

  test.each([
    [
      "makes the Errand ready if its steps taken over are unchanged",
      { steps: [step("a"), step("b", { script: shellScript({ source: "mended" }) })] },
      {},
      true,
    ],
    [
      "not if one was edited",
      { steps: [step("a", { script: shellScript({ source: "edited" }) }), step("b")] },
      {},
      false,
    ],
    ["nor if the first run claimed no inputs", { steps }, { state: { claim: undefined } }, false],
    [
      "nor with other than the default values",
      { steps, parameters },
      { was: { steps, parameters }, asked: { parameters: { MODE: "dry" } } },
      false,
    ],
    [
      "drops a parameter that is no longer declared",
      { steps },
      { was: { steps, parameters }, asked: { parameters: { MODE: "dry" } } },
      true,
    ],
  ])("%s", async (_name, spec, first, want) => {
    const { freeze } = await resuming(spec, { was: { steps }, ...first });
    expect((await freeze()).value.counts).toBe(want);
  });

  test("waits for an input as any run does", async () => {
    const { freeze } = await resuming({ steps: [step("a"), step("b", { script: reading("db") })] }, { was: { steps } });
    expect(outcomeOf(await freeze())).toMatch(/^wait MissingInput/);
  });

  test.each([
    ["the present work, if it takes over no index", "failed", false],
    ["the first run's work, if it takes over one", "succeeded", true],
  ])("without steps is done for %s", async (_name, verdict, want) => {
    const inputs = { revision: { keyId: "k", parts: { [WORK_PART]: "first" } } };
    const state = { steps: [startedStep([attemptWith(verdict), attemptWith("failed", { index: 1 })])] };
    const { freeze } = await resuming({ parallel: { count: 2 } }, { inputs, state });
    expect((await freeze()).value.doneFor.revision.parts[WORK_PART] === "first").toBe(want);
  });

  const stored = { steps, workspace: { size: "1Gi" } };
  const podless = { steps: [startedStep([], { name: "a", phase: "Failed" })] };
  test.each([
    ["the claim of the first run", stored, {}, claimName({ metadata: { name: "first", uid: "uid-first" } }, {})],
    ["one that this had taken over", stored, { state: podless, resumed: { claim: "older" } }, "older"],
    ["none that was never made", stored, { state: podless }, undefined],
    ["none if the Errand no longer has a workspace", { steps }, { was: stored }, undefined],
  ])("takes over %s", async (_name, spec, first, want) => {
    const { freeze } = await resuming(spec, first);
    expect((await freeze()).value.work.resumed.claim).toBe(want);
  });

  test.each([
    [undefined, {}],
    [
      { scheduledTime: "2020-01-01T00:00:00Z", inheritsSlot: true },
      { scheduledTime: "2020-01-01T00:00:00Z", inheritsSlot: true },
    ],
  ])("stands for a slot only if the first run did (%#)", async (resumed, want) => {
    const { freeze } = await resuming({ steps }, { resumed });
    expect((await freeze({ redo: [] })).value.work.resumed).toEqual(want);
  });

  test.each([
    ["goes on with what the first run handed on", "token", STARTED, "ok"],
    [
      "is refused if that has been written since",
      "token",
      STARTED + 1,
      "invalid CannotResume: Run first cannot be resumed: a later run has written Secret token, which its steps hand on",
    ],
    ["but not for an output that no step reads", "spare", STARTED + 1, "ok"],
  ])("%s", async (_name, name, ticket, want) => {
    const passing = [
      step("a", { outputs: [{ secret: "spare" }, { secret: "token" }] }),
      step("b", { script: reading("token") }),
    ];
    const { put, freeze } = await resuming(
      { steps: passing },
      { state: { outputs: [{ kind: "Secret", name: "token", keys: [] }] } },
    );
    const written = JSON.stringify([
      { errand: "job", definitionUid: "uid-job", ticket, keys: [], labels: [], annotations: [] },
    ]);
    put(secrets, { metadata: { name, annotations: { "errand.dev/owner": "job", "errand.dev/written": written } } });
    expect(outcomeOf(await freeze()).slice(0, want.length)).toBe(want);
  });

  const undo = step("undo", { when: "Failure" });
  const refused = {
    kind: "invalid",
    why: because("CannotResume", expect.stringContaining("step call cannot carry on")),
  };
  const carriesOn = (childrenRedoNothing) => ({
    kind: "ok",
    value: { work: { resumed: { children: { [childKey("call", undefined, 0)]: "child" }, childrenRedoNothing } } },
  });
  test.each([
    ["carries on from a child without an answer", [], [], undefined, carriesOn(undefined)],
    ["needs one for a child's handler", [], [undo], undefined, refused],
    ["takes an empty redo for it", [], [undo], [], carriesOn(true)],
    ["but not one that names a step", [], [undo], ["b"], refused],
    ["nor one that its own handler needs", [undo], [undo], [], refused],
  ])("%s", async (_name, own, ofChild, redo, want) => {
    const started = (handlers) => handlers.map(({ name }) => ended(name, "succeeded"));
    const { put, request, freeze } = await resuming(
      { steps: [call, step("b"), ...own] },
      {
        state: { steps: [ended("call", "failed", { name: "child", uid: "uid-child" }), ...started(own)] },
      },
    );
    const spec = errandSpecOf({ steps: [...steps, ...ofChild] });
    put(errands, { metadata: { name: "callee" }, spec });
    const state = { work: { ...spec, errandUid: "uid-callee", rules: 2 }, steps: [...progress, ...started(ofChild)] };
    request({ errand: "callee" }, { name: "child", state: finishedRun(STARTED, "Failed", { state }).state });
    expect(await freeze({ redo })).toMatchObject(want);
  });
});
