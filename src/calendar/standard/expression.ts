/**
 * One cron expression on a wall clock with no time zone. Croner parses it and picks the days. A croner pattern weighs
 * 80 kB, so each field is parsed alone, kept small and shared by every expression that has the same text there.
 */
import { CronDate, CronPattern } from "croner";
import { memoize } from "../../model/memoize.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { SECOND } from "../../model/time.js";
import { type Expression, keepingLast, timeField } from "../wall-clock.js";
import { FIELDS } from "./hashes.js";

const CACHED = 4096;
const REASON = "InvalidSchedule";
const SHAPE = "write 5 fields (minute, hour, day of month, month, day of week), 6 with seconds first, or a macro";
const MACROS = "@yearly, @monthly, @weekly, @daily and @hourly";

function pattern(text: string): CronPattern {
  // Sloppy ranges are steps such as 5/15, which a CronJob accepts too.
  const parsed = new CronPattern(text, undefined, { sloppyRanges: true });
  parsed.year = [];
  return parsed;
}

function flagged(flags: readonly number[]): Expression["hours"] {
  return timeField(flags.flatMap((flag, value) => (flag ? [value] : [])));
}

const secondsOf = memoize(CACHED, (text: string) => flagged(pattern(`${text} 0 0 * * *`).second));
const minutesOf = memoize(CACHED, (text: string) => flagged(pattern(`0 ${text} 0 * * *`).minute));
const hoursOf = memoize(CACHED, (text: string) => flagged(pattern(`0 0 ${text} * * *`).hour));

const daysOf = memoize(CACHED, (text: string): Expression["firstDay"] => {
  const days = pattern(`0 0 0 ${text}`);
  return keepingLast((midnight) => {
    const day = new CronDate(new Date(midnight - SECOND), 0).increment(days, {}, false);
    return day?.getTime() ?? Number.POSITIVE_INFINITY;
  });
});

/** `text` has had its hashes expanded. The message of a refusal is a clause about it. */
export function parseExpression(text: string): Result<Expression> {
  if (/^(CRON_)?TZ=/.test(text)) return invalid(REASON, "set the zone in timeZone, not in the expression");
  try {
    return fromFields((text.startsWith("@") ? pattern(text).pattern : text).split(" "));
  } catch (error) {
    if (text.startsWith("@")) return invalid(REASON, `the macros are ${MACROS}; for an interval write @every 5m`);
    const detail = error instanceof Error ? error.message : String(error);
    return invalid(REASON, detail.replace("CronPattern: ", "").replace(/configuration entry \d/, "the field"));
  }
}

function fromFields(given: readonly string[]): Result<Expression> {
  const fields = given.length === FIELDS.length - 1 ? ["0", ...given] : given;
  if (fields.length !== FIELDS.length) return invalid(REASON, SHAPE);
  const badHash = FIELDS[fields.findIndex((field) => /(^|,)H/i.test(field))];
  if (badHash) {
    const { name, low, high } = badHash;
    return invalid(REASON, `write H, H(a-b), H/n or H(a-b)/n, within ${low}-${high} for the ${name}`);
  }
  const [second = "", minute = "", hour = "", ...day] = fields;
  const times = { seconds: secondsOf(second), minutes: minutesOf(minute), hours: hoursOf(hour) };
  const firstDay = daysOf(day.join(" "));
  // Croner gives up after 400 years, which is when the calendar repeats.
  if (firstDay(0) === Number.POSITIVE_INFINITY) {
    return invalid(REASON, "no such date exists, so it would never fire; correct it, or set suspend");
  }
  const everyHour = times.hours.values.length === 24;
  return ok({ ...times, firstDay, makesUpSkipped: !everyHour, isInterval: everyHour || /[*/]/.test(minute) });
}
