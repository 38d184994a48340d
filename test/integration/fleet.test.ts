/** Many schedules in operation: policies, exceptions, suspensions and backfills. */
import { describe, expect, onTestFinished } from "vitest";
import { conditionOf, configMap, errand, isFinished, shell, useOperator } from "../support/index.js";

const { test, operator } = useOperator({ dialects: ["furiko"], env: { ERRAND_POLICIES: "on" } });

const iso = (at) => new Date(at).toISOString().replace(".000", "");
const untilReason = (ns, run, reason) => ns.untilObject("ErrandRun", run, ({ status }) => status.reason === reason);
const scheduled = (name, schedule, spec = {}, metadata = {}) =>
  errand(name, { template: shell("true"), ...spec, triggers: { schedule, ...spec.triggers } }, metadata);
const YEAR_END = { name: "year-end", from: "2020-01-01T00:00:00Z", until: "2099-01-01T00:00:00Z" };

/** For these namespaces only, since the cluster is shared. */
async function policy(namespaces, spec) {
  const [ns] = namespaces;
  const values = namespaces.map(({ name }) => name);
  const namespaceSelector = { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }] };
  await ns.apply({
    apiVersion: "errand.dev/v1",
    kind: "ErrandPolicy",
    metadata: { name: ns.name },
    spec: { namespaceSelector, ...spec },
  });
  return ns.untilObject(
    "ErrandPolicy",
    ns.name,
    ({ metadata, status }) => status.observedGeneration === metadata.generation,
  );
}

test("a limit holds across namespaces, dialects and a restart, and namespaces take turns", async ({ ns }) => {
  const other = await operator.namespace();
  const hold = await ns.hold();
  onTestFinished(() => ns.delete("ErrandPolicy", ns.name));
  await policy([ns, other], { selector: { matchLabels: { tier: "backup" } }, limit: 1 });
  const labels = { tier: "backup" };
  const backup = errand("backup", { concurrency: { policy: "Allow" }, template: shell(hold.script) }, { labels });
  const template = { taskTemplate: { pod: shell(hold.script) } };
  await ns.create({
    apiVersion: "execution.furiko.io/v1alpha1",
    kind: "Job",
    metadata: { name: "first", labels },
    spec: { template },
  });
  await ns.until(() => hold.waiting === 1);
  await ns.apply(backup, errand("unselected", { template: shell("true") }));
  await other.apply(backup);
  const early = await ns.start("backup");
  expect((await untilReason(ns, early, "PolicyLimit")).status.message).toBe(
    `Waiting for ErrandPolicy ${ns.name} (limit 1)`,
  );
  await operator.restart();
  expect((await ns.run("unselected")).status.phase).toBe("Succeeded");

  const [middle, late] = [await ns.start("backup"), await ns.start("backup")];
  for (const name of [middle, late]) await untilReason(ns, name, "PolicyLimit");
  const theirs = await other.start("backup");
  await ns.untilObject("ErrandPolicy", ns.name, ({ status }) =>
    expect(status.installs).toContainEqual({ name: operator.systemNamespace, active: 1, queued: 4 }),
  );
  expect(hold.arrivals).toBe(1);
  hold.open();
  const runs = await Promise.all([
    other.untilFinished(theirs),
    ...[early, middle, late].map((name) => ns.untilFinished(name)),
  ]);
  runs.sort((a, b) => a.status.memory.startTicket - b.status.memory.startTicket);
  expect(runs.slice(0, 2).map(({ metadata }) => metadata.name)).toContain(theirs);
  for (const [place, { status }] of runs.slice(1).entries())
    expect(status.memory.startTicket).toBeGreaterThan(runs[place].status.memory.finishTicket);
});

