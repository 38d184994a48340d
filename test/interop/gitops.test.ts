import { readFileSync } from "node:fs";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { cronJob } from "../support/cronjobs.js";
import { helm } from "../support/helm.js";
import {
  condaTool,
  conditionOf,
  errand,
  type Json,
  outputOf,
  repositoryRoot,
  shell,
  startErrand,
  useOperator,
} from "../support/index.js";

const { test } = useOperator();

const deploy = ["upgrade", "--install", "app", "gitops/migration", "--wait", "--timeout", "4m"];

test.concurrent("check finds nothing in the chart", async () => {
  const { stdout: input } = await helm(["template", "app", "gitops/migration"]);
  const { code, stdout } = await startErrand(["check", "-", "-o", "json"], { input }).exited;
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, findings: [] });
});

test.concurrent("helm --wait and the application both wait for the migration", async ({ ns }) => {
  const hold = await ns.hold();
  let hasReturned = false;
  const installing = helm(deploy, { at: ns, values: { migrate: hold.script } }).finally(() => {
    hasReturned = true;
  });
  await ns.until(() => hold.waiting === 1);
  await ns.until(
    () => ns.list("Pod", "app=app"),
    ([pod]) => expect(pod.spec.schedulingGates).toEqual([{ name: "migrate.errand.dev/v1" }]),
  );
  expect(hasReturned).toBe(false);

  hold.open();
  expect(await installing).toMatchObject({ code: 0, stderr: "" });
  expect((await ns.runsOf("migrate")).map((run) => run.status.phase)).toEqual(["Succeeded"]);
});

test.concurrent("helm --wait fails with the migration, and a rollback reruns nothing", async ({ ns }) => {
  expect(await helm(deploy, { at: ns })).toMatchObject({ code: 0, stderr: "" });

  const upgrade = await helm(deploy, {
    at: ns,
    values: { version: "v2", migrate: "exit 3", progressDeadlineSeconds: 1 },
  });
  expect(upgrade.code).toBe(1);
  expect(upgrade.stderr).toMatch(/Errand.*migrate.*Failed/);
  expect(upgrade.stderr).not.toContain("context deadline exceeded");
  const gates = (await ns.list("Pod", "version=v2")).map((pod) => pod.spec.schedulingGates);
  expect(gates).toEqual([[{ name: "migrate.errand.dev/v2" }]]);
  expect((await ns.list("Pod", "version=v1")).map((pod) => pod.status.phase)).toEqual(["Running"]);

  expect(await helm(["rollback", "app"], { at: ns })).toMatchObject({ code: 0, stderr: "" });
  await ns.untilCondition("migrate", "Ready");
  expect((await ns.runsOf("migrate")).map((run) => run.status.phase)).toEqual(["Succeeded", "Failed"]);
});

test.concurrent("after Helm 3, errand wait tells how the migration ended", async ({ ns }) => {
  const outcome = async (values: Json): Promise<number | null> => {
    const upgrade = await helm(["upgrade", "--install", "app", "gitops/migration"], { at: ns, major: 3, values });
    expect(upgrade).toMatchObject({ code: 0 });
    return (await ns.cli("wait", "migrate")).code;
  };
  expect(await outcome({ version: "v1" })).toBe(0);
  expect(await outcome({ version: "v2", migrate: "exit 3" })).toBe(1);
});

/** Deploys one manifest again and again, with kubectl or a major version of Helm. */
async function deployerFor(
  ns: Json,
  tool: "kubectl" | 3 | 4,
  onTestFinished: Json,
): Promise<{ file: string; deploy(manifest: Json): Promise<void> }> {
  const chart = await mkdtemp(join(tmpdir(), "errand-test-"));
  onTestFinished(() => rm(chart, { recursive: true }));
  await cp(`${repositoryRoot}gitops/migration`, chart, {
    recursive: true,
    filter: (path) => !path.endsWith("app.yaml"),
  });
  const file = join(chart, "templates/migrate.yaml");
  const apply = () =>
    tool === "kubectl"
      ? ns.kubectl("apply", "-f", file)
      : helm(["upgrade", "--install", "app", chart], { at: ns, major: tool });
  return {
    file,
    async deploy(manifest) {
      await writeFile(file, typeof manifest === "string" ? manifest : JSON.stringify(manifest));
      const { code, stderr } = await apply();
      expect(code, stderr).toBe(0);
    },
  };
}

