import { describe, expect, test } from "vitest";
import { errandSpecOf, nativeCluster, nativeRuns, shellScript } from "../../../test/support/native.js";

const step = (name, others) => ({ name, script: shellScript(), ...others });
const container = (others) => ({ name: "task", image: "busybox", ...others });
const template = (own, others) => ({
  template: { spec: { containers: [container({ name: "plain" }), container(own)], ...others } },
});
const pipelineOf = (spec, ...run) =>
  nativeCluster(spec)
    .request(...run)
    .pipeline();

test("a script has one strict attempt, in a pod that is stopped by a deadline", async () => {
  const { steps, ...pipeline } = await pipelineOf({ timeouts: { run: "1h" } });
  expect(pipeline).toEqual({
    withholdsText: false,
    hasOldRules: false,
    runMs: 3_600_000,
    room: { attempts: 0, resultBytes: 0 },
  });
  expect(steps).toMatchObject([{ needs: [], when: "Success", reads: undefined, keyFormat: undefined }]);
  expect(steps[0].plan).toMatchObject({
    kind: "Pod",
    taskContainers: ["script"],
    indexes: 1,
    parallelism: Number.POSITIVE_INFINITY,
    until: "AllSucceed",
    keepsGoing: false,
    stopBy: "deadline",
    collect: "never",
    checksEvents: false,
    strict: true,
    approval: undefined,
    retry: { exceptExitCodes: [], outOfMemory: undefined },
    timeouts: { attemptMs: undefined },
  });
});

const restart = [
  { kind: "Deployment", name: "api" },
  { kind: "Deployment", name: "web" },
];
const probe = { exec: { command: ["true"] } };
test.each([
  [
    { retry: { maxAttempts: 3, delay: "2s", backoff: 3, maxDelay: "1m", exceptExitCodes: [2], disruptions: 1 } },
    { retry: { maxAttempts: 3, delayMs: 2000, backoff: 3, maxDelayMs: 60_000, exceptExitCodes: [2], disruptions: 1 } },
  ],
  [
    {
      ...template({ resources: { limits: { memory: "1Gi" } } }),
      retry: { maxAttempts: 2, outOfMemory: { factor: 2, max: "8Gi" } },
    },
    { retry: { outOfMemory: true } },
  ],
  [{ timeouts: { pending: "1s", attempt: "2s" } }, { timeouts: { pendingMs: 1000, attemptMs: 2000 } }],
  [
    { parallel: { count: 3, limit: 2, until: "AnySucceeds" }, results: ["R"] },
    { indexes: 3, parallelism: 2, until: "AnySucceeds", keepsGoing: false, results: { names: ["R"], perIndex: true } },
  ],
  [{ parallel: { count: 3, failFast: false } }, { keepsGoing: true }],
  [
    { outputs: [{ secret: "a" }], results: ["R"] },
    { collect: "onSuccess", results: { perIndex: false, ofFailures: false } },
  ],
  [{ outputs: [{ secret: "a" }, { secret: "b", when: "Always" }] }, { collect: "always" }],
  [{ restart }, { kind: "Restart", restarts: restart, indexes: 2, timeouts: { attemptMs: 1_800_000 } }],
  [{ jobTemplate: { spec: template() } }, { kind: "Job", taskContainers: ["plain", "task"], checksEvents: false }],
  [template({ livenessProbe: probe }), { checksEvents: true }],
  [
    template({ resources: { requests: { cpu: "1" } } }, { volumes: [{ name: "a", configMap: { name: "a" } }] }),
    { checksEvents: false },
  ],
  [template({ startupProbe: probe }), { checksEvents: true }],
  [template({ resources: { limits: { "ephemeral-storage": "1Gi" } } }), { checksEvents: true }],
  [
    template(
      {},
      {
        volumes: [
          { name: "a", emptyDir: {} },
          { name: "b", emptyDir: { sizeLimit: "1Gi" } },
        ],
      },
    ),
    { checksEvents: true },
  ],
])("the plan of %j", async (spec, want) => {
  expect((await pipelineOf(spec)).steps[0].plan).toMatchObject(want);
});

test.each([
  [undefined, undefined],
  [{ count: 2 }, undefined],
  [{ keys: ["eu", 7] }, "7"],
  [{ matrix: { node: [20, 22], db: ["pg"] } }, "db=pg,node=22"],
])("what messages call an index of %j", async (parallel, want) => {
  expect((await pipelineOf({ parallel })).steps[0].plan.keyOf(1)).toBe(want);
});

