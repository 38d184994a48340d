import type { Calendar } from "../../../model/calendar.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import { parseTime } from "../../../model/time.js";
import { cronCalendar } from "../../shared/cron/calendar.js";
import type { Expression } from "../../shared/cron/wall-clock.js";
import { zoneNamed } from "../../shared/cron/zone.js";
import { parseExpression } from "./cron/expression.js";
import { expandHashes } from "./cron/hashes.js";

export { expandHashes };

interface Schedule {
  readonly cron: readonly string[];
  readonly timeZone: string;
  readonly notBefore?: string | undefined;
  readonly notAfter?: string | undefined;
}

const PATH = "spec.triggers.schedule";

/** `seed` is the errand's `namespace/name`; it picks the value of each `H`. */
export function calendarOf(schedule: Schedule, seed: string): Result<Calendar> {
  const zone = zoneNamed(schedule.timeZone);
  if (!zone) {
    return refusal("timeZone", schedule.timeZone, "not a known time zone; use an IANA name such as Europe/Berlin");
  }
  const expressions: Expression[] = [];
  for (const [position, text] of schedule.cron.entries()) {
    const parsed = parseExpression(expandHashes(text, seed));
    if (parsed.kind === "invalid") return refusal(`cron[${position}]`, text, parsed.why.message);
    expressions.push(parsed.value);
  }
  for (const field of ["notBefore", "notAfter"] as const) {
    const text = schedule[field];
    if (text !== undefined && parseTime(text) === undefined) {
      return refusal(field, text, "not a time; write it like 2027-01-01T00:00:00Z");
    }
  }
  return ok(cronCalendar([...expressions], zone, parseTime(schedule.notBefore), parseTime(schedule.notAfter)));
}

function refusal(field: string, text: string, problem: string): Result<never> {
  return invalid("InvalidSchedule", `${PATH}.${field}: ${JSON.stringify(text)}: ${problem}`);
}
