/** The chart's admission policy and aggregated roles. The operator runs as the chart's service account. */
import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runName } from "../../src/errand/run/trigger.js";
import { Cluster, errand, type Json, type Namespace, Objects, shell, startErrand, until } from "../support/index.js";
import { Release } from "../support/release.js";

const release = new Release("named namespaces", {
  replicas: 0,
  admissionPolicy: { enabled: true },
  sets: { enabled: true },
});
let ns: Namespace;
/** Both may write runs. Ana may start `report`; Bo may cancel it. */
let ana: Objects;
let bo: Objects;

const userOf = (account: string): string => `system:serviceaccount:${ns.name}:${account}`;

function run(spec: Json = {}, metadata: Json = {}): Json {
  const later = { errand: "report", requestedBy: userOf("ana"), startAfter: "2099-01-01T00:00:00Z", ...spec };
  return {
    apiVersion: "errand.dev/v1",
    kind: "ErrandRun",
    metadata: { generateName: "run-", ...metadata },
    spec: later,
  };
}

async function account(name: string, roleRef: Json): Promise<Objects> {
  const subjects = [{ kind: "ServiceAccount", name, namespace: ns.name }];
  await ns.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } },
    { apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleBinding", metadata: { name }, subjects, roleRef },
  );
  return new Objects(await Cluster.connect(await ns.kubeconfigOf(name)), ns.name);
}

async function accountThatMay(name: string, verb: string): Promise<Objects> {
  const rules = [
    { apiGroups: ["errand.dev"], resources: ["errandruns"], verbs: ["*"] },
    { apiGroups: ["errand.dev"], resources: ["errands"], resourceNames: ["report", "report-2"], verbs: [verb] },
  ];
  await ns.apply({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name }, rules });
  return account(name, { kind: "Role", name });
}

beforeAll(async () => {
  ns = await release.namespace();
  await release.install();
  [ana, bo] = await Promise.all([accountThatMay("ana", "start"), accountThatMay("bo", "cancel")]);
  await ns.apply(errand("report", { template: shell("true"), history: { succeeded: 20, failed: 20 } }));
  await release.start({
    namespaces: [ns.name],
    args: ["--sets", "on"],
    env: { KUBECONFIG: await release.kubeconfig() },
  });
  await until(
    () => ns.create(run()).then(() => false, String),
    (refusal) => /requestedBy/.test(String(refusal)),
  );
});
afterAll(() => release.remove());

