import { Cron } from "croner";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DAY, formatTime, HOUR, SECOND } from "../../model/time.js";
import { calendarOf, expandHashes } from "./calendar.js";

function calendar(cron, rest = {}) {
  const result = calendarOf({ cron: [cron].flat(), timeZone: "UTC", ...rest }, "shop/backup");
  if (result.kind === "invalid") throw new Error(result.why.message);
  return result.value;
}

function slots(of, after, until, limit = Number.POSITIVE_INFINITY) {
  const found = [];
  for (let at = of.next(after); at !== undefined && at <= until && found.length < limit; at = of.next(at)) {
    found.push(at);
  }
  return found;
}

const firstSlots = (of, after, limit) => slots(of, Date.parse(after), Number.POSITIVE_INFINITY, limit).map(formatTime);

test.each([
  ["five fields", "30 3 * * *", ["01-01T03:30:00", "01-02T03:30:00"]],
  ["seconds first", "*/20 * * * * *", ["01-01T00:00:20", "01-01T00:00:40", "01-01T00:01:00"]],
  ["a union, each slot once", ["0 6,9 * * *", "0 9,12 * * *"], ["01-01T06:00:00", "01-01T09:00:00", "01-01T12:00:00"]],
  ["a macro", "@weekly", ["01-03T00:00:00", "01-10T00:00:00"]],
  ["the last day", "0 0 L * *", ["01-31T00:00:00", "02-28T00:00:00"]],
  ["the nearest weekday", "0 0 2W * *", ["02-02T00:00:00", "03-02T00:00:00", "04-02T00:00:00", "05-03T00:00:00"]],
  ["the second Thursday", "0 0 * * THU#2", ["01-14T00:00:00", "02-11T00:00:00"]],
  ["the last Friday", "0 0 * * 5L", ["01-29T00:00:00", "02-26T00:00:00"]],
  ["either day field", "0 0 5 * MON", ["01-04T00:00:00", "01-05T00:00:00", "01-11T00:00:00"]],
  ["both day fields", "0 0 13 * +FRI", ["08-13T00:00:00"]],
  ["a step from a start", " 5/30  * ? * * ", ["01-01T00:05:00", "01-01T00:35:00"]],
])("reads %s", (_name, cron, want) => {
  expect(firstSlots(calendar(cron), "2027-01-01T00:00:00Z", want.length)).toEqual(want.map((at) => `2027-${at}Z`));
});

test("finds a slot decades away", () => {
  const leapMonday = calendar("0 0 29 2 +MON", { timeZone: "Europe/Berlin" });
  expect(firstSlots(leapMonday, "2027-01-01T00:00:00Z", 1)).toEqual(["2044-02-28T23:00:00Z"]);
});

test("both bounds are inclusive", () => {
  const bounded = calendar("@hourly", { notBefore: "2027-01-01T05:00:00Z", notAfter: "2027-01-01T08:00:00+02:00" });
  expect(firstSlots(bounded, "2020-01-01T00:00:00Z", 9)).toEqual(["2027-01-01T05:00:00Z", "2027-01-01T06:00:00Z"]);
  expect(bounded.count(0, Date.parse("2100-01-01"))).toBe(2);
});

test.each([
  ["61 * * * *", /minute: 61/],
  ["* * * *", /write 5 fields/],
  ["0 0 0 * * * 2030", /write 5 fields/],
  ["2027-01-01T00:00:00", /write 5 fields/],
  ["*/0 * * * *", /stepping/],
  ["x * * * *", /\(x\) contains illegal/],
  ["@every 5m", /stands alone/],
  ["@reboot", /the macros are/],
  ["@sometimes", /the macros are/],
  ["TZ=UTC 0 0 * * *", /set the zone in timeZone/],
  ["0 H(5-30) * * *", /within 0-23 for the hour/],
  ["H(9-3) * * * *", /within 0-59 for the minute/],
  ["H/0 * * * *", /H\/n/],
  ["0 0 30 2 *", /never fire/],
  ["0 0 1 * +MON#5", /never fire/],
])("refuses %s", (text, problem) => {
  const { why } = calendarOf({ cron: ["@daily", text], timeZone: "UTC" }, "a/b");
  expect(why.message).toContain(`spec.triggers.schedule.cron[1]: "${text}": `);
  expect(why.message).toMatch(problem);
});

