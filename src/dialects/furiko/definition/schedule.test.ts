import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { cronCalendar } from "../../../calendar/calendar.js";
import { parseExpression } from "../../../calendar/furiko/expression.js";
import { formatTime } from "../../../model/time.js";
import { DEFAULT_CRON } from "../settings.js";
import { scheduleOf } from "./schedule.js";

// A Wednesday.
const now = Date.parse("2025-01-01T00:00:00Z");

function read(expression, { id = "default/example", timezone, settings, schedule, status, generation } = {}) {
  const [namespace, name] = id.split("/");
  const cron = Array.isArray(expression) ? { expressions: expression, timezone } : { expression, timezone };
  const metadata = { namespace, name, generation, creationTimestamp: "2024-12-31T23:59:00Z" };
  return scheduleOf(
    { metadata, spec: { schedule: { cron, ...schedule } }, status },
    { ...DEFAULT_CRON, ...settings },
    now,
  );
}

function slots(expression, count, { from = now, ...given } = {}) {
  const { calendar } = read(expression, given).value.schedule;
  const found = [];
  for (let at = calendar.next(from); at !== undefined && found.length < count; at = calendar.next(at)) found.push(at);
  return found.map(formatTime);
}

const expectSlots = (expression, want, given) =>
  expect(slots(expression, want.length, given)).toEqual(want.map((part) => expect.stringContaining(part)));
const quartz = { settings: { cronFormat: "quartz" } };

test.each([
  ["0 0/5 * * * ?", ["T05:00:00", "T10:00:00"]],
  ["30 1 * * * 2027", ["2027-01-01T01:30:00"]],
  ["5,10 * * * * * * ignored", ["T00:00:05", "T00:00:10", "T00:01:05"]],
  ["/20 ** ?? ? *", ["T00:20", "T00:40", "T01:00"]],
  ["10-40/15 0 * * *", ["T00:10", "T00:25", "T00:40", "01-02T00:10"]],
  ["0 0 L Feb,APRIL *", ["02-28", "04-30"]],
  ["0 0 LW 5,8 *", ["05-30", "08-29"]],
  ["0 0 15W 2,6 *", ["02-14", "06-16"]],
  ["0 0 1w 2 *", ["02-03"]],
  ["0 0 31W 4,8 *", ["08-29"]],
  ["0 0 * * 5L", ["01-31", "02-28"]],
  ["0 0 * * friday#3", ["01-17", "02-21"]],
  ["0 0 * * 7", ["01-05"]],
  ["0 0 4 * mon", ["01-04", "01-06"]],
  ["0 0 */2 * sat", ["01-03", "01-04", "01-05"]],
  ["@weekly", ["01-05T00:00:00"]],
  ["@annually", ["2026-01-01T00:00:00"]],
  [
    ["0 * * * *", "0/30 1 * * *"],
    ["T01:00", "T01:30", "T02:00"],
  ],
])("%s fires at %s", (expression, want) => expectSlots(expression, want));

test("an expression that never matches is valid, and its zone is not searched to the end of time", () => {
  expect(slots("0 0 30 2 *", 1, { timezone: "Europe/Berlin" })).toEqual([]);
  const zone = vi.fn((at) => ({ end: at + 1, offset: 0, formerOffset: 0 }));
  const { expression } = parseExpression("0 0 30 2 *", "a/b", DEFAULT_CRON).value;
  expect(cronCalendar([expression], zone, 0, now + 9000).next(now)).toBeUndefined();
  expect(zone).toHaveBeenCalledOnce();
});

test("Quartz counts weekdays from 1", () => expectSlots("0 0 * * 1,6-7", ["01-03", "01-04", "01-05"], quartz));

describe("H", () => {
  test.each([
    ["H H H * * * *", "T03:59:28", "T04:02:36"],
    ["H/15 * * * *", "T00:14:00", "T00:02:00"],
    ["H(10-40)/10 * * * *", "T00:19:00", "T00:12:00"],
    ["0 H(9-17) * * *", "T15:00", "T13:00"],
    ["0 0 H * *", "01-20", "01-05"],
    ["0 0 * * H", "01-07", "01-07"],
    ["H H * * *", "T23:23", "T01:49", { cronHashFields: false }],
    ["H H * * *", "T03:59:28", "T04:02:36", { cronHashSecondsByDefault: true }],
    ["@hourly", "T01:00:00", "T01:00:00", { cronHashSecondsByDefault: true }],
  ])("%s picks %s and %s", (expression, example, report, settings) => {
    expectSlots(expression, [example], { settings });
    expectSlots(expression, [report], { id: "prod/report", settings });
  });

  test("a step whose pick is 0 starts at the step", () => {
    expectSlots("0 0 H/3 * *", ["01-03", "01-06"], { id: "prod/report" });
  });

  test("fires for every name", () => {
    const expression = fc.constantFrom("H H H H *", "0 0 H/7 H/5 *", "H(5-7)/30 0 * * H/3", "0 0 1 1 * H/4");
    fc.assert(
      fc.property(expression, fc.stringMatching(/^[a-z]{1,9}$/), (text, name) => {
        expect(slots(text, 1, { id: `default/${name}` })).toHaveLength(1);
      }),
    );
  });
});

