/** Without the admission policy, users can give a run the name and annotations of a triggered one. */
import { expect } from "vitest";
import { runName } from "../../src/errand/run/trigger.js";
import { configMap, envFrom, errand, type Namespace, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

async function forge(ns: Namespace, name: string, claim, spec = {}) {
  const { uid } = (await ns.get("Errand", name)).metadata;
  const trigger = { cause: { type: claim.slot ? "Schedule" : "Change", message: "forged" }, at: Date.now(), ...claim };
  const annotations = { "errand.dev/errand-uid": uid, "errand.dev/trigger": JSON.stringify(trigger) };
  const metadata = { name: runName(name, uid, trigger), annotations };
  await ns.create({ apiVersion: "errand.dev/v1", kind: "ErrandRun", metadata, spec: { errand: name, ...spec } });
  return metadata.name;
}

test.concurrent.for([
  ["a far sequence number", { sequence: 1e14 - 1 }, {}],
  ["a sequence number and a late start", { sequence: 7 }, { startAfter: "2100-01-01T00:00:00Z" }],
])("%s moves no cursor, and a change still runs once", async ([_name, claim, spec], { ns }) => {
  const template = shell("true", envFrom("ConfigMap", "input"));
  const triggers = { onChange: { debounce: "0s" } };
  await ns.apply(configMap("input", { A: "1" }), errand("sync", { triggers, template, history: { succeeded: 9 } }));
  await ns.untilCondition("sync", "Ready");
  const forged = await forge(ns, "sync", claim, spec);
  await (spec.startAfter ? ns.untilPhase(forged, "Queued") : ns.untilFinished(forged));
  await ns.apply(configMap("input", { A: "2" }));
  await ns.untilObject(
    "Errand",
    "sync",
    ({ status }) => status.memory.sequence > 1 && status.conditions[0].status === "True",
  );
  await operator.barrier();
  expect((await ns.get("Errand", "sync")).status.memory.sequence).toBe(2);
  expect(await ns.runsOf("sync")).toHaveLength(3);
});

test.concurrent("a slot that no schedule gave is not taken for the last one", async ({ ns }) => {
  await ns.apply(errand("yearly", { triggers: { schedule: { cron: ["@yearly"] } }, template: shell("true") }));
  await ns.untilCondition("yearly", "Ready");
  const { status } = await ns.get("Errand", "yearly");
  const slot = Math.ceil(status.memory.schedule.cursor / 1000 + 1) * 1000;
  await ns.until(() => Date.now() > slot);
  await ns.untilFinished(await forge(ns, "yearly", { slot }));
  const after = await ns.untilObject("Errand", "yearly", ({ status }) => status.lastRun?.phase === "Succeeded");
  expect(after.status.memory.lastSlot).toBeUndefined();
});

const KEPT = {
  "as Velero does": ({ name, labels, annotations, finalizers }) => ({ name, labels, annotations, finalizers }),
  "with its owner": ({ name, labels, annotations, finalizers, ownerReferences }) => ({
    name,
    labels,
    annotations,
    finalizers,
    ownerReferences,
  }),
};

test.concurrent.for([
  ["a request", "as Velero does", {}],
  ["a triggered run", "as Velero does", { once: {} }],
  ["a triggered run", "with its owner", { once: {} }],
])("%s that is restored %s after it has gone does not run again", async ([, how, triggers], { ns }) => {
  const hold = await ns.hold();
  await ns.apply(errand("refund", { triggers, template: shell(hold.script) }));
  if (!triggers.once) await ns.start("refund");
  const [{ apiVersion, kind, metadata, spec }] = await ns.until(
    () => ns.runsOf("refund"),
    ([run]) => hold.waiting === 1 && run.metadata.finalizers !== undefined,
  );
  hold.open();
  await ns.untilFinished(metadata.name);
  await ns.delete("ErrandRun", metadata.name);
  await ns.untilGone("ErrandRun", metadata.name);
  // Creation times have whole seconds.
  await ns.until(() => Date.now() > Date.parse(metadata.creationTimestamp) + 1000);

  await ns.create({ apiVersion, kind, metadata: KEPT[how](metadata), spec });
  expect((await ns.untilFinished(metadata.name)).status).toMatchObject({ phase: "Skipped", reason: "CopyOfRun" });
  await operator.barrier();
  expect(hold.arrivals).toBe(1);
  expect((await ns.get("Errand", "refund")).status).toMatchObject({ lastRun: { phase: "Succeeded" } });
  await ns.untilCondition("refund", "Ready");
});
