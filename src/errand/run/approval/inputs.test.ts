import { expect, test } from "vitest";
import { digest, memoryCluster } from "../../../../test/support/memory-cluster.js";
import { errandSpecOf, nativeCluster } from "../../../../test/support/native.js";
import { errandSchema } from "../../../api/errand/crds.js";
import { errandRuns, errands } from "../../../api/errand/resources.js";
import { configMaps, secrets } from "../../../kube/objects.js";
import { canonicalJson } from "../../../model/json.js";
import { errandDialect } from "../../dialect.js";
import { taskNamed } from "../tasks.js";
import {
  approvedFor,
  approvedInputsOf,
  missingCopies,
  readsOfRun,
  readsOfStep,
  spentCopies,
  withCopies,
  withOriginals,
} from "./inputs.js";

const dialect = errandDialect({ collectorImage: "errand" });
const script = (more = {}) => ({ runtime: "shell", source: "true", ...more });
const reading = (...envFrom) => script({ envFrom });
const ledger = [{ errand: "rotate", definitionUid: "u", ticket: 1, keys: [], labels: [], annotations: [] }];
const written = { annotations: { "errand.dev/written": JSON.stringify(ledger) } };
const rewritten = { annotations: { "errand.dev/written": JSON.stringify([{ ...ledger[0], errand: "other" }]) } };
const [plan, db, login] = [
  { configMapRef: { name: "plan" } },
  ...["db", "login"].map((name) => ({ secretRef: { name } })),
];

function setUp(spec) {
  const { put, reading } = memoryCluster(dialect);
  const ask = (question) => reading("test", (reader) => reader.ask(question));
  put(configMaps, {
    metadata: { name: "plan", annotations: { "errand.dev/owner": "apply" } },
    data: { A: "1", B: "2" },
  });
  put(secrets, { metadata: { name: "db", ...written }, data: { P: "MQ==" } });
  put(secrets, { metadata: { name: "login" }, data: { P: "MQ==" } });
  put(errands, { metadata: { name: "apply" }, spec: errandSchema.parse({ spec: { approval: {}, ...spec } }).spec });
  const object = put(errandRuns, { metadata: { name: "run" }, spec: { errand: "apply", requestedBy: "ana" } });
  const freeze = async (approval?) => {
    const stored = { ...object, status: { approval } };
    return (await ask((cluster) => dialect.runs.freeze(stored, dialect.runs.read(stored, cluster), cluster))).value;
  };
  const start = async () => {
    const { work, proposal } = await freeze();
    const run = { ...dialect.runs.read(object), state: { work, approval: proposal, steps: [] } };
    return {
      originalsOf: (spec) => withOriginals(spec, object, run),
      copies: () => ask((cluster) => missingCopies(object, run, work, cluster)),
      spent: (finish) => ask((cluster) => spentCopies(object, { ...run, state: { ...run.state, finish } }, cluster)),
      podOf: async (step) =>
        (await ask((cluster) => dialect.runs.attempt(object, run, work, { step, index: 0, number: 1 }, cluster)))
          .workload.manifest.spec,
    };
  };
  return { put, freeze, start };
}

const oneKey = script({ env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "plan", key: "A" } } }] });
const [all, late] = [reading(plan, db, login), reading({ configMapRef: { name: "late", optional: true } })];

test.each([
  ["a ConfigMap's content", all, configMaps, { name: "plan" }, { A: "9", B: "2" }, true],
  ["a ConfigMap's labels", all, configMaps, { name: "plan", labels: { a: "b" } }, { A: "1", B: "2" }, false],
  ["a key that is not read", oneKey, configMaps, { name: "plan" }, { A: "1", B: "9" }, false],
  ["an optional ConfigMap that appears", late, configMaps, { name: "late" }, { A: "1" }, true],
  ["a Secret that an errand wrote", all, secrets, { name: "db", ...written }, { P: "Mg==" }, true],
  ["the loss of its writer's mark", all, secrets, { name: "db" }, { P: "MQ==" }, true],
  ["another writer of it", all, secrets, { name: "db", ...rewritten }, { P: "MQ==" }, true],
  ["a ConfigMap's writer", all, configMaps, { name: "plan", ...written }, { A: "1", B: "2" }, false],
  ["any other Secret", all, secrets, { name: "login" }, { P: "Mg==" }, false],
])("whether %s changes the digest", async (_name, script, resource, metadata, data, want) => {
  const { put, freeze } = setUp({ script });
  const before = (await freeze()).proposal;
  put(resource, { metadata, data });
  expect((await freeze(before)).proposal.digest !== before.digest).toBe(want);
});