describe.concurrent("a freeze", () => {
  test("skips slots, holds other runs beyond their queue limit, and can be overridden", async ({
    ns,
    onTestFinished,
  }) => {
    onTestFinished(() => ns.delete("ErrandPolicy", ns.name));
    await policy([ns], { freezes: [YEAR_END] });
    await ns.apply(
      errand("job", { template: shell("true"), timeouts: { queued: "1ms" } }),
      scheduled("tick", { cron: ["@every 1s"] }),
    );
    const name = await ns.start("job");
    expect((await untilReason(ns, name, "Frozen")).status.message).toContain("year-end");
    const slot = await ns.until(async () => (await ns.runsOf("tick")).find(isFinished));
    expect(slot.status).toMatchObject({ phase: "Skipped", reason: "Frozen" });
    expect((await ns.cli("next", "tick")).stdout).toContain("Freeze year-end of ErrandPolicy");
    await ns.delete("Errand", "tick");
    expect(await ns.cli("run", "job", "--override-freeze", "--wait")).toMatchObject({ code: 0 });
    await policy([ns], { freezes: [{ ...YEAR_END, until: iso(Date.now() + 1000) }] });
    expect((await ns.untilFinished(name)).status.phase).toBe("Succeeded");
  });

  test("that cannot be read is in force, but only where it selects", async ({ ns, onTestFinished }) => {
    onTestFinished(() => ns.delete("ErrandPolicy", ns.name));
    const freezes = [{ name: "weekend", cron: "0 18 * * FRI", duration: "62h", timeZone: "Europe/Berln" }];
    const bad = await policy([ns], { selector: { matchLabels: { tier: "a" } }, freezes });
    expect(conditionOf(bad, "Ready")).toMatchObject({
      status: "False",
      message: expect.stringContaining("spec.freezes[0].timeZone"),
    });
    await ns.apply(
      errand("in", { template: shell("true") }, { labels: { tier: "a" } }),
      errand("out", { template: shell("true") }),
    );
    await untilReason(ns, await ns.start("in"), "Frozen");
    expect((await ns.run("out")).status.phase).toBe("Succeeded");
    const matchExpressions = [{ key: "tier", operator: "In" }];
    await expect(policy([ns], { selector: { matchExpressions } })).rejects.toThrow("In and NotIn need values");
  });
});

test.concurrent("slots wait for the excepted days, and are skipped on those", async ({ ns }) => {
  await ns.apply(scheduled("tick", { cron: ["@every 1s"], except: { configMap: { name: "holidays", key: "dates" } } }));
  expect((await ns.untilCondition("tick", "Warning")).message).toContain("ConfigMap holidays does not exist");
  const waiting = await ns.until(async () =>
    (await ns.runsOf("tick")).find(({ status }) => status.reason === "ExceptUnreadable"),
  );
  const today = waiting.status.scheduledTime.slice(0, 10);
  await ns.patch("Errand", "tick", { spec: { triggers: { suspend: true }, history: { skipped: 999 } } });
  await ns.apply(configMap("holidays", { dates: `\ufeff# closed\r\n2027-12-24\r\n\r\n${today}  # today\r\n` }));
  expect((await ns.untilFinished(waiting.metadata.name)).status).toMatchObject({
    phase: "Skipped",
    reason: "Excepted",
  });
});

test.concurrent("a suspension ends by itself, and none of its slots is caught up", async ({ ns }) => {
  const labels = { tier: "backup" };
  const spec = { triggers: { suspend: true }, history: { succeeded: 999, skipped: 999 } };
  await ns.apply(
    scheduled("a", { cron: ["* * * * * *"], catchUp: { limit: 9 } }, spec, { labels }),
    scheduled("b", { cron: ["@yearly"] }),
  );
  expect((await ns.cli("list", "-l", "tier in (backup)")).stdout).toMatch(/^NAME.*\na .*\n$/);
  expect(await ns.cli("suspend", "-l", "")).toMatchObject({ code: 2 });
  expect((await ns.cli("suspend", "a", "--until", "3s")).stdout).toMatch(/^a suspended until \S+\n$/);
  const { suspendUntil } = (await ns.get("Errand", "a")).spec.triggers;
  const runs = await ns.until(
    () => ns.runsOf("a"),
    (found) => found.some(isFinished),
  );
  expect(runs.filter(({ status }) => status.scheduledTime < suspendUntil)).toEqual([]);
  await ns.cli("resume", "a");
  expect((await ns.get("Errand", "a")).spec.triggers.suspendUntil).toBeUndefined();
});

test.concurrent("a command for many errands shortens no suspension, and resumes none beside its CronJob", async ({
  ns,
}) => {
  const labels = { tier: "backup" };
  const annotations = { "errand.dev/handed-back": JSON.stringify({ at: iso(0), suspended: false }) };
  const yearly = (name, triggers, metadata) => scheduled(name, { cron: ["@yearly"] }, { triggers }, metadata);
  await ns.apply(
    yearly("back", { suspend: true }, { labels, annotations }),
    yearly("long", { suspendUntil: YEAR_END.until }, { labels }),
    yearly("on", {}, { labels }),
    yearly("unselected", {}),
  );
  expect(await ns.cli("suspend", "-l", "tier=backup", "--until", "1h")).toMatchObject({
    stdout: expect.stringMatching(/^on suspended until \S+\n$/),
    stderr: expect.stringMatching(/^back is left as it is.*\nlong is left as it is: it is suspended for longer/),
  });
  expect(await ns.cli("resume", "-l", "tier=backup")).toMatchObject({
    stdout: "long resumed\non resumed\n",
    stderr: expect.stringContaining("back is left as it is: its CronJob"),
  });
});

