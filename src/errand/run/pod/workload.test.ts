import { describe, expect, test } from "vitest";
import { because } from "../../../../test/support/engine.js";
import { nativeCluster, shellScript } from "../../../../test/support/native.js";
import { resourceQuotas } from "../../../kube/objects.js";
import { LAUNCHER_FOLDER } from "../../../workload/launcher.js";
import { tasksOf } from "../tasks.js";
import { bareWorkload } from "./workload.js";

const containers = [
  {
    name: "task",
    image: "busybox",
    env: [
      { name: "ERRAND_RUN", value: "mine" },
      { name: "OWN", value: "1" },
    ],
  },
];
const template = {
  metadata: { labels: { team: "a" }, annotations: { note: "b" } },
  spec: { initContainers: [{ name: "init", image: "busybox" }], containers },
};
const labels = { "errand.dev/errand": "job", "errand.dev/run": "run" };
const ours = Object.entries({ ERRAND_NAME: "job", ERRAND_RUN: "run", ERRAND_CAUSE: "Manual", ERRAND_ATTEMPT: "2" }).map(
  ([name, value]) => ({ name, value }),
);
const finished = (restartPolicy) => ({
  metadata: { ...template.metadata, labels: { team: "a", ...labels } },
  spec: {
    restartPolicy,
    initContainers: [{ name: "init", image: "busybox", env: ours }],
    containers: [{ ...containers[0], env: [...ours, { name: "OWN", value: "1" }] }],
  },
});
const manifestOf = async (errand, id, ...run) =>
  (
    await nativeCluster(errand)
      .request(...run)
      .attempt(id)
  ).workload.manifest;
const variablesOf = ({ spec }) => Object.fromEntries(spec.containers[0].env.map(({ name, value }) => [name, value]));

test("a pod is its template, with our labels and variables", async () => {
  expect(await manifestOf({ template }, { number: 2 })).toEqual({
    apiVersion: "v1",
    kind: "Pod",
    ...finished("Never"),
  });
});

test("only a step's pod has a label for the step", async () => {
  expect((await manifestOf({})).metadata.labels).toStrictEqual(labels);
});

const marks = { "errand.dev/launcher": "task", "errand.dev/task-ended": "1" };

test.each([
  ["a template", { template: { spec: { containers } } }, undefined],
  [
    "a copy of one of our pods",
    { template: { ...template, metadata: { annotations: { note: "b", ...marks } } } },
    { note: "b" },
  ],
  ["a script", {}, { "errand.dev/launcher": "script" }],
  [
    "a script with its own",
    { script: shellScript({ pod: { annotations: { note: "b" } } }) },
    { note: "b", "errand.dev/launcher": "script" },
  ],
])("the annotations of %s name a launcher only if it has one", async (_name, errand, want) => {
  expect((await manifestOf(errand)).metadata.annotations).toEqual(want);
});

test("no pod is made with a value that is unfit", async () => {
  const errand = { parameters: [{ name: "TAG", pattern: ".*" }], script: shellScript({ image: "app:$(TAG)" }) };
  await expect(manifestOf(errand, {}, { parameters: { TAG: "a/b" } })).rejects.toThrow(/bad value: spec.script.image/);
});

test.each([undefined, "OnFailure"])("so is a Job's, with the restart policy %s", async (restartPolicy) => {
  const own = { ...template, spec: { ...template.spec, ...(restartPolicy && { restartPolicy }) } };
  const jobTemplate = { metadata: { labels: { queue: "q" } }, spec: { backoffLimit: 2, template: own } };
  expect(await manifestOf({ jobTemplate }, { number: 2 })).toEqual({
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { labels: { queue: "q", ...labels } },
    spec: { backoffLimit: 2, template: finished(restartPolicy ?? "Never") },
  });
});

test("a dry run has the template as it was written", async () => {
  const { errand, ask } = nativeCluster({ template });
  const { manifest } = await ask((cluster) => bareWorkload(tasksOf(errand.spec)[0], "ns", {}, cluster));
  expect([manifest.metadata, manifest.spec]).toEqual([
    { ...template.metadata, namespace: "ns", generateName: "errand-dry-run-" },
    { ...template.spec, restartPolicy: "Never" },
  ]);
});

const quota = { metadata: { name: "quota" }, spec: { hard: { "limits.memory": "300Mi" } } };

test.each([
  [{}, {}, "256Mi"],
  [{ results: ["R"] }, {}, "172Mi"],
  [{ results: ["R"] }, { collectorResources: { limits: { memory: "100Mi" } } }, "200Mi"],
])("under a quota, a script with %j leaves room for its collector, given %j", async (spec, settings, memory) => {
  const { errand, put, ask } = nativeCluster(spec);
  put(resourceQuotas, quota);
  const { manifest } = await ask((cluster) => bareWorkload(tasksOf(errand.spec)[0], "ns", settings, cluster));
  expect(manifest.spec.containers[0].resources.limits).toEqual({ memory });
  expect(manifest.metadata.annotations).toEqual({ "errand.dev/launcher": "script" });
});

