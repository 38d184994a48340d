import { expect, onTestFinished, test } from "vitest";
import { job, jobConfig, task, untilJob } from "../support/furiko.js";
import { errand, Operator, shell, workload } from "../support/index.js";
import { freePort, scrape, valuesOf } from "../support/metrics.js";

const rbac = "rbac.authorization.k8s.io";
/** Its pod never runs, so its run holds its gates until it is canceled. */
const stuck = shell("true", {}, { schedulingGates: [{ name: "test.errand.dev/never" }] });

/** An install that has no rights but those that `grant` gives it, by a Role. */
async function confined(dialects = []) {
  const operator = new Operator({ dialects });
  onTestFinished(() => operator.remove());
  const [home, port] = [await operator.namespace({}, operator.systemNamespace), await freePort()];
  const grant = (ns, rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]) =>
    ns.apply(
      {
        apiVersion: `${rbac}/v1`,
        kind: "Role",
        metadata: { name: "operator" },
        rules,
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: "RoleBinding",
        metadata: { name: "operator" },
        roleRef: { apiGroup: rbac, kind: "Role", name: "operator" },
        subjects: [{ kind: "ServiceAccount", name: "default", namespace: home.name }],
      },
    );
  await grant(home);
  const env = { KUBECONFIG: await home.kubeconfigOf("default") };
  return {
    operator,
    grant,
    start: (served, ...args) =>
      operator.start({ env, namespaces: served.map(({ name }) => name), args: ["--http-port", `${port}`, ...args] }),
    untilServing: (dialect, namespace, value) =>
      home.until(
        async () => valuesOf(await scrape(port), "errand_serving", { dialect, namespace }),
        (values) => values[0] === value,
      ),
    untilRefusals: (count) =>
      home.until(
        async () => valuesOf(await scrape(port), "errand_api_requests_total", { verb: "list", code: "403" }),
        (values) => values.some((value) => value >= count),
      ),
  };
}

async function linesWith(replica, text) {
  return (await replica.log()).split("\n").filter((line) => line.includes(text));
}

test("an errand that needs what the install lacks is stalled before any step, and runs once that is given", async () => {
  const { operator, grant, start } = await confined();
  const ns = await operator.namespace();
  const allButWorkloads = { apiGroups: ["", "batch", "errand.dev"], resources: ["*"], verbs: ["*"] };
  await grant(ns, [allButWorkloads]);
  await start([ns]);
  const api = [{ kind: "Deployment", name: "api" }];
  const steps = [
    { name: "change", template: shell("true") },
    { name: "reload", restart: api },
  ];
  await ns.apply(
    workload("Deployment", "api", { replicas: 0 }),
    errand("rotate", { triggers: { once: {} }, steps }),
    errand("smoke", { triggers: { afterRollout: api }, template: shell("true") }),
  );
  for (const [name, reason, value] of [
    ["rotate", "MissingRight", "rollouts.restart"],
    ["smoke", "CannotWatch", "rollouts.afterRollout"],
  ]) {
    const why = { reason, message: expect.stringContaining(`Set ${value} in its chart`) };
    expect(await ns.untilCondition(name, "Stalled")).toMatchObject(why);
    expect(await ns.runsOf(name)).toEqual([]);
    expect((await ns.run(name)).status).toMatchObject({ phase: "Failed", ...why });
  }
  expect(await ns.list("Pod")).toEqual([]);

  const onlyApi = { apiGroups: ["apps"], resources: ["deployments"], resourceNames: ["api"], verbs: ["get", "patch"] };
  await grant(ns, [allButWorkloads, onlyApi]);
  await ns.untilCondition("rotate", "Ready");
  expect((await ns.get("Deployment", "api")).metadata.generation).toBe(2);
});

test("a namespace that is missing stops no other, is reported once, and is served when it is there", async () => {
  const { operator, grant, start, untilServing, untilRefusals } = await confined();
  const [a, name] = [await operator.namespace(), `${operator.systemNamespace}-gone`];
  await grant(a);
  const replica = await start([a, { name }]);

  await a.apply(errand("work", { template: shell("true") }));
  expect((await a.run("work")).status.phase).toBe("Succeeded");
  await untilServing("errand", a.name, 1);
  await untilServing("errand", name, 0);
  await untilRefusals(3);
  expect(await linesWith(replica, "cannot watch")).toEqual([expect.stringContaining(`not serving errand in ${name}`)]);

  const b = await operator.namespace({}, name);
  await grant(b);
  await b.apply(errand("work", { template: shell("true") }));
  expect((await b.run("work")).status.phase).toBe("Succeeded");
  await untilServing("errand", name, 1);
  expect(await linesWith(replica, "can watch again")).toHaveLength(1);
});

