import { expect, test } from "vitest";
import { digest, memoryCluster } from "../../../../test/support/memory-cluster.js";
import { errandSchema } from "../../../api/errand/crds.js";
import { errandRuns, errands } from "../../../api/errand/resources.js";
import { configMaps, secrets } from "../../../kube/objects.js";
import { canonicalJson } from "../../../model/json.js";
import { errandDialect } from "../../dialect.js";
import { missingCopies, readsOfRun, spentCopies, withOriginals } from "./inputs.js";

const dialect = errandDialect({ collectorImage: "errand" });
const script = (more = {}) => ({ runtime: "shell", source: "true", ...more });
const reading = (...envFrom) => script({ envFrom });
const ledger = [{ errand: "rotate", definitionUid: "u", ticket: 1, keys: [], labels: [], annotations: [] }];
const written = { annotations: { "errand.dev/written": JSON.stringify(ledger) } };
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
  ["one that anyone could have made", (metadata) => ({ metadata: { ...metadata, labels: {} } }), "NameTaken"],
])("a copy that exists: %s", async (_name, change, want) => {
  const { put, start } = setUp({ script: reading(plan) });
  const { copies } = await start();
  const [{ manifest }] = (await copies()).value;
  put(configMaps, { ...manifest, ...change(manifest.metadata) });
  put(configMaps, { metadata: { name: "plan" }, data: { A: "9" } });
  expect(await copies()).toMatchObject(want ? { why: { reason: want } } : { value: [] });
});

test("content that changed after the start is not copied", async () => {
  const { put, start } = setUp({ script: reading(plan) });
  const { copies } = await start();
  put(configMaps, { metadata: { name: "plan" }, data: { A: "9" } });
  expect((await copies()).why.reason).toBe("InputChanged");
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