test("a digest of release 1 stands until an input changes", async () => {
  const { put, freeze } = setUp({ script: reading(plan) });
  const retry = { maxAttempts: 1, delay: "10s", backoff: 2, maxDelay: "5m" };
  const work = { errandUid: "uid-apply", script: reading(plan), retry, timeouts: { pending: "15m" } };
  const released = digest(canonicalJson(["uid-run", {}, work]));
  const first = (await freeze({ digest: released })).proposal;
  expect([first.digest, (await freeze(first)).proposal.digest]).toEqual([released, released]);
  put(configMaps, { metadata: { name: "plan" }, data: { A: "9" } });
  expect((await freeze(first)).proposal.digest).not.toBe(released);
});

test("work without inputs has the digest that release 1 gave it", async () => {
  const retry = { maxAttempts: 1, delay: "10s", backoff: 2, maxDelay: "5m" };
  const work = { errandUid: "uid-apply", script: script(), retry, timeouts: { pending: "15m" } };
  expect((await setUp({ script: script() }).freeze()).proposal.digest).toBe(
    digest(canonicalJson(["uid-run", {}, work])),
  );
});

const configMap = (name, others) => ({ kind: "ConfigMap", name, ...others });

test.each([
  ["each key that is read, once", [["B"], ["A", "B"]], ["A", "B"]],
  ["all of it, if one reader takes it whole", [["A"], undefined], undefined],
])("of a ConfigMap with several readers, an approval covers %s", async (_name, reads, want) => {
  const references = [...reads.map((keys) => configMap("plan", { keys })), configMap("other", { keys: ["C"] })];
  const inputs = await nativeCluster().ask((cluster) => approvedInputsOf(references, "ns", cluster));
  expect(inputs.map(({ keys }) => keys)).toEqual([want, ["C"]]);
});

const versionOf = (name) => ({ labels: { "errand.dev/version-of": name } });

test.each([
  ["with the errand that wrote it", { name: "db", ...written }, [["rotate"]]],
  ["or that is to write it", { name: "db" }, [["job"]]],
  ["or whose output it is a version of", { name: "db-v1", ...versionOf("db") }, [["job"]]],
  ["even if that errand is gone", { name: "old-v1", ...versionOf("old") }, [[]]],
  ["only if it is an errand's", { name: "login" }, []],
])("a Secret is approved %s", async (_name, metadata, want) => {
  const { ask, put } = nativeCluster({ outputs: [{ secret: "db" }] });
  put(secrets, { metadata, data: { P: "MQ==" } });
  const inputs = await ask((cluster) => approvedInputsOf([{ kind: "Secret", name: metadata.name }], "ns", cluster));
  expect(inputs.map(({ writers }) => writers)).toEqual(want);
});

test("pods read copies of all but credentials and what passes between steps", async () => {
  const pod = {
    volumes: [{ name: "v", secret: { secretName: "db" } }],
    volumeMounts: [{ name: "v", mountPath: "/v" }],
  };
  const steps = [
    { name: "first", script: reading(plan), outputs: [{ configMap: "plan" }] },
    { name: "second", script: { ...reading(plan, login), pod } },
  ];
  const { copies, podOf } = await setUp({ steps }).start();
  const [ofPlan, ofDb] = (await copies()).value.map(({ manifest }) => manifest);
  expect([ofPlan, ofDb]).toMatchObject([
    { kind: "ConfigMap", immutable: true, data: { A: "1", B: "2" } },
    { kind: "Secret", immutable: true, data: { P: "MQ==" } },
  ]);
  expect((await podOf("first")).containers[0].envFrom).toEqual([{ configMapRef: { name: ofPlan.metadata.name } }]);
  const second = await podOf("second");
  expect(second.containers[0].envFrom).toEqual([plan, login]);
  expect(second.volumes).toContainEqual({ name: "v", secret: { secretName: ofDb.metadata.name } });
});

test.each([
  ["the run's own", () => ({}), undefined],
  ["one with other content", () => ({ data: { A: "9" } }), "NameTaken"],
  ["one that can be edited", () => ({ immutable: false }), "NameTaken"],
  ["one that anyone could have made", (metadata) => ({ metadata: { ...metadata, labels: undefined } }), "NameTaken"],
  ["one that the run does not own", (metadata) => ({ metadata: { ...metadata, ownerReferences: [] } }), "NameTaken"],
])("a copy that exists: %s", async (_name, change, want) => {
  const { put, start } = setUp({ script: reading(plan) });
  const { copies } = await start();
  const [{ manifest }] = (await copies()).value;
  put(configMaps, { ...manifest, ...change(manifest.metadata) });
  put(configMaps, { metadata: { name: "plan" }, data: { A: "9" } });
  const message = `ConfigMap ${manifest.metadata.name} already exists, and is not this run's copy of ConfigMap plan`;
  expect(await copies()).toMatchObject(want ? { why: { reason: want, message } } : { value: [] });
});