test.concurrent("a backfill makes up the missing slots, oldest first, and lets other runs pass", async ({ ns }) => {
  const hold = await ns.hold();
  const schedule = { cron: ["0 3 * * *"], notAfter: "2020-02-01T00:00:00Z", except: { dates: ["2020-01-03"] } };
  const template = shell(`${hold.script}\n[ "$ERRAND_SCHEDULED_AT" != 2020-01-02T03:00:00Z ]`);
  const spec = { template, concurrency: { maxQueued: 1 }, history: { succeeded: 9 } };
  await ns.apply(scheduled("report", schedule, spec));
  const backfill = async (...more) => {
    const { stdout } = await ns.cli(
      "backfill",
      "report",
      "--from",
      "2020-01-01T00:00Z",
      "--to",
      "2020-01-05T00:00Z",
      "-o",
      "json",
      ...more,
    );
    return JSON.parse(stdout).items.map(({ state }) => state);
  };
  expect(await backfill("--apply")).toEqual(["Unknown", "Unknown", "Excepted", "Unknown"]);
  await ns.until(() => hold.waiting === 1);
  expect(await backfill("--apply")).toEqual(["Unfinished", "Unfinished", "Excepted", "Unfinished"]);
  await untilReason(ns, await ns.start("report"), "ConcurrencyLimit");
  hold.open();
  const runs = (await ns.untilRuns("report", 4)).sort(
    (a, b) => a.status.memory.startTicket - b.status.memory.startTicket,
  );
  expect(runs.map(({ status }) => status.scheduledTime?.slice(8, 10))).toEqual(["01", undefined, "02", "04"]);
  await ns.delete("ErrandRun");
  await ns.untilGone("ErrandRun");
  expect(await backfill()).toEqual(["Succeeded", "Unknown", "Excepted", "Succeeded"]);
  expect((await ns.get("Errand", "report")).status.lastScheduleTime).toBeUndefined();
});

test.concurrent("a resume stands for its slot, and one that is deleted unstarted uses nothing up", async ({ ns }) => {
  const schedule = { cron: ["0 3 * * *"], notAfter: "2020-02-01T00:00:00Z" };
  const report = (more) =>
    scheduled("report", schedule, { template: undefined, steps: [{ name: "charge", template: shell(more) }] });
  const day = ["--from", "2020-01-01", "--to", "2020-01-01", "-o", "json"];
  const state = async () => JSON.parse((await ns.cli("backfill", "report", ...day)).stdout).items[0].state;
  await ns.apply(report("false"));
  const resume = (await ns.run("report", { backfill: true, scheduledTime: "2020-01-01T03:00:00Z" })).metadata.name;

  const queued = await ns.start("report", { resume, startAfter: "2099-01-01T00:00:00Z" });
  await ns.untilObject("ErrandRun", resume, ({ metadata }) => "errand.dev/resumed-by" in metadata.annotations);
  expect(await state()).toBe("Unfinished");
  await ns.delete("ErrandRun", queued);
  await ns.untilGone("ErrandRun", queued);

  await ns.apply(report("true"));
  expect((await ns.run("report", { resume })).status.phase).toBe("Succeeded");
  await ns.delete("ErrandRun");
  await ns.untilGone("ErrandRun");
  expect(await state()).toBe("Succeeded");
});

test.concurrent("a slow run says so and goes on, an eviction costs no attempt, and a recovery is told", async ({
  ns,
}) => {
  const hold = await ns.hold();
  const notify = [{ channel: "chat", events: ["Recovered"] }];
  await ns.apply(errand("job", { template: shell("false"), notify }));
  await ns.run("job");
  await ns.untilObject("Errand", "job", ({ status }) => status.lastRun?.phase === "Failed");
  await ns.apply(
    errand("job", { template: shell(hold.script), notify, warnAfter: "1s", retry: { disruptions: 1, delay: "0s" } }),
  );
  await ns.untilObject("Errand", "job", ({ metadata, status }) => status.observedGeneration === metadata.generation);
  const name = await ns.start("job");
  const { status } = await ns.untilObject("ErrandRun", name, (run) => conditionOf(run, "Slow")?.status === "True");
  await ns.until(() => hold.waiting === 1);
  const [{ name: pod }] = status.attempts;
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name: pod } };
  await ns.cluster.request("POST", `/api/v1/namespaces/${ns.name}/pods/${pod}/eviction`, eviction);
  await ns.until(() => hold.arrivals === 2);
  hold.open();
  expect((await ns.untilFinished(name)).status).toMatchObject({
    phase: "Succeeded",
    attempts: [{ reason: "Evicted" }, {}],
  });
  await ns.until(
    async () =>
      (await ns.list("Event"))
        .map(({ reason }) => reason)
        .filter((it) => /Slow|Recovered/.test(it))
        .sort(),
    (reasons) => expect(reasons).toEqual(["Recovered", "Slow"]),
  );
});
