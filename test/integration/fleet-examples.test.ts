/** The files in examples/fleet, used as their comments say. */
import { readFile } from "node:fs/promises";
import { expect } from "vitest";
import { isFinished, useOperator } from "../support/index.js";

const { test, operator } = useOperator({ env: { ERRAND_POLICIES: "on" } });

const example = (name) => readFile(new URL(`../../examples/fleet/${name}.yaml`, import.meta.url), "utf8");
/** So that no slot of today adds a run. */
const suspended = (text) => text.replace("triggers:", "triggers:\n    suspend: true");
const untilInstall = (ns, policy, counts) =>
  ns.untilObject("ErrandPolicy", policy, ({ status }) =>
    expect(status.installs).toContainEqual({ name: operator.systemNamespace, ...counts }),
  );

test.concurrent("the backups of all tenants run two at a time", async ({ ns, onTestFinished }) => {
  onTestFinished(() => ns.delete("ErrandPolicy", "backups"));
  const tenants = await Promise.all([1, 2, 3, 4].map(() => operator.namespace({ "example.com/role": "tenant" })));
  const [hold, backup] = [await ns.hold(), suspended(await example("backup"))];
  await ns.apply(await example("limit"), backup);
  await untilInstall(ns, "backups", { active: 0, queued: 0 });
  for (const tenant of tenants)
    await tenant.apply(backup.replace(/source: .*/, `source: ${JSON.stringify(hold.script)}`));
  const runs = await Promise.all(tenants.map((tenant) => tenant.start("nightly-backup")));
  await ns.until(() => hold.waiting === 2);
  await untilInstall(ns, "backups", { active: 2, queued: 2 });

  const ofNoTenant = await ns.run("nightly-backup");
  expect(await ns.logsOf(ofNoTenant)).toBe(`Backed up in run ${ofNoTenant.metadata.name}\n`);
  expect(hold.arrivals).toBe(2);
  hold.open();
  for (const [place, tenant] of tenants.entries())
    expect((await tenant.untilFinished(runs[place])).status.phase).toBe("Succeeded");
});

test.concurrent("the change freeze holds all but backups and overrides", async ({ onTestFinished }) => {
  const ns = await operator.namespace({ "example.com/stage": "production" });
  onTestFinished(() => ns.delete("ErrandPolicy", "change-freeze"));
  const freeze = await example("freeze");
  await ns.apply(freeze, await example("report"), await example("backup"));
  const { items } = JSON.parse((await ns.cli("next", "daily-report", "--count", "7", "-o", "json")).stdout);
  const weekend = items.filter(({ skipped }) => skipped?.message.includes("weekend"));
  expect(weekend.map(({ time }) => new Date(time).getUTCDay()).sort()).toEqual([0, 1, 6]);

  await ns.apply(freeze.replace("2027-12-20", "2020-01-01").replace("2028-01-03", "2099-01-01"));
  // The policy's status may be another install's, so only a held run shows that this one has seen the edit.
  const held = await ns.until(async () => {
    const name = await ns.start("daily-report");
    const { status } = await ns.untilObject(
      "ErrandRun",
      name,
      (run) => run.status.reason === "Frozen" || isFinished(run),
    );
    return status.reason === "Frozen" && name;
  });
  expect((await ns.run("nightly-backup")).status.phase).toBe("Succeeded");
  expect(await ns.cli("run", "daily-report", "--override-freeze", "--note", "audit", "--wait")).toMatchObject({
    code: 0,
  });
  expect((await ns.get("ErrandRun", held)).status.reason).toBe("Frozen");
  await ns.delete("ErrandPolicy", "change-freeze");
  expect((await ns.untilFinished(held)).status.phase).toBe("Succeeded");
});

test.concurrent("the report's missed week is made up once, without its holiday", async ({ ns }) => {
  const report = await example("report");
  await ns.apply(suspended(report));
  const command = /errand (backfill .*)/.exec(report)[1].split(" ");
  expect(await ns.cli(...command)).toMatchObject({ code: 0 });
  const runs = await ns.untilRuns("daily-report", 6);
  runs.sort((a, b) => a.status.memory.startTicket - b.status.memory.startTicket);
  expect(await Promise.all(runs.map((run) => ns.logsOf(run)))).toEqual(
    ["04-28", "04-29", "04-30", "05-02", "05-03", "05-04"].map((day) => `Wrote the report of 2025-${day}\n`),
  );
  expect(await ns.cli(...command)).toMatchObject({ code: 0, stderr: expect.stringContaining("No slot is missing") });
  const { stdout } = await ns.cli("backfill", "daily-report", "--from", "3d");
  expect(stdout).toContain("to be made");
});