test.each([
  ["a parameter, as typed", { parameters: [{ name: "P" }] }, { parameters: { P: "$(HOME)" } }, { P: "$$(HOME)" }],
  ["its slot", {}, { scheduledTime: "2020-01-01T00:00:00Z" }, { ERRAND_SCHEDULED_AT: "2020-01-01T00:00:00Z" }],
  ["its index", { parallel: { count: 3 } }, {}, { ERRAND_INDEX: "1" }],
  ["its index key", { parallel: { keys: ["eu", 7] } }, {}, { ERRAND_INDEX: "1", ERRAND_KEY: "7" }],
  [
    "its matrix values",
    { parallel: { matrix: { node: [20, 22], db: ["pg", "my"] } } },
    {},
    { ERRAND_MATRIX_DB: "pg", ERRAND_MATRIX_NODE: "22" },
  ],
  ["where results go", { results: ["R"] }, {}, { ERRAND_RESULT: expect.stringMatching(/^\/errand\/output\/./) }],
])("a task is told %s", async (_name, errand, spec, want) => {
  expect(variablesOf(await manifestOf(errand, { index: 1 }, spec))).toMatchObject(want);
});

test.each([
  [{}, false],
  [{ results: ["R"] }, true],
  [{ outputs: [{ secret: "db" }] }, true],
])("whether a script with %j has a collector, and waits for it", async (errand, want) => {
  const { spec } = await manifestOf(errand);
  expect([...(spec.initContainers ?? []), ...spec.containers].some(({ name }) => name === "errand-collector")).toBe(
    want,
  );
  expect(spec.containers[0].command.join(" ").includes(LAUNCHER_FOLDER)).toBe(want);
});

test.each([
  [{ results: ["R"] }, ["--folder=_results"]],
  [{ outputs: [{ secret: "db" }] }, ["--folder=db"]],
])("the collector of %j reads only %j", async (errand, want) => {
  const { args } = (await manifestOf(errand)).spec.containers.at(-1);
  expect(args.filter((arg) => arg.startsWith("--folder"))).toEqual(want);
});

describe("with retry.outOfMemory", () => {
  const script = shellScript({ resources: { limits: { memory: "100Mi" } } });
  const failed = (index, number, outOfMemory) => ({
    index,
    number,
    name: "pod",
    createdAt: 1,
    outOfMemory,
  });
  const ranOut = ["script"];
  const state = {
    steps: [
      { name: "a", phase: "Running", attempts: [failed(0, 1, ranOut)] },
      { name: "b", phase: "Running", attempts: [failed(0, 1), failed(1, 1, ranOut), failed(1, 2, ranOut)] },
    ],
  };

  test.each([
    ["twice the memory", { max: "1Gi" }, { step: "a", number: 2 }, "200Mi"],
    [
      "more for each time that its index ran out",
      { max: "1Gi", factor: 3 },
      { step: "b", index: 1, number: 3 },
      "900Mi",
    ],
    ["no more than the most", { max: "300Mi" }, { step: "b", index: 1, number: 3 }, "300Mi"],
    ["the same after another failure, whatever other indexes did", { max: "1Gi" }, { step: "b", number: 2 }, "100Mi"],
    ["the same if it is not set", undefined, { step: "a", number: 2 }, "100Mi"],
  ])("the next attempt gets %s", async (_name, outOfMemory, id, memory) => {
    const steps = ["a", "b"].map((name) => ({ name, script, parallel: { count: 2 } }));
    const { spec } = await manifestOf({ steps, retry: { maxAttempts: 3, outOfMemory } }, id, {}, { state });
    expect(spec.containers[0].resources.limits).toEqual({ memory });
  });
});

describe("a step", () => {
  const step = (name, others) => ({ name, script: shellScript(), ...others });
  const steps = [
    step("list", { results: ["KEYS"] }),
    step("beside", { needs: [], results: ["OTHER"] }),
    step("load", { needs: ["list"], parallel: { keysFrom: "KEYS" }, results: ["ROWS"] }),
    step("check", { needs: ["list"], results: ["BAD"] }),
    step("undo", { needs: ["load", "check"], when: "Failure" }),
  ];
  const ended = (name, phase, others) => ({
    name,
    phase,
    why: because("Error"),
    finish: { at: 1 },
    attempts: [],
    ...others,
  });
  const partial = { results: { ROWS: [null, "7"] }, read: {} };
  const state = {
    results: { KEYS: "eu\nus", OTHER: "x" },
    steps: [
      ended("list", "Succeeded", { partial: { results: { KEYS: ["of a failed attempt"] }, read: {} } }),
      ended("beside", "Failed"),
      ended("load", "Failed", { indexes: 2, partial }),
      ended("check", "Failed", { partial: { results: { BAD: ["3"] }, read: {} } }),
    ],
  };
  const toldTo = async (name) => {
    const pod = await manifestOf({ steps }, { step: name, index: 1 }, {}, { state });
    const { ERRAND_STEP, ERRAND_KEY, ERRAND_OUTCOME, ERRAND_FAILED_STEPS, KEYS, OTHER, ROWS, BAD } = variablesOf(pod);
    expect([ERRAND_STEP, pod.metadata.labels["errand.dev/step"]]).toEqual([name, name]);
    return { ERRAND_KEY, ERRAND_OUTCOME, ERRAND_FAILED_STEPS, KEYS, OTHER, ROWS, BAD };
  };

  test("gets the results of those that it needs", async () => {
    expect(await toldTo("load")).toEqual({ KEYS: "eu\nus", ERRAND_KEY: "us" });
  });

  test("as a handler, also how they ended and what they left", async () => {
    expect(await toldTo("undo")).toEqual({
      KEYS: "eu\nus",
      ROWS: '[null,"7"]',
      BAD: "3",
      ERRAND_OUTCOME: "Failed",
      ERRAND_FAILED_STEPS: "load\ncheck",
    });
  });
});