test.concurrent.for(["kubectl", 3, 4] as const)(
  "with %s, a CronJob that is taken over shows its drift, and is replaced",
  async (tool, { ns, onTestFinished }) => {
    const { file, deploy } = await deployerFor(ns, tool, onTestFinished);
    const backup = (script: string, spec = {}): Json => cronJob("backup", "0 2 29 2 *", spec, script);
    const takeover = async (...flags: string[]): Promise<string> =>
      (await ns.cli("takeover", "cronjob", "backup", ...flags)).stdout;
    await deploy(backup("echo one", { suspend: false }));
    expect(await takeover()).toMatch(/will resume CronJob.*First remove suspend: false/);
    await deploy(backup("echo one"));
    await takeover("--apply");
    const { metadata } = await ns.get("Errand", "backup");

    await deploy(backup("echo two"));
    expect(await ns.untilCondition("backup", "Warning")).toMatchObject({ reason: "CronJobChanged" });
    expect(await takeover("--apply")).toMatch(/It differs in spec.jobTemplate.spec.template.spec.containers\[0\]/);
    await ns.untilObject(
      "Errand",
      "backup",
      (object) => JSON.stringify(object.spec).includes("echo two") && !conditionOf(object, "Warning"),
    );

    const { stdout: converted } = await startErrand(["convert", file]).exited;
    await deploy(converted.replace("echo two", "echo three"));
    await deploy(converted.replace("echo two", "echo four").replace("policy: Allow", "policy: Skip"));
    await ns.untilCondition("backup", "Ready");
    const adopted = await ns.get("Errand", "backup");
    expect(adopted).toMatchObject({
      metadata: { uid: metadata.uid },
      status: { nextScheduleTime: expect.any(String) },
    });
    expect(JSON.stringify(adopted.spec)).toContain("echo four");
  },
);

test.concurrent("run -f and suspend respect Helm, and a scratch copy has no triggers or outputs", async ({
  ns,
  onTestFinished,
}) => {
  const { file, deploy } = await deployerFor(ns, 4, onTestFinished);
  const triggers = { schedule: { cron: ["0 2 29 2 *"] }, suspend: false };
  const report = (script: string): Json =>
    errand("report", { triggers, template: shell(script), outputs: [{ secret: "report" }] });
  await deploy(report("echo deployed"));
  await writeFile(file, JSON.stringify(report("echo tried")));
  expect(await ns.cli("run", "-f", file)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Helm manages.*--scratch/),
  });
  expect(await ns.cli("run", "-f", file, "--scratch", "--logs")).toMatchObject({ code: 0, stdout: "tried\n" });
  const { spec } = await ns.get("Errand", "report-scratch");
  expect([spec.triggers, spec.outputs]).toEqual([{ suspend: false }, undefined]);
  await deploy(report("echo upgraded"));
  expect((await ns.cli("suspend", "report")).stderr).toMatch(/Helm will undo this.*suspend: false/);
});

function luaValue(value: Json): string {
  if (typeof value === "string") return `[====[${value}]====]`;
  if (value === null || typeof value !== "object") return String(value ?? "nil");
  const field = ([key, item]: [string, Json]): string => `[ ${luaValue(key)} ] = ${luaValue(item)}`;
  return `{${(Array.isArray(value) ? value.map(luaValue) : Object.entries(value).map(field)).join(", ")}}`;
}

/** Runs the script as Argo CD does: in Lua 5.1, with the object in `obj` and without the standard libraries. */
async function healthOf(object: Json): Promise<string> {
  const { data } = parse(readFileSync(`${repositoryRoot}gitops/argocd-cm.yaml`, "utf8"));
  const input = `
    local check = assert(loadstring(${luaValue(data[`resource.customizations.health.errand.dev_${object.kind}`])}))
    local health = setfenv(check, { obj = ${luaValue(object)}, ipairs = ipairs })()
    io.write(health.status, ": ", health.message)`;
  return outputOf(`${await condaTool("lua=5.1")}/bin/lua`, ["-"], { input });
}

test.concurrent("Argo CD's health script follows an Errand and its runs", async ({ ns }) => {
  const hold = await ns.hold();
  const migration = (key: string, script: string): Json =>
    errand("migrate", { triggers: { once: { key } }, template: shell(script) });
  const healths = async (): Promise<string[]> =>
    Promise.all([await ns.get("Errand", "migrate"), (await ns.runsOf("migrate")).at(-1)].map(healthOf));

  expect(await healthOf(await ns.apply(migration("v1", hold.script)))).toBe("Progressing: Waiting for the operator");
  await ns.until(() => hold.waiting === 1);
  expect(await healths()).toEqual([expect.stringMatching(/^Progressing/), expect.stringMatching(/^Progressing/)]);

  hold.open();
  await ns.untilCondition("migrate", "Ready");
  expect(await healths()).toEqual([expect.stringMatching(/^Healthy/), expect.stringMatching(/^Healthy/)]);

  // The reply to an edit still has the status of the last generation, which says Ready.
  expect(await healthOf(await ns.apply(migration("v2", "exit 3")))).toBe("Progressing: Waiting for the operator");
  await ns.untilCondition("migrate", "Stalled");
  expect(await healths()).toEqual([expect.stringMatching(/^Degraded: .*3/), expect.stringMatching(/^Degraded: .*3/)]);
});
