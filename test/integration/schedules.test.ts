import { describe, expect } from "vitest";
import { conditionOf, errand, isFinished, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator();

const EVERY_SECOND = "* * * * * *";
const scheduled = (name, schedule, spec = {}) =>
  errand(name, { triggers: { schedule }, template: shell("true"), ...spec });
const slotsOf = (runs) => runs.map(({ status }) => Date.parse(status.scheduledTime)).sort((a, b) => a - b);

describe.concurrent("a schedule", () => {
  test("runs each slot between its bounds once, and tells the task which", async ({ ns }) => {
    const first = Math.ceil(Date.now() / 1000) * 1000 + 8000;
    const slots = [first, first + 1000, first + 2000];
    const [notBefore, , notAfter] = slots.map((slot) => new Date(slot).toISOString());
    const spec = {
      concurrency: { policy: "Allow" },
      history: { succeeded: 9 },
      template: shell("echo $ERRAND_CAUSE $ERRAND_SCHEDULED_AT"),
    };
    await ns.apply(
      scheduled("tick", { cron: ["*/2 * * * * *", "1/2 * * * * *"], notBefore, notAfter, catchUp: { limit: 3 } }, spec),
    );
    const runs = await ns.untilRuns("tick", 3);
    expect(slotsOf(runs)).toEqual(slots);
    expect(await ns.logsOf(runs[0])).toBe(`Schedule ${runs[0].status.scheduledTime}\n`);
    const last = runs.find(({ status }) => Date.parse(status.scheduledTime) === slots[2]);
    const { status } = await ns.untilObject(
      "Errand",
      "tick",
      ({ status }) => status.lastRun?.name === last.metadata.name,
    );
    expect(status.nextScheduleTime).toBeUndefined();
    expect(status.missed).toBe(0);

    // Repeating the first slot, and then that repeat, leaves the schedule where it was.
    const { metadata, status: earliest } = runs.find(({ status }) => Date.parse(status.scheduledTime) === first);
    for (const name of [metadata.name, "tick"]) {
      expect(await ns.cli("rerun", name, "--logs")).toMatchObject({
        code: 0,
        stdout: `Manual ${earliest.scheduledTime}\n`,
      });
    }
    const later = await ns.run("tick", { scheduledTime: "2099-01-01T02:00:00+02:00" });
    expect(await ns.logsOf(later)).toBe("Manual 2099-01-01T00:00:00Z\n");
    const after = await ns.untilObject("Errand", "tick", ({ status }) => status.lastRun.name === later.metadata.name);
    expect(after.status).toMatchObject({ lastScheduleTime: last.status.scheduledTime, missed: 0 });
  });

  test("shows a slot that is years away, in its time zone", async ({ ns }) => {
    await ns.apply(
      scheduled("leap", { cron: ["30 9 29 2 *"], timeZone: "Asia/Kolkata", notBefore: "2090-01-01T00:00:00Z" }),
    );
    await ns.untilCondition("leap", "Ready");
    expect((await ns.get("Errand", "leap")).status.nextScheduleTime).toBe("2092-02-29T04:00:00Z");
    expect(await ns.runsOf("leap")).toEqual([]);
  });

  test("lets one run wait, and records the later slots as skipped", async ({ ns }) => {
    const hold = await ns.hold();
    await ns.apply(scheduled("slow", { cron: [EVERY_SECOND] }, { template: shell(hold.script) }));
    const runs = await ns.until(
      () => ns.runsOf("slow"),
      (runs) =>
        runs.filter(({ status }) => status.phase === "Skipped").length >= 2 && runs.every(({ status }) => status.phase),
    );
    expect(runs.filter((run) => !isFinished(run))).toHaveLength(2);
  });

  test.for([
    ["spec.triggers.schedule.cron[1]", { cron: ["@daily", "61 * * * *"] }],
    ["spec.triggers.schedule.timeZone", { cron: ["@daily"], timeZone: "Mars/Olympus" }],
  ])("with a bad %s stalls that errand alone", async ([field, schedule], { ns }) => {
    await ns.apply(scheduled("bad", schedule), scheduled("good", { cron: [EVERY_SECOND] }));
    expect((await ns.untilCondition("bad", "Stalled")).message).toContain(field);
    await ns.untilObject("Errand", "good", ({ status }) => status.lastSuccessTime !== undefined);
  });

  test("is Overdue when nothing has succeeded in time, until something does", async ({ ns }) => {
    await ns.apply(scheduled("late", { cron: ["@yearly"] }, { overdueAfter: "1s" }));
    await ns.untilCondition("late", "Overdue");
    await ns.run("late");
    await ns.patch("Errand", "late", { spec: { overdueAfter: "1h" } });
    await ns.untilCondition("late", "Overdue", "False");
    expect(conditionOf(await ns.get("Errand", "late"), "Ready").status).toBe("True");
  });

  test("leaves no finished run past history.ttl", async ({ ns }) => {
    await ns.apply(scheduled("brief", { cron: ["@yearly"] }, { history: { ttl: "1s" } }));
    const run = await ns.start("brief");
    await ns.untilGone("ErrandRun", run);
    expect((await ns.get("Errand", "brief")).status.lastRun).toMatchObject({ name: run, phase: "Succeeded" });
  });
});

test("after a week of downtime the newest slots run and the rest are counted; resuming runs none", async ({ ns }) => {
  const last = Math.floor(Date.now() / 1000) * 1000 - 60_000;
  const schedule = { cron: [EVERY_SECOND], notAfter: new Date(last).toISOString(), catchUp: { limit: 2 } };
  await ns.apply(scheduled("down", schedule), scheduled("paused", schedule));
  await ns.untilCondition("paused", "Ready");
  await ns.untilCondition("down", "Ready");
  await operator.kill();
  const week = 7 * 24 * 3600;
  const status = JSON.stringify({ status: { memory: { schedule: { cursor: last - week * 1000 } } } });
  await ns.kubectl("patch", "errand/down", "errand/paused", "--subresource=status", "--type=merge", "-p", status);
  await ns.patch("Errand", "paused", { spec: { triggers: { suspend: true } } });
  await operator.start();

  expect(slotsOf(await ns.untilRuns("down", 2))).toEqual([last - 1000, last]);
  expect((await ns.get("Errand", "down")).status.missed).toBe(week - 2);
  await ns.untilCondition("paused", "Ready");
  await ns.patch("Errand", "paused", { spec: { triggers: { suspend: false } } });
  await ns.untilCondition("paused", "Ready");
  expect(await ns.runsOf("paused")).toEqual([]);
});