test.concurrent("errand run works for who may start, and the log names them", async () => {
  const env = { KUBECONFIG: ana.cluster.kubeconfig };
  expect(await startErrand(["run", "report", "-n", ns.name], { env }).exited).toMatchObject({ code: 0 });
  const line = await until(async () =>
    (await release.log()).split("\n").find((each) => /"report-.*Manual.*Succeeded/.test(each)),
  );
  expect(JSON.parse(String(line))).toMatchObject({ requestedBy: userOf("ana"), msg: "run finished" });
});

test.concurrent("someone who may not read the Errand sends no parameter, which could be a secret", async () => {
  const env = { KUBECONFIG: ana.cluster.kubeconfig };
  const exit = await startErrand(["run", "report", "-p", "TOKEN=hunter2", "-n", ns.name], { env }).exited;
  expect(exit).toMatchObject({ code: 2, stderr: expect.stringContaining("Nothing was sent") });
  expect(JSON.stringify(await ns.list("ErrandRun"))).not.toContain("hunter2");
});

test.concurrent("the Role that the security page prints is enough to start and follow its errand", async () => {
  const [, role = ""] = /```yaml\n([^`]*kind: Role\n[^`]*)```/.exec(await readFile("docs/security.md", "utf8")) ?? [];
  const hold = await ns.hold();
  await ns.apply(role, errand("restart-cache", { template: shell(`echo restarted; ${hold.script}`) }));
  const holder = await account("on-call", { kind: "Role", name: "restart-cache" });
  await until(() => holder.get("Errand", "restart-cache"));
  const start = (...args: string[]) =>
    startErrand([...args, "-n", ns.name], { env: { KUBECONFIG: holder.cluster.kubeconfig } });
  const outputOf = async (...args: string[]): Promise<string> => {
    const { code, stdout, stderr } = await start(...args).exited;
    expect(code, stderr).toBe(0);
    return stdout;
  };

  const name = (await outputOf("run", "restart-cache")).trim();
  await ns.untilPhase(name, "Running");
  expect(await outputOf("get", "restart-cache")).toMatch(/State +● Running/);
  expect(await outputOf("why", "restart-cache")).toContain(`Run ${name} has been running`);
  const [waiting, watching] = [start("wait", "restart-cache"), start("get", name, "--watch")];
  for (const { output } of [waiting, watching]) await until(output, (text) => text.includes("Running"));
  watching.child.kill("SIGINT");
  hold.open();
  expect([(await waiting.exited).code, (await watching.exited).code]).toEqual([0, 0]);
  expect(await outputOf("logs", "restart-cache")).toBe("restarted\n");
  expect(await outputOf("rerun", "restart-cache", "--logs")).toBe("restarted\n");
  await outputOf("run", "restart-cache", "--at", "1h");
  expect(await outputOf("cancel", "restart-cache")).toContain("is being canceled");

  for (const command of ["get", "run"]) expect((await start(command, "report").exited).code).toBe(2);
});

test.concurrent("the operator's own runs pass, and cannot be made to look like requests", async () => {
  await ns.apply(errand("once", { triggers: { once: {} }, template: shell("true") }));
  const [{ metadata }] = await ns.untilRuns("once", 1);
  const erase = { metadata: { annotations: { "errand.dev/trigger": null } } };
  await expect(ana.patch("ErrandRun", metadata.name, erase)).rejects.toThrow("only the operator sets");
});

test.concurrent("a set's writer is asked for its rights in all namespaces, and the operator is not", async ({
  onTestFinished,
}) => {
  const { name } = ns;
  onTestFinished(() =>
    Promise.all(["ErrandSet", "ClusterRoleBinding", "ClusterRole"].map((kind) => ns.delete(kind, name))),
  );
  const setOf = (spec: Json): Json => ({
    apiVersion: "errand.dev/v1",
    kind: "ErrandSet",
    metadata: { name },
    spec: { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } }, template: { spec } },
  });
  const restart = setOf({ restart: [{ kind: "Deployment", name: "api" }] });
  // The role admin may patch Deployments, but only here.
  const admin = await account("sets", { kind: "ClusterRole", name: "admin" });
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name } };
  await ns.apply(
    { ...rbac, kind: "ClusterRole", rules: [{ apiGroups: ["errand.dev"], resources: ["errandsets"], verbs: ["*"] }] },
    {
      ...rbac,
      kind: "ClusterRoleBinding",
      roleRef: { kind: "ClusterRole", name },
      subjects: [{ kind: "User", name: userOf("sets") }],
    },
  );
  await until(() => admin.list("ErrandSet"));
  await expect(admin.create(restart)).rejects.toThrow("needs the verb patch on deployments in all namespaces");
  await ns.apply(restart);
  await ns.untilObject("ErrandSet", name, ({ status }) =>
    expect(status.exceptions).toMatchObject([{ reason: "MissingRight" }]),
  );
  await admin.apply(setOf({ template: shell("true") }));
  await ns.untilObject("ErrandSet", name, ({ status }) => status.ready === 1);
});

const triggeredName = runName("report", "uid", {
  cause: { type: "Schedule", message: "" },
  at: 0,
  slot: 1_900_000_000_000,
});