test.each([
  ["timeZone", "Mars/Olympus"],
  ["timeZone", "+02:00"],
  ["notAfter", "soon"],
])("refuses %s: %s", (field, text) => {
  expect(() => calendar("@daily", { [field]: text })).toThrow(`spec.triggers.schedule.${field}: "${text}"`);
});

test.each([
  ["H * * * *", 60, /^[1-5]?\d \* /],
  ["0 H(2-4) * * THU", 3, /^0 [2-4] \* \* THU$/],
  ["H/15 * * * *", 15, /^(\d|1[0-4])-59\/15 /],
  ["H(10-29)/10 * * * * *", 10, /^1\d-29\/10 /],
  ["0 0 H * *", 28, /^0 0 ([1-9]|1\d|2[0-8]) /],
  ["0 0 * * H,SAT", 7, / [0-6],SAT$/],
])("%s spreads errands over %i values", (text, count, shape) => {
  const expanded = new Set(Array.from({ length: 1000 }, (_, n) => expandHashes(text, `shop/errand-${n}`)));
  expect(expanded.size).toBe(count);
  for (const each of expanded) expect(each).toMatch(shape);
});

test("H keeps its value across versions, and when seconds are added", () => {
  expect(expandHashes("H H * * *", "shop/backup")).toBe("38 4 * * *");
  expect(expandHashes("0 H H * * *", "shop/backup")).toBe("0 38 4 * * *");
});

// Each row: zone, a daily time inside the change, the instant of the change, and the slots around it in UTC.
const changes = [
  ["America/New_York", "30 2", "2027-03-14T07:00Z", ["03-13T07:30", "03-14T07:30", "03-15T06:30"]],
  ["America/New_York", "30 1", "2027-11-07T06:00Z", ["11-06T05:30", "11-07T05:30", "11-08T06:30"]],
  ["Europe/Berlin", "0 2", "2027-03-28T01:00Z", ["03-27T01:00", "03-28T01:00", "03-29T00:00"]],
  ["Europe/Berlin", "0 2", "2027-10-31T01:00Z", ["10-30T00:00", "10-31T00:00", "11-01T01:00"]],
  ["Australia/Lord_Howe", "15 2", "2027-10-02T15:30Z", ["10-01T15:45", "10-02T15:45", "10-03T15:15"]],
  ["Australia/Lord_Howe", "45 1", "2027-04-03T15:00Z", ["04-02T14:45", "04-03T14:45", "04-04T15:15"]],
  ["America/Havana", "30 0", "2027-03-14T05:00Z", ["03-13T05:30", "03-14T05:30", "03-15T04:30"]],
  ["America/Santiago", "30 23", "2027-04-04T03:00Z", ["04-03T02:30", "04-04T02:30", "04-05T03:30"]],
];

test.each(changes)("%s: %s runs once across %s", (timeZone, time, change, want) => {
  const at = Date.parse(change);
  const found = slots(calendar(`${time} * * *`, { timeZone }), at - 36 * HOUR, at + 36 * HOUR);
  expect(found.map(formatTime)).toEqual(want.map((slot) => `2027-${slot}:00Z`));
});

test.each(changes)("%s: intervals keep their rhythm (%s, %s)", (timeZone, _time, change) => {
  const at = Date.parse(change);
  for (const cron of ["*/15 * * * *", "H/15 * * * *", "0,15,30,45 * * * *", "*/15 0-6,20-23 * * *"]) {
    const found = slots(calendar(cron, { timeZone }), at - 2 * HOUR, at + 2 * HOUR);
    expect(found).toEqual(Array.from({ length: 16 }, (_, n) => found[0] + (n * HOUR) / 4));
  }
});

test.each([
  ["a week", 7 * DAY],
  ["a year", 365 * DAY],
])("counts %s of a per-second schedule", (_name, span) => {
  const after = Date.parse("2027-03-25T10:11:12.345Z");
  const everySecond = calendar(["* * * * * *", "30 2 * * *"], { timeZone: "Europe/Berlin" });
  expect(everySecond.count(after, after + span)).toBe(span / SECOND);
  expect(everySecond.count(after + span, after)).toBe(0);
});

const expression = fc
  .tuple(
    fc.constantFrom("0", "59", "*/30", "H"),
    fc.constantFrom("0", "15", "45", "10,40", "*/20", "H", "H/30"),
    fc.constantFrom("*", "0", "1", "2", "23", "1-3", "*/2", "H"),
    fc.constantFrom("* * *", "* * SUN", "* * 1-6", "L * *", "*/2 * *", "* * 0#1", "3W * MON"),
  )
  .map((fields) => fields.join(" "));