test.each([
  ["5-7", ["01-03", "01-04", "01-05", "01-10"], true],
  ["fri-sun", ["01-03", "01-04", "01-05", "01-10"], true],
  ["0-0", ["01-05", "01-12"], true],
  ["01", ["01-06"], true],
  ["0-7", ["01-02", "01-03", "01-04", "01-05"], false],
  ["7-1", ["01-05", "01-06", "01-12"], false],
])("the weekdays %s have their evident meaning", (weekdays, want, warns) => {
  expectSlots(`0 0 * * ${weekdays}`, want);
  expect(read(`0 0 * * ${weekdays}`).value.warnings).toHaveLength(Number(warns));
});

test.each([
  ["* * * *", "write 5 fields"],
  ["*/60 * * * *", "from 1 to 59"],
  ["* * * * */7", "from 1 to 6"],
  ["* * * * fri-mon", "runs backwards"],
  ["H(5-4) * * * *", "runs backwards"],
  ["H(30-10) * * * *", "runs backwards"],
  ["* * L-1 * *", "not a valid day-of-month"],
  ["* * * * 5#6", "not valid in the day-of-week"],
  ["1,,2 * * * *", "not valid in the minute"],
  ["@DAILY", "the macros are"],
  ["@every 5m", "the macros are"],
  ["TZ=UTC * * * * *", "not valid in the minute"],
  ["H * * * *", "cronHashNames", { settings: { cronHashNames: false } }],
  ["0 0 * * 5L", "Quartz", quartz],
  ["@weekly", "not a valid day-of-week", quartz],
  ["@daily", "not a known time zone", { timezone: "UTC+25" }],
])("%s is refused: %s", (expression, message, given) => {
  expect(read(expression, given).why.message).toContain(message);
});

test.each([
  ["Asia/Singapore", "04:00"],
  ["Local", "12:00"],
  ["GMT", "12:00"],
  ["UTC+8", "04:00"],
  ["GMT+08", "04:00"],
  ["UTC+8:30", "03:30"],
  ["UTC-08:30", "20:30"],
  ["GMT+0830", "03:30"],
])("noon in %s is %s", (timezone, want) => expectSlots("0 12 * * *", [want], { timezone }));

test("a skipped local time does not fire, and a repeated one fires twice", () => {
  const from = (day) => ({ timezone: "America/New_York", from: Date.parse(day) });
  expectSlots("30 2 * * *", ["03-10T06:30"], from("2025-03-09"));
  expectSlots("30 1 * * *", ["11-02T05:30", "11-02T06:30", "11-03T06:30"], from("2025-11-02"));
});

test("the bounds are inclusive, and nothing fires up to lastUpdated", () => {
  const constraints = { notBefore: "2025-01-03T00:00:00Z", notAfter: "2025-01-04T00:00:00Z" };
  expect(slots("@daily", 5, { schedule: { constraints } })).toEqual(Object.values(constraints));
  expectSlots("@daily", ["01-06"], { schedule: { lastUpdated: "2025-01-05T00:00:00Z" } });
});

test.each([
  ["lastScheduled", { status: { lastScheduled: "2024-12-31T23:58:00Z" } }, -120],
  ["the downtime window", { status: { lastScheduled: "2024-01-01T00:00:00Z" } }, -300],
  ["lastUpdated", { schedule: { lastUpdated: "2024-12-31T23:59:30Z" }, generation: 2 }, -30],
  ["its creation", {}, -60],
  ["now, after an edit with no stamp", { generation: 2 }, 0],
])("at first sight a schedule resumes from %s", (_name, given, seconds) => {
  expect(read("@daily", given).value.schedule.since).toBe(now + seconds * 1000);
});

test("maxMissedSchedules 0 turns off catch-up only", () => {
  const settings = { maxMissedSchedules: 0, maxDowntimeThresholdSeconds: 0 };
  expect(read("@daily", { settings }).value.schedule.catchUp).toEqual({ limit: 0, withinMs: 300_000, keep: "oldest" });
  expectSlots("@daily", ["01-02"], { settings });
});

test("the fingerprint follows what moves instants, not how the CLI spells it", () => {
  const of = (notAfter, given) =>
    read("@daily", { schedule: { constraints: { notAfter } }, ...given }).value.schedule.fingerprint;
  const usual = of("2027-01-01T08:00:00+08:00");
  expect(of("2027-01-01T00:00:00Z", { timezone: "" })).toBe(usual);
  expect(of("2027-01-01T00:00:00Z", { settings: { defaultTimezone: "UTC+1" } })).not.toBe(usual);
});

test("any text is read or refused, and the count agrees with the slots", () => {
  const item = fc.constantFrom(
    ..."* ? 0 1 7 31 60 1-5 5-1 */3 2/9 H H/4 H(1-5) H(2-6)/2 L LW 9W 2L 3#2 sun feb - / ,".split(" "),
  );
  const field = fc.oneof(
    { arbitrary: fc.constantFrom("*", "H", "1-5", "*/3"), weight: 5 },
    { arbitrary: item, weight: 1 },
  );
  fc.assert(
    fc.property(fc.array(field, { minLength: 5, maxLength: 5 }), (fields) => {
      const result = read(fields.join(" "), { timezone: "Europe/Berlin" });
      if (result.kind === "invalid") return void expect(result.why.message).toContain("spec.schedule.cron.expression");
      const found = slots(fields.join(" "), 20, { timezone: "Europe/Berlin" });
      expect(result.value.schedule.calendar.count(now, Date.parse(found.at(-1) ?? "2026"))).toBe(found.length);
    }),
  );
});