test.concurrent.each<[string, Json, Json, string]>([
  ["another errand", { errand: "backup" }, {}, "needs the verb start on Errand backup"],
  ["another's name", { requestedBy: "bo" }, {}, "spec.requestedBy must be your user name, system:serviceaccount:"],
  ["no name", { requestedBy: undefined }, {}, "spec.requestedBy must be"],
  ["a trigger", {}, { annotations: { "errand.dev/trigger": "{}" } }, "only the operator sets"],
  ["an Errand's UID", {}, { annotations: { "errand.dev/errand-uid": "uid" } }, "only the operator sets"],
  ["a triggered run's name", {}, { name: triggeredName }, "kept for triggered runs"],
])("a request with %s is refused", async (_name, spec, metadata, message) => {
  await expect(ana.create(run(spec, metadata))).rejects.toThrow(message);
});

test.concurrent("only someone who may write a run's status can restore one from a backup", async () => {
  const marks = { labels: { "errand.dev/errand": "gone" }, annotations: { "errand.dev/errand-uid": "uid" } };
  await expect(ana.create(run({}, marks))).rejects.toThrow("only the operator sets");
  const restored = await ns.create(run({ errand: "gone" }, { ...marks, name: "gone-1-0a1b2c" }));
  expect(restored.spec.requestedBy).toBe(userOf("ana"));
});

test.concurrent("a generated name passes, even if the errand's name ends in a number", async () => {
  expect((await ana.create(run({ errand: "report-2" }, { name: "report-2-bcd24" }))).spec.errand).toBe("report-2");
});

test.concurrent("start and cancel are separate rights", async () => {
  await expect(bo.create(run({ requestedBy: userOf("bo") }))).rejects.toThrow("needs the verb start");
  const { name } = (await ana.create(run())).metadata;
  await ns.untilObject(
    "ErrandRun",
    name,
    ({ metadata }) => metadata.finalizers?.length > 0 && !!metadata.ownerReferences,
  );

  await expect(ana.patch("ErrandRun", name, { spec: { cancel: true } })).rejects.toThrow("needs the verb cancel");
  await expect(ana.delete("ErrandRun", name)).rejects.toThrow("needs the verb cancel");
  for (const metadata of [{ finalizers: null }, { ownerReferences: null }]) {
    await expect(ana.patch("ErrandRun", name, { metadata })).rejects.toThrow("needs the verb delete");
  }
  await ana.patch("ErrandRun", name, { metadata: { labels: { ticket: "42" } } });

  await bo.patch("ErrandRun", name, { spec: { cancel: true } });
  expect((await ns.untilFinished(name)).status.phase).toBe("Canceled");
  await ana.delete("ErrandRun", name);
  await ns.untilGone("ErrandRun", name);
});

test.concurrent("namespaces that the install does not serve are left alone", async () => {
  expect((await (await release.system()).create(run())).spec.requestedBy).toBe(userOf("ana"));
});

test.concurrent("the built-in roles view and edit cover errands", async () => {
  const [viewer, editor] = await Promise.all(
    ["view", "edit"].map((name) => account(name, { kind: "ClusterRole", name })),
  );
  await until(() => viewer.get("Errand", "report"));
  await expect(viewer.create(run({ requestedBy: userOf("view") }))).rejects.toThrow("cannot create");
  const { metadata } = await until(() => editor.create(run({ requestedBy: userOf("edit") })));
  await editor.patch("ErrandRun", metadata.name, { spec: { cancel: true } });
  await expect(editor.patch("Errand", "report/status", { status: {} })).rejects.toThrow("cannot patch");
});

test.concurrent("an Errand that calls another needs the right to start one", async () => {
  const caller = errand("caller", { steps: [{ name: "call", errand: { name: "report" } }] });
  const writer = await account("writer", { kind: "Role", name: "writer" });
  const rules = [{ apiGroups: ["errand.dev"], resources: ["errands"], verbs: ["create"] }];
  await ns.apply({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name: "writer" }, rules });
  await until(
    () => writer.create(caller).then(() => "created", String),
    (refusal) => /needs the verb start/.test(String(refusal)),
  );
});