test("content that changed after the start is not copied", async () => {
  const { put, start } = setUp({ script: reading(plan) });
  const { copies } = await start();
  put(configMaps, { metadata: { name: "plan" }, data: { A: "9" } });
  expect((await copies()).why).toEqual({
    reason: "InputChanged",
    message: "ConfigMap plan is no longer as it was approved. Ask for a new run",
  });
});

test("a pod that is made after the run's end reads the inputs themselves", async () => {
  const { podOf, originalsOf } = await setUp({ script: all }).start();
  const spec = await podOf(undefined);
  expect(spec.containers[0].envFrom).not.toEqual([plan, db, login]);
  expect(originalsOf(spec).containers[0].envFrom).toEqual([plan, db, login]);
});

test("copies are given up once the run has finished", async () => {
  const { put, start } = setUp({ script: reading(plan) });
  const { copies, spent } = await start();
  const [{ manifest }] = (await copies()).value;
  put(configMaps, manifest);
  expect(await spent(undefined)).toEqual([]);
  expect(await spent({ at: 1 })).toEqual([{ kind: "ConfigMap", name: manifest.metadata.name }]);
});

test.each([
  ["is not approved with the run", [{ name: "first" }, { name: "other", resumed: true }], []],
  ["unless a resume took its writer over", [{ name: "first", resumed: true }], ["plan"]],
])("what passes between steps %s", (_name, states, want) => {
  const steps = [
    { name: "other", script: script() },
    { name: "first", script: script(), outputs: [{ configMap: "plan" }] },
    { name: "second", script: reading(plan) },
  ];
  expect(readsOfRun(errandSchema.parse({ spec: { steps } }).spec, states).map(({ name }) => name)).toEqual(want);
});

const readerOf = (...names) => reading(...names.map((name) => ({ configMapRef: { name } })));
const step = (name, others) => ({ name, script: readerOf("plan"), ...others });
const writer = (name, target, others) => ({ name, script: script(), outputs: [{ configMap: target }], ...others });
const call = (name) => ({ name, errand: { name: "callee" } });
const callee = {
  spec: errandSpecOf({ steps: [writer("write", "inner"), step("read", { script: readerOf("inner", "outer") })] }),
};
const lookup = () => callee;

test("a run's approval covers what its children read, but not what passes among them", () => {
  const work = { ...errandSpecOf({ steps: [call("call")] }), childOutputs: { call: ["ConfigMap inner"] } };
  expect(readsOfRun(work, [], lookup).map(({ name }) => name)).toEqual(["outer"]);
});

test("an approval covers no volume that nothing mounts", () => {
  const pod = { volumes: [{ name: "v", configMap: { name: "unmounted" } }] };
  expect(readsOfRun(errandSpecOf({ script: { ...reading(plan), pod } })).map(({ name }) => name)).toEqual(["plan"]);
});

test.each([
  ["what it reads, whole", [{ name: "gate", script: oneKey }], ["plan"]],
  [
    "what the steps that it needs have written",
    [writer("a", "one"), writer("b", "two"), { name: "gate" }],
    ["two", "one"],
  ],
  ["nothing of a step that failed", [writer("a", "one"), writer("failed", "two"), { name: "gate" }], ["one"]],
  ["nor of one that it does not need", [writer("a", "one"), { name: "gate", needs: [] }], []],
  ["what the children of those steps have written", [call("a"), { name: "gate" }], ["inner"]],
  ["what its own children read, unless they write it", [call("gate")], ["outer"]],
])("a step's approval covers %s", (_name, steps, want) => {
  const spec = errandSpecOf({ steps: steps.map((each) => (each.name === "gate" ? { ...each, approval: {} } : each)) });
  const childOutputs = Object.fromEntries(
    steps.filter(({ errand }) => errand).map(({ name }) => [name, ["ConfigMap inner"]]),
  );
  const work = { ...spec, childOutputs };
  const state = { steps: steps.map(({ name }) => ({ name, phase: name === "failed" ? "Failed" : "Succeeded" })) };
  expect(readsOfStep({ state }, work, taskNamed(work, "gate"), lookup)).toEqual(
    want.map((name) => configMap(name, { optional: true })),
  );
});

/** `seen` has the digest of the ConfigMap `plan` for each approval: `above` the run, of the `run`, or of a step. */
function underApprovals(steps, { above = [], run, ...seen }, childOutputs = undefined) {
  const inputOf = (digest) => configMap("plan", { digest });
  const approvalOf = (digest) => digest && { inputs: [inputOf(digest)] };
  const work = { ...errandSpecOf({ steps }), childOutputs, approved: { calls: {}, inputs: above.map(inputOf) } };
  const states = steps.map(({ name }) => ({ name, approval: approvalOf(seen[name]) }));
  return [{ state: { approval: approvalOf(run), steps: states } }, work, taskNamed(work, "task")];
}

