import { randomBytes } from "node:crypto";
import { beforeAll, describe, expect } from "vitest";
import {
  CONFIG,
  JOB,
  job,
  jobConfig,
  KEY,
  put,
  secondsFromNow,
  task,
  untilEvents,
  untilJob,
} from "../support/furiko.js";
import { configMap, type Namespace, useOperator } from "../support/index.js";

const idle = task("true", {}, {}, { schedulingGates: [{ name: "test.errand.dev/never" }] });
const everySecond = { cron: { expression: "* * * * * * *" } };
const slotOf = ({ metadata }) => Number(metadata.annotations[`${KEY}/schedule-time`]);
const unix = (time) => Date.parse(time) / 1000;

function untilProblem(ns, name: string, text: string) {
  return ns.untilObject(CONFIG, name, ({ status }) => expect(status.errand.problem.message).toContain(text));
}

describe.concurrent("schedules", () => {
  const { test } = useOperator({ dialects: ["furiko"] });

  test("a new JobConfig makes admitted Jobs, named after their instants", async ({ ns }) => {
    const option = { options: [{ type: "Bool", name: "dry", bool: { default: true, format: "YesNo" } }] };
    const manifest = jobConfig("tick", "Forbid", idle, { schedule: everySecond, option });
    manifest.spec.template.metadata = { labels: { team: "a" } };
    await ns.apply(manifest);
    await untilEvents(ns, "tick", "CreatedJob", "SkippedJobSchedule");

    const [made, ...others] = await ns.list(JOB);
    expect(others).toEqual([]);
    expect(made.metadata).toMatchObject({ name: `tick-${slotOf(made)}`, generation: 1, labels: { team: "a" } });
    expect(made.spec).toMatchObject({
      type: "Scheduled",
      startPolicy: { concurrencyPolicy: "Forbid" },
      substitutions: { "option.dry": "yes", "jobconfig.name": "tick" },
    });
    expect(unix((await ns.get(CONFIG, "tick")).status.lastScheduled)).toBe(slotOf(made));

    await ns.delete(CONFIG, "tick");
    await ns.untilGone(JOB);
    await ns.untilGone("Pod");
  });

  test("furiko enable and disable: a resumed schedule runs no past instant", async ({ ns }) => {
    const schedule = { ...everySecond, disabled: true, lastUpdated: secondsFromNow(-60) };
    await ns.apply(jobConfig("switch", "Forbid", idle, { schedule }));
    await ns.untilObject(CONFIG, "switch", ({ status }) => status?.state === "ReadyDisabled");
    const enabledAt = secondsFromNow(0);
    await put(ns, CONFIG, "switch", ({ spec }) => {
      spec.schedule.disabled = false;
      spec.template.metadata = { creationTimestamp: null };
    });
    const [first] = await ns.until(
      () => ns.list(JOB),
      (all) => all.length > 0,
    );
    expect(slotOf(first)).toBeGreaterThan(unix(enabledAt));

    await put(ns, CONFIG, "switch", ({ spec }) => Object.assign(spec.schedule, { disabled: true }));
    await ns.untilObject(CONFIG, "switch", ({ status }) => !status.errand.nextScheduleTime);
    await ns.delete(JOB);
    await ns.untilObject(CONFIG, "switch", ({ status }) => status.state === "ReadyDisabled");
  });

  test("a bad schedule, option or template hurts only its own JobConfig", async ({ ns }) => {
    const option = { options: [{ type: "String", name: "id", required: true }] };
    const mislabelled = jobConfig("label", "Allow", idle, { schedule: everySecond });
    mislabelled.spec.template.metadata = { labels: { team: "not a label" } };
    await ns.apply(
      jobConfig("cron", "Forbid", idle, { schedule: { cron: { expression: "H(5-4) * * * *" } } }),
      jobConfig("zone", "Forbid", idle, { schedule: { cron: { expression: "@daily", timezone: "Mars/Base" } } }),
      jobConfig("option", "Allow", idle, { schedule: everySecond, option }),
      jobConfig("pod", "Allow", task("true", {}, { name: "Bad_Name" })),
      mislabelled,
      jobConfig("good", "Forbid", idle, { schedule: everySecond }),
    );
    await untilProblem(ns, "cron", 'spec.schedule.cron.expression: "H(5-4) * * * *"');
    await untilProblem(ns, "zone", "spec.schedule.cron.timezone");
    await untilProblem(ns, "option", "option id is required");
    await untilProblem(ns, "pod", "spec.containers[0].name");
    await untilEvents(ns, "cron", "InvalidSchedule");
    await untilEvents(ns, "option", "CreateJobFailed");
    await untilEvents(ns, "label", "CreateJobFailed");
    await untilEvents(ns, "good", "CreatedJob");
    expect(await ns.list(JOB)).toHaveLength(1);

    await ns.patch(CONFIG, "cron", { spec: { schedule: everySecond } });
    await ns.untilObject(CONFIG, "cron", ({ status }) => status.active === 1 && !status.errand.problem);
  });

  test("only the instants within the bounds fire", async ({ ns }) => {
    const constraints = { notBefore: secondsFromNow(7), notAfter: secondsFromNow(8) };
    const schedule = { ...everySecond, constraints, lastUpdated: secondsFromNow(-5) };
    await ns.apply(jobConfig("bounded", "Allow", idle, { schedule }));
    await ns.untilObject(CONFIG, "bounded", ({ status }) => status?.lastScheduled === constraints.notAfter);
    expect((await ns.list(JOB)).map(slotOf)).toEqual([constraints.notBefore, constraints.notAfter].map(unix));
  });
});

