/** Holds the reading of a CronJob's schedule to the real API server and the real CronJob controller. */
import { sample } from "fast-check";
import { expect } from "vitest";
import { calendarOf } from "../../src/errand/definition/calendar.js";
import { readCronJobSchedule } from "../../src/migrate/convert/batch/cronjob-schedule.js";
import { MINUTE } from "../../src/model/time.js";
import { ApiError } from "../support/cluster.js";
import { cronJob, cronJobSchedules, SLOT_ANNOTATION, setLastSlot } from "../support/cronjobs.js";
import { sharedCluster, useOperator } from "../support/index.js";

const { test } = useOperator();
const cluster = await sharedCluster();

const MACROS = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly", "@reboot", "@Daily"];
const INTERVALS = ["1h", "1.5h", "1h30m", "0", "-5m", "+5m", "500ms", "1d", "5", "", "1h 30m"];

function slotBefore(calendar, at) {
  let reach = MINUTE;
  while (calendar.count(at - reach, at - 1) === 0) reach *= 2;
  let slot = calendar.next(at - reach);
  while (calendar.next(slot) < at) slot = calendar.next(slot);
  return slot;
}

test("a schedule is converted exactly if the API server takes it", async ({ ns }) => {
  const path = `${await cluster.pathOf("CronJob", ns.name)}?dryRun=All`;
  const texts = [...MACROS, ...INTERVALS.map((length) => `@every ${length}`), ...sample(cronJobSchedules, 500)];
  const verdicts = { ours: {}, theirs: {} };
  for (const text of texts) {
    verdicts.ours[text] = readCronJobSchedule(text).kind;
    verdicts.theirs[text] = await cluster.request("POST", path, cronJob("probe", text)).then(
      () => "ok",
      (error) => (error instanceof ApiError && error.status === 422 ? "invalid" : error.message),
    );
  }
  expect(verdicts.ours).toEqual(verdicts.theirs);
  expect(new Set(Object.values(verdicts.theirs))).toEqual(new Set(["ok", "invalid"]));
});

test("the newest slot is the same to the controller and to the Errand", async ({ ns }) => {
  const texts = [
    "*/90 * * * *",
    "1, * * * *",
    "0 0 30 2 MON",
    "0 0 1-31 * 1",
    "0 0 */2 * 1",
    "0 0 , * 1",
    ...sample(cronJobSchedules, 150),
  ];
  const cases = texts.flatMap((text, n) => {
    const cron = readCronJobSchedule(text).value?.cron;
    return cron ? { name: `c${n}`, text, calendar: calendarOf({ cron: [cron], timeZone: "UTC" }, "").value } : [];
  });
  // The controller makes the Job of the newest slot since the last one. The Jobs are suspended, so none has a pod.
  for (const { name, text, calendar } of cases) {
    const object = cronJob(name, text, { timeZone: "UTC" });
    object.spec.jobTemplate.spec.suspend = true;
    await ns.create(object);
    await setLastSlot(ns, name, slotBefore(calendar, slotBefore(calendar, Date.now())));
  }
  const ownerOf = (job) => job.metadata.ownerReferences[0].name;
  const jobs = await ns.until(
    () => ns.list("Job"),
    (all) => new Set(all.map(ownerOf)).size === cases.length,
  );
  await ns.delete("CronJob");

  const wrong = jobs.flatMap((job) => {
    const { text, calendar } = cases.find(({ name }) => name === ownerOf(job));
    const slot = Date.parse(job.metadata.annotations[SLOT_ANNOTATION]);
    // A minute may have turned between the controller's reading of the clock and the Job's creation.
    const isNewest = calendar.next(slot) > Date.parse(job.metadata.creationTimestamp) - 30_000;
    return calendar.next(slot - 1) === slot && isNewest ? [] : `${text} at ${new Date(slot).toISOString()}`;
  });
  expect(wrong).toEqual([]);
});
