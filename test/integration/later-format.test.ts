/** What an operator does with state that a later version stored, as after a rollback. */
import { expect } from "vitest";
import { errand, shell, useOperator } from "../support/index.js";
import { monitored } from "../support/quarks.js";

const { test, operator } = useOperator({ dialects: ["quarks", "keptn", "furiko"] });

const idle = shell("true", {}, { schedulingGates: [{ name: "test.errand.dev/never" }] });
const SAYS = /status\.(memory|errand) has format 2.*Upgrade Errand/;

async function storeLater(ns, kind, name, field) {
  const path = `${await ns.cluster.pathOf(kind, ns.name)}/${name}/status`;
  const patch = [{ op: "add", path: `/status/${field}/format`, value: 2 }];
  return ns.cluster.request("PATCH", path, patch, { "content-type": "application/json-patch+json" });
}

const warningsOf = async (ns, name) =>
  (await ns.list("Event")).filter((it) => it.involvedObject.name === name && it.reason === "UnsupportedFormat");

test("an Errand is left untouched and says so, and a new run of it waits until it can be read", async ({ ns }) => {
  await ns.apply(errand("later", { template: idle }));
  await ns.untilCondition("later", "Ready");
  const stored = await storeLater(ns, "Errand", "later", "memory");
  const run = await ns.start("later");
  const waiting = await ns.untilObject("ErrandRun", run, ({ status }) => status.reason === "UnsupportedFormat");
  expect(waiting.status).toMatchObject({ phase: "Queued", message: expect.stringMatching(SAYS) });
  expect((await ns.cli("why", "later")).stdout.replace(/\s+/g, " ")).toMatch(SAYS);
  expect((await ns.cli("list")).stdout).toMatch(/later .*Stalled/);

  expect(await ns.get("Errand", "later")).toEqual(stored);
  expect(await warningsOf(ns, "later")).toMatchObject([{ type: "Warning", message: expect.stringMatching(SAYS) }]);
  expect((await operator.log()).split(`/${ns.name}/later"`)).toHaveLength(2);

  const path = `${await ns.cluster.pathOf("Errand", ns.name)}/later/status`;
  const patch = { status: { memory: { format: 1 } } };
  await ns.cluster.request("PATCH", path, patch, { "content-type": "application/merge-patch+json" });
  await ns.untilPhase(run, "Pending");
});

test("a run keeps its pod, which still holds the lock, and holds no turn in the queue", async ({ ns }) => {
  await ns.apply(errand("locked", { template: idle, concurrency: { policy: "Allow", locks: ["db"] } }));
  const holder = await ns.start("locked");
  const [pod] = await ns.until(
    () => ns.list("Pod"),
    (pods) => pods.length === 1,
  );
  const [ahead, behind] = [await ns.start("locked"), await ns.start("locked")];
  for (const name of [ahead, behind])
    await ns.untilObject("ErrandRun", name, ({ status }) => status.reason === "WaitingForLock");
  await storeLater(ns, "ErrandRun", ahead, "memory");
  const stored = await storeLater(ns, "ErrandRun", holder, "memory");
  await ns.cancel(holder);
  await operator.barrier();

  expect((await ns.get("ErrandRun", holder)).status).toEqual(stored.status);
  expect((await ns.get("Pod", pod.metadata.name)).metadata).toEqual(pod.metadata);
  expect((await ns.get("ErrandRun", behind)).status.phase).toBe("Queued");
  expect(JSON.parse((await ns.cli("get", holder, "-o", "json")).stdout).message).toMatch(SAYS);

  await ns.patch("Pod", pod.metadata.name, { metadata: { finalizers: null } });
  await ns.delete("Pod", pod.metadata.name);
  await ns.untilPhase(behind, "Pending");
  expect((await ns.get("ErrandRun", ahead)).status).toMatchObject({ phase: "Queued", memory: { format: 2 } });
  for (const name of [ahead, holder]) await ns.patch("ErrandRun", name, { metadata: { finalizers: null } });
});

test("a finished run is not pruned", async ({ ns }) => {
  await ns.apply(errand("kept", { template: idle }));
  const [later, plain] = [await ns.start("kept", { cancel: true }), await ns.start("kept", { cancel: true })];
  for (const name of [later, plain])
    await ns.untilObject(
      "ErrandRun",
      name,
      ({ metadata, status }) => status.finishTime !== undefined && !metadata.finalizers,
    );
  const stored = await storeLater(ns, "ErrandRun", later, "memory");
  await ns.until(async () => (await warningsOf(ns, later)).length > 0);
  await ns.patch("Errand", "kept", { spec: { history: { failed: 0 } } });
  await ns.untilGone("ErrandRun", plain);
  expect(await ns.get("ErrandRun", later)).toEqual(stored);
});

const foreign = [
  ["quarks.cloudfoundry.org/v1alpha1", "QuarksJob", { trigger: { strategy: "once" }, template: {} }],
  ["lifecycle.keptn.sh/v1", "KeptnTask", { taskDefinition: "absent" }],
  [
    "execution.furiko.io/v1alpha1",
    "JobConfig",
    { concurrency: { policy: "Allow" }, template: { spec: { taskTemplate: { pod: idle } } } },
  ],
];

test.for(foreign)("%s: a %s is left untouched, and says so", async ([apiVersion, kind, spec], { ns }) => {
  await ns.patch("Namespace", ns.name, { metadata: { labels: monitored } });
  await ns.create({ apiVersion, kind, metadata: { name: "later" }, spec });
  await ns.untilObject(kind, "later", ({ status }) => status?.errand !== undefined);
  const stored = await storeLater(ns, kind, "later", "errand");
  await ns.until(async () => (await warningsOf(ns, "later")).length > 0);
  expect((await ns.cli("why", "later")).stdout.replace(/\s+/g, " ")).toMatch(SAYS);
  expect(await ns.get(kind, "later")).toEqual(stored);
});
