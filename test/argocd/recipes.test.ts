/** Follows our advice for Argo CD to its end. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { useArgoCd } from "../support/argocd.js";
import { cronJob } from "../support/cronjobs.js";
import { errand, shell, startErrand, useOperator } from "../support/index.js";

const { test } = useOperator();
const argo = useArgoCd();

const phasesOf = async (ns, name) => (await ns.runsOf(name)).map(({ status }) => status.phase);
const convert = async (...objects) =>
  JSON.parse(
    (
      await startErrand(["convert", "-", "-o", "json"], { input: objects.map((it) => JSON.stringify(it)).join("\n") })
        .exited
    ).stdout,
  ).items;
const migration = (key, script, metadata) =>
  errand("migrate", { triggers: { once: { key } }, template: shell(script) }, metadata);

test.concurrent("gitops/migration holds new pods through a failed migration, until its fix is pushed", async ({
  ns,
}) => {
  const values = (version, migrate) => ({
    "values.yaml": { version, migrate, image: "busybox:1.35", progressDeadlineSeconds: 600 },
  });
  const app = await argo.deploy(ns, {}, "migration");
  await app.untilHealthy();
  await app.push(values("v2", "exit 3"));
  await app.untilShown("migrate", /^Degraded: .*3/);
  await ns.until(
    () => ns.list("Pod", "version=v2"),
    (pods) => expect(pods).toMatchObject([{ spec: { schedulingGates: [{ name: "migrate.errand.dev/v2" }] } }]),
  );
  await app.push(values("v2", "true"));
  await app.untilHealthy();
  expect(await phasesOf(ns, "migrate")).toEqual(["Succeeded", "Failed", "Succeeded"]);
});

test.concurrent("behind a sync wave, the fix of a failed migration does not wait for the retries", async ({ ns }) => {
  const early = { annotations: { "argocd.argoproj.io/sync-wave": "-1" } };
  const later = errand("later", { template: shell("true") });
  const app = await argo.deploy(ns, { "migrate.yaml": migration("v1", "exit 3", early), "later.yaml": later });
  await app.until(({ operationState }) => operationState?.retryCount > 0);
  expect(await ns.get("Errand", "later")).toBeUndefined();
  await app.push({ "migrate.yaml": migration("v1", "true", early) });
  // Without retry.refresh, the five retries would be used up first.
  expect((await app.untilHealthy()).operationState.retryCount).toBeLessThan(5);
  expect(await phasesOf(ns, "migrate")).toEqual(["Failed", "Succeeded"]);
});

test.concurrent("a rollback is not Healthy while the migration runs on", async ({ ns }) => {
  const hold = await ns.hold();
  const app = await argo.deploy(ns, { "migrate.yaml": migration("v1", "true") });
  await app.untilHealthy();
  await app.push({ "migrate.yaml": migration("v2", hold.script) });
  await ns.until(() => hold.waiting === 1);
  await app.push({ "migrate.yaml": migration("v1", "true") });
  await app.untilShown("migrate", /^Progressing: .*still under way for the former key "v2"/);
  hold.open();
  await app.untilHealthy();
  expect(await phasesOf(ns, "migrate")).toEqual(["Succeeded", "Succeeded"]);
});

test.concurrent("a chart's ordered hooks, converted and keyed as advised, run in order for each release", async ({
  ns,
}) => {
  const hook = (name, weight) => ({
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, annotations: { "helm.sh/hook": "pre-install,pre-upgrade", "helm.sh/hook-weight": weight } },
    spec: { template: shell("true", {}, { restartPolicy: "Never" }) },
  });
  const [converted] = await convert(hook("migrate", "2"), hook("prepare", "1"));
  converted.spec.triggers = { once: { key: "{{ .Values.version }}" } };
  const app = await argo.deploy(ns, { "templates/migrate.yaml": converted, "templates/app.yaml": null }, "migration");
  await app.untilHealthy();
  await app.push({ "values.yaml": { version: "v2" } });
  await app.untilHealthy();
  for (const { status } of await ns.untilRuns("migrate", 2)) {
    expect(status.steps.map(({ name, phase }) => `${name} ${phase}`)).toEqual([
      "prepare Succeeded",
      "migrate Succeeded",
    ]);
    expect(Date.parse(status.steps[1].startTime)).toBeGreaterThanOrEqual(Date.parse(status.steps[0].finishTime));
  }
});

test.concurrent("a run with a fixed name works as a PostSync hook, each time", async ({ ns }) => {
  const annotations = {
    "argocd.argoproj.io/hook": "PostSync",
    "argocd.argoproj.io/hook-delete-policy": "BeforeHookCreation",
  };
  const run = {
    apiVersion: "errand.dev/v1",
    kind: "ErrandRun",
    metadata: { name: "smoke", annotations },
    spec: { errand: "smoke" },
  };
  const smoke = (script) => ({ "smoke.yaml": errand("smoke", { template: shell(script) }) });
  const app = await argo.deploy(ns, { ...smoke("echo one"), "hook.yaml": run });
  await app.untilHealthy();
  expect(await ns.logsOf(await ns.get("ErrandRun", "smoke"))).toBe("one\n");
  await app.push(smoke("echo two"));
  await app.until(
    ({ sync, operationState: { phase, syncResult } }) => phase === "Succeeded" && syncResult.revision === sync.revision,
  );
  expect(await ns.logsOf(await ns.get("ErrandRun", "smoke"))).toBe("two\n");
});

test.concurrent("a schedule's health tells of a suspension, a failure and lateness", async ({ ns }) => {
  const nightly = (name, triggers, more) =>
    errand(name, { triggers: { schedule: { cron: ["0 2 29 2 *"] }, ...triggers }, template: shell("exit 3"), ...more });
  const failing = nightly("failing", { schedule: { cron: ["*/5 * * * * *"] } });
  const files = {
    "a.yaml": nightly("paused", { suspend: true }),
    "b.yaml": failing,
    "c.yaml": nightly("late", {}, { overdueAfter: "1s" }),
  };
  const app = await argo.deploy(ns, files);
  await app.untilShown("paused", /^Healthy: .*suspended/);
  await app.untilShown("failing", /^Healthy: .*last run failed/);
  await app.untilShown("late", /^Degraded: Nothing has succeeded/);
  await argo.home.delete("Application", app.name);
});

