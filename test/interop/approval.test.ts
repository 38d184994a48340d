/** Approval, overrides and restarts under the chart's default admission policy, and each way round them. */
import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  Cluster,
  configMap,
  errand,
  type Json,
  type Namespace,
  Objects,
  shell,
  startErrand,
  until,
} from "../support/index.js";
import { Release } from "../support/release.js";
import { provision } from "../support/volumes.js";

const release = new Release("named namespaces", { replicas: 0 });
let ns: Namespace;
/** Ana and Bo may start and approve, Cy only approve, and Di only start. All may write runs and errands. */
let [ana, bo, cy, di]: Objects[] = [];

const userOf = (account: string): string => `system:serviceaccount:${ns.name}:${account}`;
const cli = ({ cluster }: Objects, ...args: string[]) =>
  startErrand([...args, "-n", ns.name], { env: { KUBECONFIG: cluster.kubeconfig } }).exited;
const runOf = (spec: Json): Json => ({
  apiVersion: "errand.dev/v1",
  kind: "ErrandRun",
  metadata: { generateName: "run-" },
  spec,
});
const untilStatus = (name: string, check: (status: Json) => unknown): Promise<Json> =>
  ns.untilObject("ErrandRun", name, ({ status }) => check(status)).then(({ status }) => status);

async function account(name: string, ...verbs: string[]): Promise<Objects> {
  const rules = [
    { apiGroups: ["errand.dev"], resources: ["errandruns"], verbs: ["*"] },
    {
      apiGroups: ["errand.dev"],
      resources: ["errands"],
      verbs: ["get", "list", "watch", "create", "cancel", ...verbs],
    },
    { apiGroups: [""], resources: ["configmaps"], verbs: ["get"] },
    { apiGroups: ["apps"], resources: ["statefulsets"], verbs: ["patch"] },
  ];
  const rbac = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name } };
  await ns.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name } },
    { ...rbac, kind: "Role", rules },
    {
      ...rbac,
      kind: "RoleBinding",
      subjects: [{ kind: "ServiceAccount", name, namespace: ns.name }],
      roleRef: { kind: "Role", name },
    },
  );
  return new Objects(await Cluster.connect(await ns.kubeconfigOf(name)), ns.name);
}

/** Ana asks. Gives the run's name and digest, once it awaits approval. */
async function ask(name: string, spec: Json = {}): Promise<{ run: string; digest: string }> {
  const { metadata } = await ana.create(runOf({ errand: name, requestedBy: userOf("ana"), ...spec }));
  const { approval } = await untilStatus(metadata.name, ({ reason }) => reason === "AwaitingApproval");
  return { run: metadata.name, digest: approval.digest };
}

beforeAll(async () => {
  ns = await release.namespace();
  await release.install();
  [ana, bo, cy, di] = await Promise.all([
    account("ana", "start", "approve"),
    account("bo", "start", "approve", "override"),
    account("cy", "approve"),
    account("di", "start"),
  ]);
  await release.start({ namespaces: [ns.name], env: { KUBECONFIG: await release.kubeconfig() } });
  await until(
    () => ns.create(runOf({ errand: "x", requestedBy: "someone else" })).then(() => false, String),
    (refusal) => /requestedBy/.test(String(refusal)),
  );
});
afterAll(() => release.remove());