test("a namespace with one kind forbidden is left as it is, and has its gates back when it returns", async () => {
  const { operator, grant, start, untilServing, untilRefusals } = await confined();
  const ns = await operator.namespace();
  await grant(ns);
  await start([ns]);
  await ns.apply(errand("work", { template: stuck, concurrency: { policy: "Queue" } }));
  const holder = await ns.start("work");
  const held = await ns.untilObject("ErrandRun", holder, (run) => !!run.status?.attempts?.[0]?.uid);
  await operator.kill();

  const rules = [
    { apiGroups: ["errand.dev", "batch", "events.k8s.io"], resources: ["*"], verbs: ["*"] },
    { apiGroups: [""], resources: ["secrets", "configmaps", "events"], verbs: ["*"] },
    { apiGroups: [""], resources: ["pods"], verbs: ["get", "create", "patch", "delete"] },
  ];
  await ns.patch("Role", "operator", { rules });
  const waiter = await ns.start("work");
  await start([ns]);
  await untilRefusals(3);
  await untilServing("errand", ns.name, 0);
  expect((await ns.get("ErrandRun", holder)).metadata.finalizers).toEqual(held.metadata.finalizers);
  expect((await ns.get("ErrandRun", waiter)).status?.reason).toBeUndefined();

  await ns.delete("Role", "operator");
  await grant(ns);
  const waiting = await ns.untilObject("ErrandRun", waiter, (run) => !!run.status?.reason);
  expect(waiting.status.phase).toBe("Queued");
  expect((await ns.list("Pod")).map(({ metadata }) => metadata.uid)).toEqual([held.status.attempts[0].uid]);
  await ns.cancel(holder);
  await ns.untilPhase(waiter, "Pending");
});

test("a dialect whose own namespace is forbidden waits for it, and stops no other dialect", async () => {
  const { operator, grant, start, untilServing } = await confined(["furiko"]);
  const [ns, own] = [await operator.namespace(), await operator.namespace()];
  await grant(ns);
  await ns.apply(errand("work", { template: shell("true") }), jobConfig("config", "Allow", task("true")));
  await ns.apply(job("job", { configName: "config" }));
  const replica = await start([ns], "--furiko-namespace", own.name);

  expect((await ns.run("work")).status.phase).toBe("Succeeded");
  await untilServing("furiko", ns.name, 0);
  expect(await linesWith(replica, "not serving")).toEqual([expect.stringContaining("not serving furiko")]);

  await grant(own);
  await untilJob(ns, "job", "Succeeded");
  await untilServing("furiko", ns.name, 1);
});

test("runs wait until policies can be read, and the last that were read outlast that right", async () => {
  const { operator, grant, start } = await confined();
  const ns = await operator.namespace();
  const { name } = ns;
  const role = { apiVersion: `${rbac}/v1`, kind: "ClusterRole", metadata: { name } };
  const rules = [{ apiGroups: ["errand.dev"], resources: ["errandpolicies"], verbs: ["list"] }];
  const subjects = [{ kind: "ServiceAccount", name: "default", namespace: operator.systemNamespace }];
  const freezes = [{ name: "always", from: "2020-01-01T00:00:00Z", until: "2099-01-01T00:00:00Z" }];
  const spec = { selector: { matchLabels: { name } }, freezes };
  onTestFinished(async () => {
    for (const kind of ["ErrandPolicy", "ClusterRoleBinding"]) await ns.delete(kind, name);
  });
  await grant(ns);
  await ns.apply(
    { ...role, kind: "ClusterRoleBinding", subjects, roleRef: { kind: "ClusterRole", name } },
    { apiVersion: "errand.dev/v1", kind: "ErrandPolicy", metadata: { name }, spec },
    { ...errand("frozen", { template: shell("true") }), metadata: { name: "frozen", labels: { name } } },
    errand("free", { template: shell("true") }),
  );
  await start([ns], "--policies", "on");
  const untilReason = (run, reason) => ns.untilObject("ErrandRun", run, ({ status }) => status.reason === reason);
  const free = await ns.start("free");
  await untilReason(free, "PoliciesUnreadable");

  // It may list but not watch, so each round ends in a refusal.
  await ns.apply({ ...role, rules });
  await ns.untilObject("ErrandRun", free, ({ status }) => status.reason !== "PoliciesUnreadable");
  await ns.delete("ClusterRole", name);
  await untilReason(await ns.start("frozen"), "Frozen");
  await ns.untilPhase(free, "Succeeded");
});
