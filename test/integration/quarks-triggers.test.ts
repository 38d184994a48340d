import { describe, expect } from "vitest";
import { configMap, envFrom, secret, shell, useOperator } from "../support/index.js";
import { monitored, Q, Quarks, quarksJob, versionLabels } from "../support/quarks.js";

const { test, operator } = useOperator({ dialects: ["quarks"], args: ["--merge-window", "300ms"] });
const watching = { updateOnConfigChange: true };

describe.concurrent("the trigger table", () => {
  test("created with now: manual is written before the Job is created; manual to now runs again", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(quarksJob("task", "now", shell("true", envFrom("ConfigMap", "late"))));
    const waiting = await q.untilReason("task", "MissingInput");
    expect(waiting.spec.trigger.strategy).toBe("manual");
    expect(await q.jobs("task")).toEqual([]);
    await ns.apply(configMap("late", {}));
    await q.untilRun("task", 1);

    await q.setStrategy("task", "now");
    expect((await q.untilRun("task", 2)).spec.trigger.strategy).toBe("manual");
    expect(await q.pods("task")).toHaveLength(2);
  });

  test("created with once: done is written before the Job is created; applying it again runs nothing; done to now runs", async ({
    ns,
  }) => {
    const q = await Quarks.in(ns);
    const manifest = quarksJob("task", "once", shell("true", envFrom("Secret", "late")));
    await ns.apply(manifest);
    const waiting = await q.untilReason("task", "MissingInput");
    expect(waiting).toMatchObject({
      spec: { trigger: { strategy: "once" } },
      status: { completed: false, lastReconcile: null },
    });
    expect(await q.untilEvent("task", "MissingInput")).toMatchObject({
      type: "Warning",
      message: waiting.status.message,
    });
    await ns.apply(secret("late", {}));
    await q.untilRun("task", 1);
    expect((await ns.get("QuarksJob", "task")).spec.trigger.strategy).toBe("done");

    await ns.apply(manifest);
    await q.untilStrategy("task", "done");
    expect(await q.settledRuns("task")).toBe(1);
    await q.setStrategy("task", "now");
    expect((await q.untilRun("task", 2)).spec.trigger.strategy).toBe("manual");
  });

  test("once stays for as long as its Job is refused", async ({ ns }) => {
    const q = await Quarks.in(ns);
    const spec = { hard: { "count/jobs.batch": "0" } };
    await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "none" }, spec });
    await ns.untilObject("ResourceQuota", "none", ({ status }) => status.used !== undefined);
    await ns.apply(quarksJob("task", "once"));
    expect((await q.untilReason("task", "CreateRefused")).spec.trigger.strategy).toBe("once");
    await ns.delete("ResourceQuota", "none");
    expect((await q.untilRun("task", 1)).spec.trigger.strategy).toBe("done");
  });

  test("created with manual, done or no trigger: nothing runs; manual to once runs", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(
      quarksJob("idle", "manual"),
      quarksJob("spent", "done"),
      quarksJob("bare", "", undefined, { trigger: undefined }),
    );
    expect(await q.settledRuns("spent")).toBe(0);
    for (const name of ["idle", "bare"]) expect((await ns.get("QuarksJob", name)).status).toBeUndefined();

    await q.setStrategy("idle", "once");
    await q.untilRun("idle", 1);
    await q.untilStrategy("idle", "done");
  });

  test("a config change runs it, in any key; any other edit does not", async ({ ns }) => {
    const q = await Quarks.in(ns);
    const env = [{ name: "A", valueFrom: { configMapKeyRef: { name: "config", key: "a" } } }];
    await ns.apply(configMap("config", { a: "1", unused: "1" }), quarksJob("task", "once", shell("true", { env })));
    await q.untilRun("task", 1);
    await ns.apply(configMap("config", { a: "2", unused: "1" }));
    expect(await q.settledRuns("task")).toBe(1);

    await ns.apply(quarksJob("task", "done", shell("echo edited", { env }), watching));
    await ns.patch("ConfigMap", "config", { metadata: { labels: { new: "label" } } });
    expect(await q.settledRuns("task")).toBe(1);

    await ns.apply(configMap("config", { a: "2", unused: "2" }));
    expect((await q.untilRun("task", 2)).spec.trigger.strategy).toBe("done");
  });
});