test("the slots and their count are the same wherever the operator restarts", () => {
  const restart = fc.oneof(fc.integer({ min: -2 * HOUR, max: 2 * HOUR }), fc.integer({ min: -3 * DAY, max: 3 * DAY }));
  const schedule = fc.array(expression, { minLength: 1, maxLength: 3 });
  const property = fc.property(schedule, fc.constantFrom(...changes), restart, (cron, [timeZone, , change], shift) => {
    const at = Date.parse(change);
    const [start, middle, end] = [at - 3 * DAY, at + shift, at + 3 * DAY];
    const all = slots(calendar(cron, { timeZone }), start, end);
    const restarted = calendar(cron, { timeZone });
    const later = all.filter((slot) => slot > middle);
    expect(slots(restarted, middle, end)).toEqual(later);
    expect([restarted.count(start, middle), restarted.count(middle, end)]).toEqual([
      all.length - later.length,
      later.length,
    ]);
  });
  fc.assert(property, { numRuns: 300 });
});

test("away from clock changes the next slot is croner's", () => {
  const instant = fc.integer({ min: Date.parse("2027-05-01"), max: Date.parse("2027-07-01") });
  const zone = fc.constantFrom("UTC", "Asia/Kathmandu", "America/St_Johns", "Pacific/Kiritimati");
  const property = fc.property(expression, zone, instant, (cron, timeZone, after) => {
    const reference = new Cron(expandHashes(cron, "shop/backup"), { timezone: timeZone });
    expect(calendar(cron, { timeZone }).next(after)).toBe(reference.nextRun(new Date(after)).getTime());
  });
  fc.assert(property, { numRuns: 300 });
});

test("any text, H included, is refused by its field's name or gives slots that move on", () => {
  const item = fc.oneof(
    { weight: 12, arbitrary: fc.constantFrom("*", "H") },
    {
      weight: 6,
      arbitrary: fc.stringMatching(/^(\*|\?|H|H\([0-9]-[0-9]{1,2}\)|[0-9]{1,2}|[0-9]-[0-9]{1,2})(\/[0-9]{1,2})?$/),
    },
    { weight: 2, arbitrary: fc.stringMatching(/^([0-9]?L|LW|[0-9]{1,2}W|[0-9]#[0-9]|mon|feb|H,H|@daily)$/) },
    { weight: 1, arbitrary: fc.string({ maxLength: 4 }) },
  );
  const start = Date.parse("2030-01-01T00:00:00Z");
  fc.assert(
    fc.property(fc.array(item, { minLength: 5, maxLength: 6 }), fc.string(), (items, name) => {
      const read = calendarOf({ cron: [items.join(" ")], timeZone: "Europe/Berlin" }, `default/${name}`);
      if (read.kind === "invalid") return void expect(read.why.message).toContain("schedule.cron");
      const found = slots(read.value, start, Number.POSITIVE_INFINITY, 3);
      expect(found.every((slot, i) => slot > (found[i - 1] ?? start))).toBe(true);
      expect(read.value.count(start, found.at(-1) ?? start + DAY)).toBe(found.length);
    }),
    { numRuns: 500 },
  );
});

test("@every counts from the creation, or from notBefore, whatever the clocks do", () => {
  const every = (more) => calendarOf({ cron: ["@every 90m"], timeZone: "Europe/Berlin", ...more }, "a/b", 1000);
  const hours = (count) => count * 3_600_000;
  expect(every().value.next(0)).toBe(1000 + hours(1.5));
  expect(every().value.count(1000, 1000 + hours(24 * 365))).toBe(16 * 365);
  const { value } = every({ notBefore: "2027-03-28T00:00:00Z", notAfter: "2027-03-28T03:00:00Z" });
  const first = Date.parse("2027-03-28T00:00:00Z");
  expect([0, first, first + hours(3)].map(value.next)).toEqual([first, first + hours(1.5), undefined]);
  expect(value.count(0, first + hours(99))).toBe(3);
  for (const text of ["@every", "@every 1500ms", "@every 0s", "@every day"])
    expect(every({ cron: [text] }).why.message).toContain("like @every 90m");
});