describe("steps", () => {
  const spec = {
    parameters: [
      { name: "REGIONS", type: "choices", values: ["eu"], default: ["eu"] },
      { name: "OTHER", type: "choices", values: ["a"] },
      { name: "LIST" },
    ],
    steps: [
      step("mint", { outputs: [{ secret: "token" }], results: ["KEYS"] }),
      step("use", {
        script: shellScript({ envFrom: [{ secretRef: { name: "token" } }] }),
        parallel: { keysFrom: "KEYS" },
        results: ["EACH"],
      }),
      step("undo", { when: "Failure", needs: ["mint"], undoes: ["mint"], if: "KEYS" }),
      ...["EACH", "REGIONS", "LIST"].map((keysFrom) =>
        step(keysFrom.toLowerCase(), { needs: ["use"], parallel: { keysFrom } }),
      ),
    ],
  };
  const outline = ({ steps }) => ({
    formats: steps.flatMap(({ keyFormat }) => keyFormat ?? []),
    reads: steps[1].reads?.map(({ name }) => name),
    handled: steps.slice(0, 2).map(({ plan }) => plan.results.ofFailures),
  });
  const present = {
    formats: ["linesOrJson", "indexResults", "choices", "linesOrJson"],
    reads: ["token"],
    handled: [true, false],
  };

  test.each([
    ["as they are frozen", {}, present],
    ["in a resume that has the output", { resumed: { outputs: ["Secret token"] } }, { ...present, reads: [] }],
    ["under the old rules", { rules: undefined }, { formats: Array(4).fill("lines"), handled: [false, false] }],
  ])("read keys, outputs and a failure's results %s", async (_name, change, want) => {
    const { object, work } = nativeCluster(spec).request();
    expect(outline(nativeRuns.plan(object, { ...(await work()), ...change }))).toEqual(want);
  });

  test("have the run's values, and share its room", async () => {
    const { steps, parameters, room } = await pipelineOf(spec, { parameters: { LIST: "a" } });
    expect(steps[2]).toMatchObject({ name: "undo", needs: ["mint"], when: "Failure", undoes: ["mint"], if: "KEYS" });
    expect([parameters, room]).toEqual([
      { REGIONS: "eu", OTHER: "", LIST: "a" },
      { attempts: 2000, resultBytes: 128 * 1024 },
    ]);
  });
});

test.each([
  [{ script: shellScript() }, { isGuard: false, allowFailure: undefined, plan: { kind: "Pod", approval: undefined } }],
  [{ approval: {} }, { isGuard: true, plan: { kind: "Pause", approval: { count: 1, expiresAfterMs: 86_400_000 } } }],
  [
    { ...template(), approval: { count: 2, expiresAfter: "1h" } },
    { isGuard: true, plan: { kind: "Pod", approval: { count: 2, expiresAfterMs: 3_600_000 } } },
  ],
  [{ errand: { name: "other" } }, { plan: { kind: "Child", definition: "other", parallelism: 10 } }],
  [{ errand: { name: "other" }, parallel: { count: 30, limit: 20 } }, { plan: { parallelism: 20 } }],
  [{ script: shellScript(), allowFailure: true }, { allowFailure: { gives: [] } }],
  [
    { script: shellScript(), allowFailure: true, results: ["R"], outputs: [{ secret: "a" }] },
    { allowFailure: { gives: ["R", "Secret a"] } },
  ],
])("the step of %j", async (own, want) => {
  expect((await pipelineOf({ steps: [{ name: "a", ...own }] })).steps[0]).toMatchObject(want);
});

test.each([
  ["waits for an output that no earlier run wrote", true, {}, [{ name: "token" }]],
  [
    "inherits one whose step may fail as allowed",
    true,
    { outputs: ["Secret token"] },
    [{ name: "token", isInherited: true }],
  ],
  ["is sure of one whose step may not", false, { outputs: ["Secret token"] }, []],
])("a step of a resume %s", async (_name, allowFailure, resumed, want) => {
  const steps = [
    step("lint", { allowFailure: true }),
    step("report", { allowFailure: true, outputs: [{ configMap: "report" }] }),
    step("mint", { allowFailure, outputs: [{ secret: "spare" }, { secret: "token" }] }),
    step("use", { script: shellScript({ envFrom: [{ secretRef: { name: "token" } }] }) }),
  ];
  const { object, work } = nativeCluster({ steps }).request();
  const { reads } = nativeRuns.plan(object, { ...(await work()), resumed }).steps[3];
  expect(reads.map(({ name, isInherited }) => ({ name, isInherited }))).toEqual(want);
});

test("a run with a secret parameter withholds its tasks' text", async () => {
  const { object, work } = nativeCluster().request();
  expect(nativeRuns.plan({ ...object, spec: { sealedParameters: {} } }, await work()).withholdsText).toBe(true);
});

test("a child may queue for as long as its own step says, whatever the Errand says of pods", async () => {
  const call = (name, timeouts) => ({ name, errand: { name: "other" }, timeouts });
  const work = errandSpecOf({
    timeouts: { pending: "1s" },
    steps: [call("patient"), call("brief", { pending: "2s" })],
  });
  const { steps } = nativeRuns.plan(nativeCluster().request().object, { ...work, rules: 2 });
  expect(steps.map(({ plan }) => plan.timeouts.pendingMs)).toEqual([undefined, 2000]);
});

test("a large spec leaves room for fewer attempts", async () => {
  const roomBeside = async (bytes) =>
    (await pipelineOf({ steps: [{ name: "a", ...template({ args: ["a".repeat(bytes)] }) }] })).room.attempts;
  const [more, fewer] = [await roomBeside(360 * 1000), await roomBeside(360 * 1100)];
  expect(more).toBeLessThan(2000);
  expect(more - fewer).toBe(100);
});

test("a step that may fail keeps its results for a handler, since a timeout or a cancel is never allowed", async () => {
  const steps = [step("snapshot", { allowFailure: true, results: ["ID"] }), step("undo", { when: "Failure" })];
  expect((await pipelineOf({ steps })).steps[0].plan).toMatchObject({ isHandled: true, results: { ofFailures: true } });
});
