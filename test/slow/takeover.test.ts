import { readdir, readFile } from "node:fs/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { loadCrds } from "../../src/registry.js";
import { errand, Operator, shell, startLocalCluster, until } from "../support/index.js";
import type { LocalCluster } from "../support/local-cluster.js";
import { Objects } from "../support/objects.js";
import { startErrand } from "../support/process.js";

const samples = process.env.ERRAND_SAMPLES;
const longAgo = "2024-01-01T00:00:00Z";
const QUARKS = "quarks.cloudfoundry.org";

/** As quarks-job installs it, with no place for anything of ours. */
const oldQuarksCrd = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `quarksjobs.${QUARKS}` },
  spec: {
    group: QUARKS,
    scope: "Namespaced",
    names: { kind: "QuarksJob", plural: "quarksjobs" },
    versions: [
      {
        name: "v1alpha1",
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: {
          openAPIV3Schema: {
            type: "object",
            properties: {
              spec: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
              status: {
                type: "object",
                properties: { completed: { type: "boolean" }, lastReconcile: { type: "string" } },
              },
            },
          },
        },
      },
    ],
  },
};

async function upstreamCrds(dialect) {
  const folder = `${samples}/${dialect}/crd`;
  return Promise.all((await readdir(folder)).map(async (file) => parse(await readFile(`${folder}/${file}`, "utf8"))));
}

let local: LocalCluster;
const operators = [];

beforeAll(async () => {
  const upstream = samples ? [...(await upstreamCrds("keptn")), ...(await upstreamCrds("furiko"))] : [];
  const crds = [...(await loadCrds([])), oldQuarksCrd, ...upstream];
  local = await startLocalCluster({ crds: crds.map((crd) => JSON.stringify(crd)).join("\n") });
}, 180_000);

afterAll(async () => {
  await Promise.all(operators.map((operator) => operator.kill()));
  await local?.stop();
});

async function install(options) {
  const operator = new Operator({ cluster: local.cluster, ...options });
  operators.push(operator);
  await operator.start();
  return operator;
}

const cli = (...args) => startErrand(args, { env: { KUBECONFIG: local.cluster.kubeconfig } }).exited;
const report = async (...args) => JSON.parse((await cli(...args, "-o", "json")).stdout);
const untilLogged = (operator, text) =>
  until(
    () => operator.log(),
    (log) => expect(log).toContain(text),
  );
const setStatus = (ns, kind, name, status) =>
  ns.kubectl("patch", kind, name, "--subresource=status", "--type=merge", "-p", JSON.stringify({ status }));

/** A namespace with running Deployments, given as name and image. */
async function oldInstall(namespace, images) {
  const system = new Objects(local.cluster, namespace);
  await system.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
  for (const [name, image] of Object.entries(images)) {
    const labels = { app: "old" };
    const template = { metadata: { labels }, ...shell("sleep 3600 & wait $!", { image }) };
    await system.apply({
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name },
      spec: { selector: { matchLabels: labels }, template },
    });
  }
  const running = (pods) =>
    pods.filter(({ status }) => status.phase === "Running").length === Object.keys(images).length;
  await until(() => system.list("Pod"), running);
  return system;
}

function lease(name, holderIdentity, leaseDurationSeconds = 3600) {
  const spec = { holderIdentity, leaseDurationSeconds, renewTime: new Date().toISOString().replace("Z", "000Z") };
  return { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name }, spec };
}

/** Fail-closed, with no server, over one group's objects. */
function webhooks(kind, name, group) {
  const hook = {
    name: "old.example.com",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Fail",
    clientConfig: { service: { namespace: "default", name: "absent" } },
    rules: [{ apiGroups: [group], apiVersions: ["*"], operations: ["*"], resources: ["*"] }],
  };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: `${kind}WebhookConfiguration`,
    metadata: { name },
    webhooks: [hook],
  };
}