test.concurrent("suspend names who will undo it, its cure holds, and run -f leaves the Errand alone", async ({
  ns,
}) => {
  const manifest = (triggers) => errand("report", { triggers, template: shell("true") });
  const app = await argo.deploy(ns, { "report.yaml": manifest({ suspend: false }) });
  await app.untilHealthy();
  expect((await ns.cli("suspend", "report")).stderr).toMatch(/Argo CD will undo this.*Remove that line/);
  await ns.untilObject("Errand", "report", ({ spec }) => !spec.triggers.suspend);
  await app.push({ "report.yaml": manifest({ after: [] }) });
  await app.untilHealthy();
  expect(await ns.cli("suspend", "report")).toMatchObject({ code: 0, stderr: "" });
  await app.untilShown("report", /suspended/);
  await app.untilHealthy();

  const file = join(argo.dir, "report.json");
  await writeFile(file, JSON.stringify(manifest({})));
  expect(await ns.cli("run", "-f", file)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Argo CD manages"),
  });
  expect((await ns.get("Errand", "report")).spec.triggers.suspend).toBe(true);
});

test.concurrent("a CronJob that is taken over and replaced in Git keeps its schedule", async ({ ns }) => {
  const backup = cronJob("backup", "0 2 29 2 *");
  const app = await argo.deploy(ns, { "backup.yaml": backup });
  await app.until(({ sync }) => sync.status === "Synced");
  const { code, stdout } = await ns.cli("takeover", "cronjob", "backup", "--apply");
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/Leave that field out.*replace it there by what errand convert prints/),
  ]);
  const { metadata } = await ns.get("Errand", "backup");
  await app.push({ "backup.yaml": (await convert(backup))[0] });
  await app.untilHealthy();
  await ns.untilGone("CronJob");
  expect(await ns.get("Errand", "backup")).toMatchObject({
    metadata: { uid: metadata.uid },
    spec: { triggers: { suspend: false } },
    status: { nextScheduleTime: expect.any(String) },
  });
});

test("under tracking by label, an output that has the label is not pruned", async ({ ns }) => {
  await argo.home.patch("ConfigMap", "argocd-cm", { data: { "application.resourceTrackingMethod": "label" } });
  const labels = { "app.kubernetes.io/instance": ns.name };
  const write = shell("mkdir -p $ERRAND_OUTPUT/key; echo a > $ERRAND_OUTPUT/key/value");
  const rotate = (more) => ({
    "a.yaml": errand("rotate", {
      triggers: { once: {} },
      template: write,
      outputs: [{ secret: "key", labels }],
      ...more,
    }),
  });
  const app = await argo.deploy(ns, rotate());
  await ns.untilCondition("rotate", "Ready");
  // One without the annotations shows that this sync does prune.
  await ns.create({ apiVersion: "v1", kind: "Secret", metadata: { name: "unprotected", labels } });
  await app.push(rotate({ warnAfter: "1h" }));
  await ns.untilGone("Secret", "unprotected");
  await app.untilHealthy();
  expect(await ns.data("Secret", "key")).toEqual({ value: "a\n" });
});