describe.concurrent("faults", () => {
  test("triggers during a run share one later run, with the newest config; completed is reset", async ({ ns }) => {
    const [q, hold] = [await Quarks.in(ns), await ns.hold()];
    const pod = shell(`echo $VALUE; ${hold.script}`, envFrom("ConfigMap", "config"));
    await ns.apply(configMap("config", { VALUE: "first" }), quarksJob("task", "once", pod, watching));
    await ns.until(() => hold.waiting === 1);
    await ns.apply(configMap("config", { VALUE: "second" }));
    await ns.apply(configMap("config", { VALUE: "third" }));
    await q.settledRuns("task");
    expect(await q.jobs("task")).toHaveLength(1);

    hold.release();
    await ns.until(() => hold.arrivals === 2);
    expect((await q.untilRun("task", 2, "Running")).status.completed).toBe(false);
    hold.open();
    expect((await q.untilRun("task", 2)).status.completed).toBe(true);
    const logs = await Promise.all((await q.pods("task")).map(({ metadata }) => ns.logs(metadata.name)));
    expect(logs.sort()).toEqual(["first\n", "third\n"]);
  });

  test("a failure shows in status and events, and its Job stays", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(quarksJob("task", "once", shell("exit 3")));
    const { status } = await q.untilRun("task", 1, "Failed");
    expect(status).toMatchObject({
      completed: false,
      reason: "BackoffLimitExceeded",
      message: expect.stringContaining("3"),
    });
    expect((await q.untilEvent("task", "RunFailed")).type).toBe("Warning");
    expect(await q.settledRuns("task")).toBe(1);
    expect(await q.jobs("task")).toHaveLength(1);
  });

  test("a Job of several completions is cleaned up when it is complete; its pods stay with the QuarksJob", async ({
    ns,
  }) => {
    const q = await Quarks.in(ns);
    const { metadata } = await ns.apply(quarksJob("task", "once", shell("true"), { job: { completions: 2 } }));
    await q.untilRun("task", 1);
    await ns.untilGone("Job");
    const pods = await ns.until(
      () => q.pods("task"),
      (all) => all.every((pod) => pod.metadata.ownerReferences.length === 1),
    );
    expect(pods.map((pod) => pod.metadata.ownerReferences[0].uid)).toEqual([metadata.uid, metadata.uid]);
    expect((await q.untilEvent("task", "CreateJob")).source.component).toBe("errand-recorder");
    expect((await q.untilEvent("task", "DeletingJob")).source.component).toBe("job-recorder");

    await ns.delete("QuarksJob", "task");
    await ns.untilGone("Pod");
  });

  test("the latest version is used and triggers, but no first version, downgrade or look-alike", async ({ ns }) => {
    const q = await Quarks.in(ns);
    const reading = (name) =>
      shell("echo $VALUE", { envFrom: [{ secretRef: { name } }, { secretRef: { name: "none", optional: true } }] });
    await ns.apply(quarksJob("idle", "done", reading("mydb-v1"), watching));
    await ns.untilObject("QuarksJob", "idle", ({ status }) => status !== undefined);
    await ns.apply(
      secret("mydb-v1", { VALUE: "1" }, versionLabels(1)),
      secret("db-v2", { VALUE: "other" }, versionLabels(2)),
    );
    expect(await q.settledRuns("idle")).toBe(0);

    await ns.apply(secret("mydb-v3", { VALUE: "3" }, versionLabels(3)));
    await ns.delete("Secret", "mydb-v1");
    await q.untilRun("idle", 1);
    expect(await ns.logs((await q.pods("idle"))[0].metadata.name)).toBe("3\n");

    await ns.apply(secret("mydb-v2", { VALUE: "2" }, versionLabels(2)));
    await ns.delete("Secret", "mydb-v3");
    expect(await q.settledRuns("idle")).toBe(1);
  });

  test("a namespace that is labelled later is served, and only with our ID", async ({ ns }) => {
    await ns.patch("Namespace", ns.name, { metadata: { labels: { ...monitored, [`${Q}monitored`]: "other" } } });
    await ns.apply(quarksJob("task", "once"));
    await operator.barrier();
    expect((await ns.get("QuarksJob", "task")).status).toBeUndefined();
    await (await Quarks.in(ns)).untilRun("task", 1);
  });

  test("a malformed QuarksJob reports its error, spends no trigger, and hurts no other", async ({ ns }) => {
    const q = await Quarks.in(ns);
    await ns.apply(
      quarksJob("shape", "once", { spec: { containers: "busybox" } }),
      quarksJob("types", "once", shell("true"), { job: { backoffLimit: "two" } }),
      quarksJob("stray", "once", shell("true", { unheardOf: 1 }), { job: { podReplacementPolicy: "Failed" } }),
    );
    expect((await q.untilReason("shape", "InvalidSpec")).status).toMatchObject({
      phase: "Invalid",
      message: "spec.template.spec.template.spec.containers must be a list",
    });
    expect((await q.untilEvent("types", "CreateJobError")).message).toContain("backoffLimit");
    const { spec } = await q.untilStrategy("stray", "done");
    expect(spec.template.spec).toMatchObject({
      podReplacementPolicy: "Failed",
      template: { spec: { containers: [{ unheardOf: 1 }] } },
    });

    await ns.patch("QuarksJob", "types", { spec: { template: { spec: { backoffLimit: 2 } } } });
    await q.untilRun("types", 1);
  });

  test("any valid name runs", async ({ ns }) => {
    const q = await Quarks.in(ns);
    const name = `${"a".repeat(38)}.${"b".repeat(60)}`;
    await ns.apply(quarksJob(name, "once"));
    expect((await q.untilRun(name, 1)).status.errand.run.name).toMatch(/^a{38}-[0-9a-f]{16}$/);
  });
});
