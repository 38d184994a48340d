import { expect, test } from "vitest";
import { because } from "../../../test/support/engine.js";
import { CREATED_AT, nativeCluster, shellScript } from "../../../test/support/native.js";
import { configMaps, secrets } from "../../kube/objects.js";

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
  expect(outcomes.map(({ kind, why }) => why?.message ?? kind)).toEqual([
    "ok",
    "Run b was made for the same key",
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
