import { cronCalendar, intervalCalendar } from "../../calendar/calendar.js";
import { parseExpression } from "../../calendar/standard/expression.js";
import { expandHashes } from "../../calendar/standard/hashes.js";
import type { Expression } from "../../calendar/wall-clock.js";
import { zoneNamed } from "../../calendar/zone.js";
import { parseDuration } from "../../model/duration.js";
import { fieldError, invalid, ok, type Result } from "../../model/result.js";
import type { Calendar } from "../../model/time.js";
import { type Instant, parseTime, SECOND } from "../../model/time.js";

export { expandHashes };

interface ScheduleTimes {
  readonly cron: readonly string[];
  readonly timeZone: string;
  readonly notBefore?: string | undefined;
  readonly notAfter?: string | undefined;
}

export const UNKNOWN_ZONE = "not a known time zone; use an IANA name such as Europe/Berlin";
const PATH = "spec.triggers.schedule";

/** What follows `@every`, if the schedule has that. */
export function intervalOf(cron: readonly string[]): string | undefined {
  return cron.map((text) => /^\s*@every\b(.*)$/s.exec(text)?.[1]?.trim()).find((text) => text !== undefined);
}

/** `seed` is the errand's `namespace/name`; it picks the value of each `H`. `@every` may count from `createdAt`. */
export function calendarOf(schedule: ScheduleTimes, seed: string, createdAt: Instant = 0): Result<Calendar> {
  const zone = zoneNamed(schedule.timeZone);
  if (!zone) return refusal("timeZone", schedule.timeZone, UNKNOWN_ZONE);
  for (const field of ["notBefore", "notAfter"] as const) {
    const text = schedule[field];
    if (text !== undefined && parseTime(text) === undefined) {
      return refusal(field, text, "not a time; write it like 2027-01-01T00:00:00Z");
    }
  }
  const [notBefore, notAfter] = [parseTime(schedule.notBefore), parseTime(schedule.notAfter)];
  const interval = intervalOf(schedule.cron);
  if (interval !== undefined) {
    const [everyMs, text] = [parseDuration(interval), `@every ${interval}`];
    if (schedule.cron.length > 1)
      return refusal(
        `cron[${schedule.cron.findIndex((each) => each.includes("@every"))}]`,
        text,
        "@every stands alone; remove the other expressions",
      );
    if (!everyMs || everyMs % SECOND > 0)
      return refusal("cron[0]", text, "write whole seconds or more, like @every 90m");
    return ok(intervalCalendar(everyMs, notBefore ?? createdAt + everyMs, notAfter));
  }
  const expressions: Expression[] = [];
  for (const [position, text] of schedule.cron.entries()) {
    const parsed = parseExpression(expandHashes(text, seed));
    if (parsed.kind === "invalid") return refusal(`cron[${position}]`, text, parsed.why.message);
    expressions.push(parsed.value);
  }
  return ok(cronCalendar([...expressions], zone, notBefore, notAfter));
}

function refusal(field: string, text: string, problem: string): Result<never> {
  return invalid("InvalidSchedule", fieldError(`${PATH}.${field}`, `${JSON.stringify(text)}: ${problem}`));
}