test.concurrent("a run waits for two other people, each of whom is shown what will run and counts once", async () => {
  await ns.apply(
    errand("refund", { approval: { count: 2 }, parameters: [{ name: "EUR" }], template: shell("echo paid") }),
  );
  const { run, digest } = await ask("refund", { parameters: { EUR: "25" } });
  const add = (who: Objects, ...approvals: Json[]) => who.patch("ErrandRun", run, { spec: { approvals } });
  const by = (name: string): Json => ({ by: userOf(name), digest });
  await expect(add(ana, by("ana"))).rejects.toThrow("cannot approve it");
  await expect(add(ana, by("bo"))).rejects.toThrow("by your user name");
  await expect(add(bo, by("cy"), by("bo"))).rejects.toThrow("one approval at a time");
  await expect(add(di, by("di"))).rejects.toThrow("needs the verb approve");
  await expect(ana.patch("ErrandRun", run, { spec: { parameters: { EUR: "2500" } } })).rejects.toThrow(
    "cannot be changed",
  );
  await expect(
    ana.create(runOf({ errand: "refund", requestedBy: userOf("ana"), approvals: [by("bo")] })),
  ).rejects.toThrow("no approvals");

  const shown = await cli(bo, "approve", run);
  expect(shown).toMatchObject({ code: 0, stdout: expect.stringMatching(/EUR +"25".*echo paid/s) });
  await add(bo, by("bo"), by("bo"));
  await expect(add(cy, by("cy"), by("bo"))).rejects.toThrow("can only be added to");
  expect(await untilStatus(run, ({ approval }) => approval.seen === 2)).toMatchObject({
    phase: "Queued",
    approval: { approvedBy: [userOf("bo")] },
  });
  expect(await cli(cy, "approve", run, "--digest", digest)).toMatchObject({ code: 0 });
  expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
  const line = await until(async () =>
    (await release.log()).split("\n").find((each) => each.includes(`"${run}"`) && /finished/.test(each)),
  );
  expect(JSON.parse(String(line)).approvedBy).toEqual([userOf("bo"), userOf("cy")]);

  const again = (await cli(ana, "rerun", run)).stdout.trim();
  await untilStatus(again, ({ reason }) => reason === "AwaitingApproval");
  await cli(ana, "cancel", again);
  expect((await ns.untilFinished(again)).spec.canceledBy).toBe(userOf("ana"));
});

test.concurrent("an edit of the Errand or of its script voids an approval, and a later swap changes nothing", async () => {
  const script = { runtime: "shell", configMap: { name: "restore", key: "run.sh" } };
  const pod = { volumes: [{ name: "late", secret: { secretName: "late", optional: true } }] };
  await ns.apply(configMap("restore", { "run.sh": "exit 1" }), errand("restore", { approval: { count: 2 }, script }));
  const { run } = await ask("restore");
  for (const edit of [
    configMap("restore", { "run.sh": "echo approved" }),
    errand("restore", { approval: { count: 2 }, script: { ...script, pod } }),
  ]) {
    await cli(bo, "approve", run);
    await untilStatus(run, ({ approval }) => approval.approvedBy.length === 1);
    await ns.apply(edit);
    await untilStatus(run, ({ approval }) => approval.approvedBy.length === 0);
  }
  expect((await cli(bo, "approve", run)).stdout).toContain("echo approved");
  await cli(cy, "approve", run);
  const finished = await ns.untilFinished(run);
  expect(finished.status.work.script).toEqual({ runtime: "shell", source: "echo approved", pod });
  expect(await ns.logsOf(finished)).toBe("approved\n");
});

test.concurrent("triggers, resumes and backfills wait too, and a rejected or expired run is skipped", async () => {
  await ns.apply(errand("seed", { approval: {}, triggers: { once: {} }, template: shell("false") }));
  const first = await ns.until(async () =>
    (await ns.runsOf("seed")).find(({ status }) => status.reason === "AwaitingApproval"),
  );
  await cli(cy, "approve", first.metadata.name);
  expect((await ns.untilFinished(first.metadata.name)).status.phase).toBe("Failed");
  await ask("seed", { backfill: true, scheduledTime: "2020-01-01T00:00:00Z" });
  const { run } = await ask("seed", { resume: first.metadata.name });
  expect(await cli(di, "reject", run)).toMatchObject({ code: 2 });
  expect(await cli(cy, "reject", run)).toMatchObject({ code: 0 });
  expect((await ns.untilFinished(run)).status).toMatchObject({
    phase: "Skipped",
    message: `Rejected by ${userOf("cy")}`,
  });

  await ns.apply(
    errand("brief", { approval: { expiresAfter: "1s" }, triggers: { once: {} }, template: shell("true") }),
  );
  expect((await ns.untilCondition("brief", "Stalled")).reason).toBe("ApprovalExpired");
});

const planAndApply = (plan: string, apply: string, more = ""): Json[] => [
  errand(plan, {
    parameters: [{ name: "CHANGE", default: "add 1 bucket" }],
    outputs: [{ configMap: plan }],
    template: shell(`printf %s "$CHANGE" > $ERRAND_OUTPUT/${plan}/PLAN`),
  }),
  errand(apply, {
    triggers: { after: [{ errand: plan }] },
    approval: {},
    retry: { maxAttempts: 2, delay: "0s" },
    template: shell(`echo "$PLAN"; ${more}`, { envFrom: [{ configMapRef: { name: plan } }] }),
  }),
];
const untilFirstRun = (name: string, reason: string): Promise<Json> =>
  ns.until(async () => (await ns.runsOf(name)).find(({ status }) => status.reason === reason));