const [gate, task] = [step("gate"), step("task")];

test.each([
  ["its own approval", [task], { task: "own" }, ["own"]],
  ["that of a step that it needs", [gate, step("between"), task], { gate: "gate" }, ["gate"]],
  ["the last of those", [step("early"), gate, task], { early: "early", gate: "gate" }, ["gate"]],
  ["one given after it was written", [writer("w", "plan"), gate, task], { gate: "gate" }, ["gate"]],
  ["none given before that", [gate, writer("w", "plan"), task], { run: "run", gate: "gate" }, []],
  ["none of a step that it does not need", [gate, step("task", { needs: [] })], { gate: "gate" }, []],
  [
    "none, if it reads something else",
    [gate, step("task", { script: readerOf("other") })],
    { run: "run", gate: "gate" },
    [],
  ],
  [
    "only the run's, if it is a handler",
    [gate, step("task", { when: "Always" })],
    { run: "run", gate: "gate" },
    ["run"],
  ],
  [
    "all, from the outermost, if it calls an Errand",
    [gate, call("task")],
    { above: ["above"], run: "run", gate: "gate" },
    ["above", "run", "gate"],
  ],
  [
    "none, if its children write it",
    [gate, call("task")],
    { run: "run", gate: "gate" },
    [],
    { task: ["ConfigMap plan"] },
  ],
])("a step has an input as fixed by %s", (_name, steps, seen, want, childOutputs = undefined) => {
  const { inputs = [] } = approvedFor(...underApprovals(steps, seen, childOutputs)) ?? {};
  expect(inputs.map(({ digest }) => digest)).toEqual(want);
});

const saw = (digest) => digest && { calls: { callee: { digest, generation: 1 } } };

test.each([
  ["nothing, without an approval", {}, undefined],
  ["what was approved above", { above: "a" }, "a"],
  ["or with the run", { run: "a" }, "a"],
  ["or with the step", { own: "a" }, "a"],
  ["what all of them saw", { above: "a", run: "a", own: "a" }, "a"],
  ["no work at all, if two saw it differently", { run: "a", own: "b" }, ""],
  ["even if a third agrees with one", { above: "a", run: "b", own: "b" }, ""],
])("the Errand that a step calls must be %s", (_name, { above, run, own }, want) => {
  const approved = above && { calls: { callee: above }, inputs: [] };
  const work = { ...errandSpecOf({ steps: [call("other"), call("task")] }), approved };
  const steps = [{ name: "other", approval: saw("other") }, ...(own ? [{ name: "task", approval: saw(own) }] : [])];
  expect(approvedFor({ state: { approval: saw(run), steps } }, work, taskNamed(work, "task"))).toEqual(
    want === undefined ? undefined : { calls: { callee: want }, inputs: [] },
  );
});

const [present, former] = ["1", "0"].map((A) => digest(canonicalJson({ data: { A } })));

async function copiesFor(name, steps, seen) {
  const { ask, put, request } = nativeCluster();
  put(configMaps, { metadata: { name: "plan" }, data: { A: "1" } });
  const { object } = request();
  const [run, work, task] = underApprovals(steps, seen);
  const { value, why } = await ask((cluster) => missingCopies(object, run, work, cluster, name));
  const { spec } = withCopies({ spec: { containers: [{ envFrom: [plan] }] } }, object, run, work, task);
  return {
    names: value?.map(({ manifest }) => manifest.metadata.name),
    why,
    read: spec.containers[0].envFrom[0].configMapRef.name,
  };
}

test.each([
  ["for a step's approval, when that step starts", "task", [task], { task: present }, 1],
  ["and not before", "gate", [gate, task], { task: present }, 0],
  [
    "for the run's approval, when any step starts",
    "first",
    [{ name: "first", script: script() }, task],
    { run: present },
    1,
  ],
  ["for each approval", "task", [task], { above: [present, present], run: present, task: present }, 4],
  ["by a child itself, and not by its parent", "task", [call("task")], { run: present }, 0],
])("a copy is made %s", async (_name, name, steps, seen, want) => {
  expect((await copiesFor(name, steps, seen)).names).toHaveLength(want);
});

test("each approved step has a copy of its own, which its pods read", async () => {
  const seen = { gate: present, task: present };
  const [first, second] = [await copiesFor("gate", [gate, task], seen), await copiesFor("task", [gate, task], seen)];
  expect(second.names).toEqual([second.read]);
  expect(first.names).not.toEqual(second.names);
});

test.each([[{ run: former, task: present }], [{ above: [former], run: present }]])(
  "a later approval does not override what an earlier one saw (%#)",
  async (seen) => {
    expect((await copiesFor("task", [task], seen)).why.reason).toBe("InputChanged");
  },
);
