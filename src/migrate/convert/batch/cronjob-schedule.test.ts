import { assert, property } from "fast-check";
import { expect, test } from "vitest";
import { cronJobSchedules } from "../../../../test/support/cronjobs.js";
import { calendarOf } from "../../../errand/definition/calendar.js";
import { readCronJobSchedule } from "./cronjob-schedule.js";

test.each([
  ["*/15 9-17 * jan-mar MON-FRI", "*/15 9-17 * jan-mar MON-FRI"],
  ["5/20 03 ? * 1,*", "5-59/20 3 * * *"],
  ["0 0 * * sun-sun", "0 0 * * sun"],
  ["0 0 30 2 MON", "0 0 * 2 MON"],
  ["@every 90m", "@every 1h30m"],
  ["0 0 29 2 *", "0 0 29 2 *"],
  ["0 0 31 2 *", undefined],
  [", * * * *", undefined],
  ["*/90 * * * *", "0 * * * *", /reads \*\/90 in the minute as 0/],
  ["*/45 * * * *", "*/45 * * * *", /uneven/],
  ["*-5 * * * *", "* * * * *", /reads \*-5/],
  ["1, * * * *", "1 * * * *", /stray comma/],
  ["0 0 */2 * 1", "0 0 */2 * 1", /either/],
  ["@every 60.5s", "@every 1m", /reads @every 60.5s/],
  ["@every 30s", "@every 30s", /one Job a minute/],
])("%s is %s", (text, cron, surprise = undefined) => {
  expect(readCronJobSchedule(text).value).toEqual({
    cron,
    surprises: surprise ? [expect.stringMatching(surprise)] : [],
  });
});

test.each(["* * * *", "0 * * * * *", "0 0 * * 7", "H * * * *", "*/0 * * * *", "0 22-2 * * *", "@reboot", "@DAILY"])(
  "%s is refused, as Kubernetes refuses it",
  (text) => expect(readCronJobSchedule(text).why.message).toMatch(/^spec\.schedule: /),
);

test("an Errand takes whatever a schedule is converted to", () => {
  const isTaken = (text) => {
    const cron = readCronJobSchedule(text).value?.cron;
    if (cron) expect(calendarOf({ cron: [cron], timeZone: "UTC" }, "a/b")).toMatchObject({ kind: "ok" });
  };
  assert(property(cronJobSchedules, isTaken), { numRuns: 1000 });
});