test.concurrent("a plan is approved as it was seen, by nobody who asked for it, and runs from a copy", async () => {
  const hold = await ns.hold();
  await ns.apply(...planAndApply("plan", "apply", `${hold.script}; [ $ERRAND_ATTEMPT = 2 ]`));
  await ns.untilCondition("apply", "Ready");
  await cli(ana, "run", "plan");
  const { metadata, status } = await untilFirstRun("apply", "AwaitingApproval");
  const [run, first] = [metadata.name, status.approval.digest];
  await cli(bo, "run", "plan", "-p", "CHANGE=drop all");
  const { approval } = await untilStatus(run, (it) => it.approval.digest !== first && it.requesters.length === 2);

  expect((await cli(cy, "approve", run, "--digest", first)).stderr).toContain("has changed");
  expect((await cli(ana, "approve", run)).stderr).toContain("cannot approve it");
  const approvals = [{ by: userOf("bo"), digest: approval.digest }];
  await expect(bo.patch("ErrandRun", run, { spec: { approvals } })).rejects.toThrow("cannot approve it");
  expect((await cli(cy, "approve", run)).stdout).toMatch(/ConfigMap plan, key PLAN\n +drop all\n/);

  await ns.until(() => hold.waiting === 1);
  await ns.patch("ConfigMap", "plan", { data: { PLAN: "swapped" } });
  const isCopy = (each: Json) => each.metadata.labels?.["errand.dev/copy-for"] === metadata.uid;
  const { name, labels } = (await ns.list("ConfigMap")).find(isCopy).metadata;
  for (const tamper of [
    () => ns.delete("ConfigMap", name),
    () => ns.patch("ConfigMap", name, { metadata: { labels: null } }),
    () => ns.create({ apiVersion: "v1", kind: "Secret", metadata: { name, labels } }),
  ])
    await expect(tamper()).rejects.toThrow(/ValidatingAdmissionPolicy 'copies/);
  hold.open();
  const { attempts } = (await ns.untilFinished(run)).status;
  expect(await ns.logs(attempts[1].name)).toBe("drop all\n");
  await ns.untilGone("ConfigMap", name);
});

test.concurrent("a request may have no name, unless it leads to a run that needs approval", async () => {
  await ns.apply(...planAndApply("draft", "publish"));
  await ns.untilCondition("publish", "Ready");
  expect((await ns.run("draft")).status.phase).toBe("Succeeded");
  await untilFirstRun("publish", "RequesterUnknown");
  expect((await ns.run("publish")).status).toMatchObject({ phase: "Failed", reason: "RequesterUnknown" });
  await cli(ana, "run", "draft");
  expect((await untilFirstRun("publish", "AwaitingApproval")).status.requesters).toEqual([userOf("ana")]);
});

test.concurrent("a resume shows the values that it will get, and the first run's requester cannot approve it", async () => {
  const migrate = (target: string): Json =>
    errand("migrate", {
      approval: {},
      parameters: [{ name: "TARGET", default: target }],
      template: shell("echo $TARGET; false"),
    });
  await ns.apply(migrate("production"));
  const { run } = await ask("migrate");
  await cli(cy, "approve", run);
  await ns.untilFinished(run);
  await ns.apply(migrate("staging"));
  const resume = (await cli(di, "rerun", run, "--failed")).stdout.trim();
  await untilStatus(resume, ({ reason }) => reason === "AwaitingApproval");
  expect((await cli(ana, "approve", resume)).stderr).toContain("cannot approve it");
  expect((await cli(cy, "approve", resume)).stdout).toMatch(/TARGET +"production"/);
  expect(await ns.logsOf(await ns.untilFinished(resume))).toBe("production\n");
});

test.concurrent("an override and a restart each need a right of their own", async () => {
  const overriding = (name: string): Json => runOf({ errand: "none", requestedBy: userOf(name), overrideFreeze: true });
  await expect(ana.create(overriding("ana"))).rejects.toThrow("needs the verb override");
  await bo.create(overriding("bo"));
  const bounce = (kind: string): Json =>
    errand(kind.toLowerCase(), { steps: [{ name: "it", restart: [{ kind, name: "api" }] }] });
  await expect(ana.create(bounce("Deployment"))).rejects.toThrow("needs the verb patch on deployments");
  await ana.create(bounce("StatefulSet"));
  const { metadata } = await ana.create(runOf({ errand: "statefulset", requestedBy: userOf("ana") }));
  expect((await ns.untilFinished(metadata.name)).status.message).toContain("Set rollouts.restart in its chart");
});

test("while the policy only warns, the Errand is stalled and approvals are void for good", async () => {
  await ns.apply(errand("drop", { approval: {}, template: shell("true") }));
  const { run, digest } = await ask("drop");
  const setAction = (action: string) =>
    ns.patch("ValidatingAdmissionPolicyBinding", `${release.systemNamespace}.errand.dev`, {
      spec: { validationActions: [action] },
    });
  await setAction("Warn");
  await until(() => ana.patch("ErrandRun", run, { spec: { approvals: [{ by: userOf("bo"), digest }] } }));
  expect((await ns.untilCondition("drop", "Stalled")).reason).toBe("ApprovalNotEnforced");
  await untilStatus(run, ({ approval }) => approval.seen === 1);

  await setAction("Deny");
  await ns.untilCondition("drop", "Ready");
  expect((await ns.get("ErrandRun", run)).status).toMatchObject({ phase: "Queued", approval: { approvedBy: [] } });
  await cli(bo, "approve", run);
  expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
});

test.concurrent("a variable gets round no approval, and reaches nothing of another run's", async () => {
  const parameters = [{ name: "WHICH", pattern: "[a-z0-9.-]+" }];
  const reading = (ref: string, name: string): Json => shell("echo $KEY", { envFrom: [{ [ref]: { name } }] });
  await ns.apply(
    errand("chooses-config", { approval: {}, parameters, template: reading("configMapRef", "app-$(WHICH)") }),
    errand("chooses", {
      approval: {},
      parameters,
      concurrency: { limit: 9 },
      template: reading("secretRef", "app-$(WHICH)"),
    }),
    errand("chooses-writer", { outputs: [{ secret: "app-plan" }], template: shell("true") }),
    { apiVersion: "v1", kind: "Secret", metadata: { name: "app-login" }, stringData: { KEY: "chosen" } },
  );
  expect((await ns.untilCondition("chooses-config", "Stalled")).message).toContain("an approver must see");

  const approved = async (WHICH: string): Promise<Json> => {
    const { run } = await ask("chooses", { parameters: { WHICH } });
    const swap = ana.patch("ErrandRun", run, { spec: { parameters: { WHICH: "other" } } });
    await expect(swap).rejects.toThrow("cannot be changed");
    expect((await cli(bo, "approve", run)).stdout).toContain(WHICH);
    return ns.untilFinished(run);
  };
  const [login, ...refused] = await Promise.all(["login", "plan", "x7k2p-0a1b2c3d-parameters"].map(approved));
  expect(await ns.logsOf(login)).toBe("chosen\n");
  expect(refused.map(({ status }) => [status.reason, status.attempts[0].uid])).toEqual(
    Array(2).fill(["InvalidVariable", undefined]),
  );
  const { metadata } = await ana.create(
    runOf({ errand: "chooses", requestedBy: userOf("ana"), parameters: { WHICH: "login/A" } }),
  );
  expect((await ns.untilFinished(metadata.name)).status.reason).toBe("InvalidParameter");
});

const untilStepWaits = (run: string): Promise<Json> =>
  untilStatus(run, ({ steps }) => steps?.at(-1).approval?.digest).then(({ steps }) => steps.at(-1).approval);
const start = async (who: Objects, name: string): Promise<string> => (await cli(who, "run", name)).stdout.trim();

test.concurrent("the plan example applies only once someone else has approved that step's digest", async () => {
  await ns.apply(await readFile(new URL("../../examples/plan-approve-apply.yaml", import.meta.url), "utf8"));
  const run = await start(ana, "infra");
  await provision(ns);
  const { digest } = await untilStepWaits(run);
  const add = (who: Objects, ...approvals: Json[]) => who.patch("ErrandRun", run, { spec: { approvals } });
  const by = (name: string, more: Json = {}): Json => ({ by: userOf(name), digest, step: "apply", ...more });
  await expect(add(ana, by("ana"))).rejects.toThrow("cannot approve it");
  await expect(add(ana, by("bo"))).rejects.toThrow("by your user name");
  await expect(add(di, by("di"))).rejects.toThrow("needs the verb approve");
  const misses = [by("bo", { step: "plan" }), by("bo", { step: undefined }), by("bo", { digest: "other" })];
  for (const count of [1, 2, 3]) await add(bo, ...misses.slice(0, count));
  await expect(add(ana, by("bo"), ...misses.slice(1))).rejects.toThrow("can only be added to");
  await ns.apply(errand("infra", { template: shell("true") }));
  expect(await untilStatus(run, ({ steps }) => steps[1].approval.seen === 1)).toMatchObject({
    reason: "AwaitingApproval",
    steps: [{ phase: "Succeeded" }, { phase: "Pending" }],
  });

  expect((await cli(cy, "approve", run)).stdout).toMatch(/Step +apply.*SUMMARY +"1 to add.*sha256sum -c/s);
  expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
  expect((await ns.cli("logs", run)).stdout).toContain("Applied: add bucket logs");
});

test.concurrent("the steps that follow an approved one read a ConfigMap as its approver saw it", async () => {
  const hold = await ns.hold();
  const reads = { envFrom: [{ configMapRef: { name: "target" } }] };
  const steps = [
    { name: "first", approval: {}, template: shell(hold.script, reads) },
    { name: "later", template: shell('echo "$HOST"', reads) },
  ];
  await ns.apply(configMap("target", { HOST: "staging" }), errand("pinned", { steps }));
  const run = await start(ana, "pinned");
  await untilStatus(run, (status) => status?.steps?.[0].approval?.digest);
  expect((await cli(cy, "approve", run)).stdout).toContain("staging");
  await ns.until(() => hold.waiting === 1);
  await ns.patch("ConfigMap", "target", { data: { HOST: "production" } });
  hold.open();
  const { status } = await ns.untilFinished(run);
  expect(await ns.logs(status.steps[1].attempts[0].name)).toBe("staging\n");
});

test.concurrent("a rejected pause fails its run, and a resume asks again", async () => {
  const steps = [
    { name: "work", template: shell("true") },
    { name: "hold", approval: {} },
  ];
  await ns.apply(errand("paused", { steps }));
  const run = await start(ana, "paused");
  await untilStepWaits(run);
  await cli(bo, "reject", run);
  expect((await ns.untilFinished(run)).status).toMatchObject({ phase: "Failed", reason: "Rejected" });
  const resume = (await cli(di, "rerun", run, "--failed")).stdout.trim();
  await untilStepWaits(resume);
  expect((await cli(ana, "approve", resume)).stderr).toContain("cannot approve it");
  await cli(bo, "approve", resume);
  expect((await ns.untilFinished(resume)).status.phase).toBe("Succeeded");
});

test.concurrent("a child keeps its Errand's approval, and nobody else has its name or its link", async () => {
  await ns.apply(
    errand("guarded", { approval: {}, template: shell("true") }),
    errand("caller", { steps: [{ name: "call", errand: { name: "guarded" } }] }),
  );
  const run = await start(ana, "caller");
  const { steps } = await untilStatus(run, ({ steps }) => steps?.[0].attempts?.[0].uid);
  const child = steps[0].attempts[0].name;
  await untilStatus(child, ({ reason }) => reason === "AwaitingApproval");
  const { parent } = (await ns.get("ErrandRun", child)).spec;
  const own = runOf({ errand: "guarded", requestedBy: userOf("ana") });
  await expect(ana.create({ ...own, spec: { ...own.spec, parent } })).rejects.toThrow(
    "only the operator sets spec.parent",
  );
  await expect(ana.create({ ...own, metadata: { name: child.replace(/-0-/, "-1-") } })).rejects.toThrow("are kept for");
  await expect(ana.patch("ErrandRun", child, { spec: { parent: null } })).rejects.toThrow("cannot be changed");
  expect((await cli(ana, "approve", child)).stderr).toContain("cannot approve it");
  await cli(bo, "approve", child);
  expect((await ns.untilFinished(run)).status.phase).toBe("Succeeded");
});

test.concurrent("an approval covers the Errands that are called, so an edit of one runs nothing", async () => {
  const callee = (text: string): Json => errand("callee", { template: shell(text) });
  const steps = [
    { name: "hold", approval: {} },
    { name: "call", errand: { name: "callee" } },
  ];
  await ns.apply(callee("echo shown"), errand("covering", { approval: {}, steps }));
  const { run } = await ask("covering");
  expect((await cli(bo, "approve", run)).stdout).toContain("echo shown");
  await untilStatus(run, ({ steps }) => steps?.[0].approval?.digest);
  await ns.apply(callee("echo swapped"));
  await ns.untilObject("Errand", "callee", ({ status }) => status?.observedGeneration === 2);
  await cli(bo, "approve", run);
  expect((await ns.untilFinished(run)).status.message).toContain("no longer as it was approved");
});