describe.concurrent("errand takeover", () => {
  test("quarks: reports, stops the old operator, and only what was owed runs", async () => {
    const operator = await install({ dialects: ["quarks"], args: ["--merge-window", "0s"] });
    const ns = await operator.namespace({
      [`${QUARKS}/monitored`]: "default",
      [`${QUARKS}/qjob-service-account`]: "default",
    });
    const annotations = { "meta.helm.sh/release-name": "quarks", "meta.helm.sh/release-namespace": "cf" };
    await ns.patch("Namespace", ns.name, { metadata: { annotations } });
    const system = await oldInstall("cf", {
      "quarks-job": "mirror.example/cf/quarks-job:v1",
      other: "cf/quarks-operator:v1",
    });
    const hold = await ns.hold();
    hold.open();
    const template = { spec: { template: shell(hold.script, {}, { restartPolicy: "Never" }) } };
    for (const [name, strategy] of Object.entries({ asked: "now", served: "done", reapplied: "once" })) {
      await ns.apply({
        apiVersion: `${QUARKS}/v1alpha1`,
        kind: "QuarksJob",
        metadata: { name },
        spec: { trigger: { strategy }, template },
      });
    }
    await setStatus(ns, "quarksjob", "reapplied", { completed: true, lastReconcile: longAgo });
    await untilLogged(operator, "the CRD of QuarksJob lacks status.errand");

    const { stdout, code } = await cli("takeover", "quarks");
    expect(code).toBe(0);
    expect(stdout).toContain(`QuarksJob ${ns.name}/asked runs`);
    expect(stdout).not.toMatch(/(served|reapplied) runs/);
    expect(stdout).toContain(`The Helm release cf/quarks owns Namespace ${ns.name}`);
    expect(stdout).toContain(`QuarksJob ${ns.name}/reapplied has a lastReconcile`);
    expect([(await system.list("Pod")).length, hold.arrivals]).toEqual([2, 0]);

    expect((await cli("takeover", "quarks", "--apply")).code).toBe(0);
    const left = (await system.list("Pod")).filter(({ status }) => status.phase === "Running");
    expect(left.map(({ spec }) => spec.containers[0].image)).toEqual(["cf/quarks-operator:v1"]);
    await ns.untilObject("QuarksJob", "asked", ({ status }) => status?.completed === true);
    await ns.untilObject("QuarksJob", "reapplied", ({ spec }) => spec.trigger.strategy === "done");
    expect(await report("takeover", "quarks", "--apply")).toMatchObject({ steps: [], starts: [], applied: true });
    expect(hold.arrivals).toBe(1);
  });

  test.runIf(samples)(
    "keptn: gating blocks it, and the operator waits for the Lease and leaves if it is retaken",
    async () => {
      const system = await oldInstall("keptn-system", {
        "lifecycle-operator": "ghcr.io/keptn/lifecycle-operator:v2.0.0",
      });
      await system.apply(lease("6b866dd9.keptn.sh", "old"));
      const operator = await install({ dialects: ["keptn"] });
      const ns = await operator.namespace();
      const hold = await ns.hold();
      hold.open();
      const object = (kind, name, spec) => ({ apiVersion: "lifecycle.keptn.sh/v1", kind, metadata: { name }, spec });
      await ns.apply(
        object("KeptnTaskDefinition", "check", { container: shell(hold.script).spec.containers[0] }),
        ...["finished", "waiting"].map((name) => object("KeptnTask", name, { taskDefinition: "check" })),
      );
      await setStatus(ns, "keptntask", "finished", {
        status: "Succeeded",
        jobName: "finished-12345",
        startTime: longAgo,
      });
      const finished = await ns.get("KeptnTask", "finished");
      await system.apply(webhooks("Validating", "lifecycle-validating-webhook-configuration", "lifecycle.keptn.sh"));
      await ns.patch("Namespace", ns.name, { metadata: { annotations: { "keptn.sh/lifecycle-toolkit": "enabled" } } });

      const refused = await cli("takeover", "keptn", "--apply");
      expect(refused.code).toBe(2);
      expect(refused.stdout).toContain(`Blocks: Keptn gates the workloads of namespace ${ns.name}`);
      expect(await report("takeover", "keptn", "--apply", "--force")).toMatchObject({
        starts: [`KeptnTask ${ns.name}/waiting, which has not started yet`],
        steps: ["Delete Validating", "Scale Deployment", "Update", "Update"].map((start) =>
          expect.stringContaining(start),
        ),
      });
      expect((await report("takeover", "keptn")).steps).toEqual([]);
      await untilLogged(operator, "Keptn still holds its Lease keptn-system/6b866dd9.keptn.sh");
      expect(hold.arrivals).toBe(0);

      await system.apply(lease("6b866dd9.keptn.sh", ""));
      await ns.untilObject("KeptnTask", "waiting", ({ status }) => status?.status === "Succeeded");
      expect([await ns.get("KeptnTask", "finished"), hold.arrivals]).toEqual([finished, 1]);
      await system.apply(lease("6b866dd9.keptn.sh", "old"));
      await operator.replicas[0].exited;
      expect(await operator.log()).toContain("Keptn has taken its Lease");
    },
  );

  test.runIf(samples)("furiko: a running pod is adopted, and a dormant schedule is reported", async () => {
    const system = await oldInstall("furiko-system", {
      "execution-controller": "furiko:1",
      "execution-webhook": "furiko:1",
    });
    const operator = await install({ dialects: ["furiko"] });
    const ns = await operator.namespace();
    const hold = await ns.hold();
    const [group, kind] = ["execution.furiko.io", "job.execution.furiko.io"];
    const pod = shell(hold.script, {}, { restartPolicy: "Never" });
    const template = { maxAttempts: 1, taskTemplate: { pod } };
    const schedule = { cron: { expression: "0 0 1 1 *" } };
    const spec = { concurrency: { policy: "Forbid" }, schedule, template: { spec: template } };
    await ns.apply({ apiVersion: `${group}/v1alpha1`, kind: "JobConfig", metadata: { name: "yearly" }, spec });
    await setStatus(ns, "jobconfig", "yearly", { state: "ReadyEnabled", lastScheduled: longAgo });
    const metadata = { name: "busy", finalizers: [`${group}/delete-dependents-finalizer`] };
    const job = await ns.create({
      apiVersion: `${group}/v1alpha1`,
      kind: "Job",
      metadata,
      spec: { type: "Adhoc", template },
    });
    const { uid, creationTimestamp: startTime } = job.metadata;
    await setStatus(ns, kind, "busy", {
      phase: "Running",
      state: "Running",
      startTime,
      createdTasks: 0,
      runningTasks: 0,
      condition: {},
    });
    const ownerReferences = [{ apiVersion: job.apiVersion, kind: "Job", name: "busy", uid, controller: true }];
    const labels = { [`${group}/job-uid`]: uid, [`${group}/task-retry-index`]: "0" };
    await ns.create({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "busy-gezdqo-0", labels, ownerReferences },
      ...pod,
    });
    await system.apply(webhooks("Mutating", "furiko-execution-mutating-webhook-configuration", group));
    await ns.until(() => hold.waiting === 1);

    const { adopted, dangers, steps } = await report("takeover", "furiko", "--apply");
    expect(adopted).toContain(`Job ${ns.name}/busy, which has started and is not run again`);
    expect(dangers.map(({ message }) => message)).toContainEqual(
      expect.stringContaining("yearly: it has been dormant"),
    );
    expect(steps.join("\n")).toMatch(
      /execution-controller.*\n.*mutating-webhook.*\n.*execution-webhook.*\nUpdate.*\nUpdate/,
    );
    expect((await report("takeover", "furiko")).steps).toEqual([]);
    await ns.untilObject(kind, "busy", ({ status }) => status.errand !== undefined);
    hold.open();
    await ns.untilObject(kind, "busy", ({ status }) => status.phase === "Succeeded");
    expect(hold.arrivals).toBe(1);
  });
});

