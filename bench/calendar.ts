/** Native calendars against one croner job for each errand. docs/performance.md has the method. */
import { Cron } from "croner";
import { calendarOf, expandHashes } from "../src/errand/definition/calendar.js";
import type { Calendar } from "../src/model/time.js";
import { DAY } from "../src/model/time.js";

const ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"];
const EXPRESSIONS = ["H H * * *", "H/15 * * * *", "H H H * * MON-FRI", "H H H * *", "H H * * H"];
const NOW = Date.parse("2027-03-01T12:00:00Z");

function native(cron: string, timeZone: string, seed: string): Calendar {
  const result = calendarOf({ cron: [cron], timeZone }, seed);
  if (result.kind === "invalid") throw new Error(result.why.message);
  return result.value;
}

function croner(cron: string, timezone: string, seed: string): Pick<Calendar, "next"> {
  const job = new Cron(expandHashes(cron, seed), { timezone });
  return { next: (after) => job.nextRun(new Date(after))?.getTime() };
}

function heap(): number {
  gc?.();
  return process.memoryUsage().heapUsed;
}

function microseconds(times: number, work: (round: number) => unknown): number {
  const start = performance.now();
  for (let round = 0; round < times; round++) work(round);
  return Math.round(((performance.now() - start) * 10_000) / times) / 10;
}

function measure(make: typeof croner, count: number): Record<string, number> {
  const before = heap();
  const all: Pick<Calendar, "next">[] = [];
  const build = microseconds(count, (n) =>
    all.push(make(EXPRESSIONS[n % EXPRESSIONS.length], ZONES[n % ZONES.length], `shop/errand-${n}`)),
  );
  const next = microseconds(count * 5, (n) => all[n % count].next(NOW + Math.floor(n / count) * 7 * DAY));
  return { "build µs": build, "next µs": next, "bytes each": Math.round((heap() - before) / all.length) };
}

console.table({ errand: measure(native, 10_000), croner: measure(croner, 1000) });
const everySecond = native("* * * * * *", "Europe/Berlin", "");
for (const days of [7, 365]) {
  console.log(`count, ${days} days of seconds: ${microseconds(50, () => everySecond.count(NOW, NOW + days * DAY))} µs`);
}
