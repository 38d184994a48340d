/** Everything that needs the operator to be down. The cases share each outage, because a start is slow. */
import { expect } from "vitest";
import { configMap, envFrom, type Json, secret, shell, useOperator } from "../support/index.js";
import { Q, Quarks, quarksJob, versionLabels, whileDown } from "../support/quarks.js";

const { test, operator } = useOperator({ dialects: ["quarks"], args: ["--merge-window", "1s"] });
const watching = { updateOnConfigChange: true };

/** A Job as quarks-job made it. */
function oldJob({ apiVersion, kind, metadata: { name, uid } }: Json, suffix: string, script: string): Json {
  const labels = { [`${Q}qjob-name`]: name };
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
  const template = { ...shell(script, {}, { restartPolicy: "Never" }), metadata: { labels } };
  const metadata = { name: `${name}-${suffix}`, labels, ownerReferences };
  return { apiVersion: "batch/v1", kind: "Job", metadata, spec: { backoffLimit: 0, template } };
}

test("the takeover table: Jobs and objects that quarks-job left", async ({ ns }) => {
  const [q, hold, later] = [await Quarks.in(ns), await ns.hold(), await ns.hold()];
  const left = async (name, strategy, status) => {
    await ns.apply(quarksJob(name, strategy));
    return ns.patch("QuarksJob", `${name}/status`, { status: { completed: false, ...status } });
  };
  await whileDown(operator, async () => {
    const busy = await left("busy", "now", {});
    await ns.apply(oldJob(busy, "a", later.script), oldJob(busy, "b", hold.script));
    await ns.apply(oldJob(await left("succeeded", "once", {}), "a", "true"));
    await ns.apply(oldJob(await left("failed", "done", {}), "a", "false"));
    await left("unstarted", "once", {});
    await left("reapplied", "once", { completed: true });
    await left("accepted", "manual", { lastReconcile: new Date().toISOString() });
    await left("ancient", "done", { lastReconcile: "2020-01-01T00:00:00Z" });
    await ns.until(() => hold.waiting + later.waiting === 2);
    await ns.untilObject("Job", "succeeded-a", ({ status }) => status.completionTime !== undefined);
  });

  await q.untilRun("unstarted", 1);
  await q.untilRun("accepted", 1);
  await ns.untilGone("Job", "succeeded-a");
  expect(await q.untilStrategy("succeeded", "done")).toMatchObject({ status: { completed: true } });
  expect(await q.pods("succeeded")).toHaveLength(1);
  await q.untilReason("failed", "BackoffLimitExceeded");
  await q.untilEvent("ancient", "UnclearTrigger");
  expect((await q.untilStrategy("reapplied", "done")).status.completed).toBe(true);
  for (const name of ["succeeded", "failed", "reapplied", "ancient"]) {
    const { errand, lastReconcile } = (await ns.get("QuarksJob", name)).status;
    expect([name, errand.memory.sequence, lastReconcile]).toEqual([name, undefined, null]);
  }
  expect(await q.jobs("failed")).toHaveLength(1);

  const untouched = { generation: 1, finalizers: undefined };
  expect(
    (await q.jobs("busy")).map(({ metadata: { generation, finalizers } }) => ({ generation, finalizers })),
  ).toEqual([untouched, untouched]);
  hold.open();
  expect((await q.untilReason("busy", "JobActive")).status.message).toBe("Waiting for Job busy-a to end");
  later.open();
  await q.untilRun("busy", 1);
  expect(await q.pods("busy")).toHaveLength(3);
});

test("a crash loses no trigger or result, and repeats no run", async ({ ns }) => {
  const [q, hold] = [await Quarks.in(ns), await ns.hold()];
  const reader = (name, kind, input) => quarksJob(name, "done", shell("true", envFrom(kind, input)), watching);
  await ns.apply(
    configMap("edited", { a: "1" }),
    configMap("recreated", { a: "1" }),
    secret("db-v2", { a: "1" }, versionLabels(2)),
    reader("f1-edited", "ConfigMap", "edited"),
    reader("f1-recreated", "ConfigMap", "recreated"),
    reader("f2", "Secret", "db-v1"),
    quarksJob("f3-waiting", "now", shell("true", envFrom("ConfigMap", "late"))),
    quarksJob("f8", "once", shell(hold.script)),
  );
  await q.untilReason("f3-waiting", "MissingInput");
  await ns.until(() => hold.waiting === 1);
  await ns.apply(quarksJob("f3-window", "now"));
  await q.untilStrategy("f3-window", "manual");

  await whileDown(operator, async () => {
    await ns.patch("ConfigMap", "edited", { binaryData: { b: "eA==" } });
    await ns.delete("ConfigMap", "recreated");
    await ns.apply(configMap("recreated", { a: "2" }), configMap("late", {}));
    // As if the crash had come just after the Job was created.
    const { status } = await q.setStrategy("f8", "once");
    const attempts = status.errand.run.state.attempts.map((attempt) => ({ ...attempt, uid: undefined }));
    await ns.patch("QuarksJob", "f8/status", {
      status: { errand: { memory: { onceKeys: null }, run: { state: { attempts } } } },
    });
    hold.open();
    await ns.until(
      () => q.jobs("f8"),
      ([job]) => job.status.completionTime !== undefined,
    );
  });

  for (const name of ["f1-edited", "f1-recreated", "f3-waiting", "f3-window", "f8"]) await q.untilRun(name, 1);
  expect((await q.untilStrategy("f8", "done")).status.completed).toBe(true);
  expect(await q.settledRuns("f2")).toBe(0);
  expect(hold.arrivals).toBe(1);
  expect(await q.jobs("f8")).toEqual([]);
});