test("errand release refuses beside an operator, and afterwards leaves nothing stuck", async () => {
  const operator = await install({});
  const ns = await operator.namespace();
  const hold = await ns.hold();
  await ns.apply(errand("long", { template: shell(hold.script) }));
  const run = await ns.start("long");
  await ns.untilObject(
    "ErrandRun",
    run,
    ({ metadata, status }) => status.phase === "Running" && "finalizers" in metadata,
  );
  const refused = await cli("release", "--apply");
  expect([refused.code, refused.stdout]).toEqual([
    2,
    expect.stringContaining(`running in namespace ${operator.systemNamespace}`),
  ]);

  await Promise.all(operators.map((each) => each.stop()));
  await ns.delete("Errand", "long");
  const schedulingGates = [{ name: "migrate.errand.dev/v2" }];
  await ns.apply({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "held" },
    ...shell("true", {}, { schedulingGates }),
  });
  expect(await report("release", "--namespaces", ns.name)).toMatchObject({
    steps: { length: 2 },
    dangers: [{ message: expect.stringMatching(/held is held at .*errand ungate/), blocks: false }],
  });
  // As an uninstall leaves it: still held, and renewed no more.
  await ns.apply(lease("errand", "uninstalled", 5));
  expect((await cli("release", "--apply")).code).toBe(0);
  expect((await ns.get("Pod", "held")).spec.schedulingGates).toEqual(schedulingGates);
  await ns.delete("Pod", "held");
  await ns.untilGone("ErrandRun");
  await ns.untilGone("Pod");
  expect((await report("release")).steps).toEqual([]);
});
