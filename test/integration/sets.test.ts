import { expect } from "vitest";
import { conditionOf, errand, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator({ args: ["--sets", "on"] });

/** Named after `ns`, for the namespaces that have the label `tenant-of` with that name. */
function setFor(ns, spec) {
  const namespaceSelector = { matchLabels: { "tenant-of": ns.name } };
  const template = { metadata: { labels: { tier: "setup" } }, spec };
  return {
    apiVersion: "errand.dev/v1",
    kind: "ErrandSet",
    metadata: { name: ns.name },
    spec: { namespaceSelector, template },
  };
}
const label = (ns, value) => ns.patch("Namespace", ns.name, { metadata: { labels: { "tenant-of": value } } });
const untilStatus = (ns, want) =>
  ns.untilObject("ErrandSet", ns.name, ({ status }) => expect(status).toMatchObject(want));
const once = (key, script = "true") => ({ triggers: { once: { key } }, template: shell(script) });

test.concurrent("each namespace is set up once, however its label flaps", async ({ ns }) => {
  const { name } = ns;
  await ns.apply(setFor(ns, once("v1")));
  await untilStatus(ns, { namespaces: 0 });
  await label(ns, name);
  await untilStatus(ns, { namespaces: 1, ready: 1 });

  await label(ns, null);
  await untilStatus(ns, { suspended: 1 });
  await label(ns, name);
  await untilStatus(ns, { ready: 1 });
  await ns.patch("Errand", name, { metadata: { labels: { tier: null } }, spec: { warnAfter: "1m" } });
  await ns.untilObject("Errand", name, ({ metadata, spec }) => metadata.labels.tier && !spec.warnAfter);

  // A suspension that a person confirms while the set holds one is theirs.
  await label(ns, null);
  await untilStatus(ns, { suspended: 1 });
  expect(await ns.cli("suspend", name)).toMatchObject({ code: 0 });
  await label(ns, name);
  await untilStatus(ns, { exceptions: [{ message: "Someone suspended it" }] });

  expect(await ns.cli("resume", name)).toMatchObject({ code: 0 });
  await untilStatus(ns, { ready: 1 });
  expect(await ns.runsOf(name)).toHaveLength(1);
  await ns.delete("ErrandSet", name);
});

test("a deleted member reruns nothing unasked, also if no operator saw it go", async ({ ns }) => {
  const { name } = ns;
  const untilHeld = () =>
    untilStatus(ns, { exceptions: [{ state: "Stalled", reason: "MemberRecreated" }] }).then(() => operator.barrier());
  const answer = (value) => ns.patch("Errand", name, { metadata: { annotations: { "errand.dev/baseline": value } } });
  const deleteMember = async () => {
    await untilStatus(ns, { ready: 1 });
    await ns.untilObject("Errand", name, ({ metadata }) => !metadata.finalizers);
    await ns.delete("Errand", name);
  };
  const runs = async () => {
    const { uid } = (await ns.get("Errand", name)).metadata;
    return (await ns.runsOf(name)).filter(({ metadata }) => metadata.ownerReferences?.[0].uid === uid);
  };
  await label(ns, name);
  await ns.apply(setFor(ns, once("v1")));
  await untilStatus(ns, { ready: 1 });
  await ns.untilObject("Errand", name, ({ metadata }) => !metadata.finalizers);

  await operator.kill();
  await ns.delete("Errand", name);
  await operator.start();
  await untilHeld();
  await answer("true");
  await untilStatus(ns, { ready: 1 });
  expect(await runs()).toEqual([]);

  for (const ask of [() => answer("false"), () => ns.run(name), () => ns.apply(setFor(ns, once("v2")))]) {
    await deleteMember();
    await untilHeld();
    expect(await runs()).toEqual([]);
    await ask();
    await untilStatus(ns, { ready: 1 });
    expect(await runs()).toHaveLength(1);
  }
  await ns.delete("ErrandSet", name);
});

test.concurrent("a stranger's Errand is reported and never written, and members go with the set", async ({ ns }) => {
  const { name } = ns;
  const other = await operator.namespace({ "tenant-of": name });
  const theirs = await ns.apply(errand(name, { template: shell("true") }));
  await label(ns, name);
  await ns.apply(setFor(ns, once("v1")));
  const set = await untilStatus(ns, { ready: 1, conflicts: 1 });
  expect(conditionOf(set, "Stalled")).toMatchObject({ status: "True", reason: "MemberConflict" });

  const shown = await Promise.all([
    ns.cli("list", "--sets"),
    ns.cli("get", `set/${name}`),
    ns.cli("why", `errandset/${name}`),
  ]);
  for (const { stdout } of shown) expect(stdout).toMatch(new RegExp(`${name}.*An Errand that is not the set's`));
  expect(await ns.cli("get", `set/${name}x`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean"),
  });

  await ns.apply(setFor(ns, once("v2", "exit 3")));
  await untilStatus(ns, {
    failing: 1,
    exceptions: [{ state: "Conflict" }, { state: "Stalled", namespace: other.name }],
  });
  expect((await other.runsOf(name)).map((run) => run.status.phase)).toEqual(["Succeeded", "Failed"]);
  await ns.delete("ErrandSet", name);
  await other.untilGone("Errand", name);
  const { metadata } = await ns.get("Errand", name);
  expect([metadata.generation, metadata.labels]).toEqual([1, theirs.metadata.labels]);
});

test.concurrent("a member that a quota refuses is reported, and made once the quota relents", async ({ ns }) => {
  const hard = { "count/errands.errand.dev": "0" };
  await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "none" }, spec: { hard } });
  const status = `${await ns.cluster.pathOf("ResourceQuota", ns.name)}/none/status`;
  await ns.cluster.request(
    "PATCH",
    status,
    { status: { hard, used: hard } },
    { "content-type": "application/merge-patch+json" },
  );
  await ns.until(async () => (await ns.kubectl("get", "resourcequota", "none")).stdout.includes("0/0"));
  await label(ns, ns.name);
  await ns.apply(setFor(ns, { template: shell("true") }));
  await untilStatus(ns, {
    failing: 1,
    exceptions: [{ reason: "MemberRefused", message: expect.stringContaining("quota") }],
  });
  await ns.delete("ResourceQuota", "none");
  await untilStatus(ns, { ready: 1, exceptions: [] });
  await ns.delete("ErrandSet", ns.name);
});

test.concurrent("named labels reach runs, Jobs, pods and workspaces, and a new value reruns nothing", async ({
  ns,
}) => {
  const jobTemplate = { spec: { template: shell("true") } };
  const spec = { triggers: { onChange: {} }, jobTemplate, workspace: { size: "1Mi" }, propagateLabels: ["team"] };
  await ns.apply(errand("costs", spec, { labels: { team: "a", app: "shop" } }));
  await ns.untilCondition("costs", "Ready");
  await ns.apply(
    errand("costs", { ...spec, propagateLabels: ["team", "absent"] }, { labels: { team: "b", app: "shop" } }),
  );
  await ns.untilCondition("costs", "Ready");
  await ns.run("costs");
  for (const kind of ["ErrandRun", "Job", "Pod", "PersistentVolumeClaim"]) {
    const labels = (await ns.list(kind)).map(({ metadata: { labels } }) => `${labels.team} ${labels.app}`);
    expect(labels.sort()).toEqual(["a undefined", "b undefined"]);
  }
});