describe("the dynamic configuration", () => {
  const home = `test-furiko-${randomBytes(4).toString("hex")}`;
  const { test, operator } = useOperator({ dialects: ["furiko"], args: ["--furiko-namespace", home] });
  let system: Namespace;
  beforeAll(async () => {
    system = await operator.namespace({ "test.errand.dev/install": "none" }, home);
  });

  test("applies live, and a text that cannot be read leaves the last good values", async ({ ns }) => {
    const nextOf = ({ status }) => status?.errand.nextScheduleTime.slice(11);
    await ns.apply(jobConfig("daily", "Enqueue", idle, { schedule: { cron: { expression: "0 12 1 1 * 2099" } } }));
    await ns.untilObject(CONFIG, "daily", (config) => nextOf(config) === "12:00:00Z");

    const jobs = "{defaultTTLSecondsAfterFinished: 7200, forceDeleteTaskTimeoutSeconds: 1}";
    const data = { jobs, jobConfigs: "maxEnqueuedJobs: 1", cron: "defaultTimezone: UTC+8" };
    await system.apply(configMap("execution-dynamic-config", data));
    await ns.untilObject(CONFIG, "daily", (config) => nextOf(config) === "04:00:00Z");
    for (const name of ["a", "b", "c"]) await ns.create(job(name, { configName: "daily" }));
    expect((await untilJob(ns, "b", "Queued")).spec.ttlSecondsAfterFinished).toBe(7200);
    expect((await untilJob(ns, "c", "AdmissionError")).status.condition.finished.message).toContain("at most 1");

    await operator.kill();
    await system.apply(configMap("execution-dynamic-config", { ...data, cron: "defaultTimezone: [" }));
    await operator.start();
    const warned = await ns.untilObject(CONFIG, "daily", ({ status }) => status.errand.warnings?.length === 1);
    expect(warned.status.errand.warnings[0]).toContain("key cron");
    expect(nextOf(warned)).toBe("04:00:00Z");
  });

  test("a pod that outlives its grace period is force-deleted, unless that is forbidden", async ({ ns }) => {
    await system.apply(configMap("execution-dynamic-config", { jobs: "forceDeleteTaskTimeoutSeconds: 1" }));
    const stuck = { nodeName: "absent", terminationGracePeriodSeconds: 1 };
    for (const [name, forbidTaskForceDeletion] of Object.entries({ spared: true, forced: false })) {
      await ns.create(job(name, { template: task("true", { forbidTaskForceDeletion }, {}, stuck) }));
      await untilJob(ns, name, "Pending");
      await ns.patch(JOB, name, { spec: { killTimestamp: secondsFromNow(0) } });
    }
    expect((await untilJob(ns, "forced", "Killed")).status.tasks[0].status.reason).toBe("ForceDeleted");
    await untilEvents(ns, "forced", "Deleted", "ForceDeleted");
    expect((await ns.get(JOB, "spared")).status.phase).toBe("Killing");

    await ns.patch(JOB, "spared", { spec: { template: { forbidTaskForceDeletion: false } } });
    await untilJob(ns, "spared", "Killed");
  });
});
