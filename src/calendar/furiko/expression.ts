import type { CronSettings } from "../../api/furiko/limits.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { HOUR, MINUTE } from "../../model/time.js";
import { type Expression, timeField } from "../wall-clock.js";
import { fixedZone, type Zone, zoneNamed } from "../zone.js";
import { misreadWeekdays, parseDays, type SpeltDays, spellDays } from "./days.js";
import { CronError, itemValues, type Seed } from "./field.js";

const MACROS: ReadonlyMap<string, string> = new Map([
  ["@yearly", "0 0 0 1 1 * *"],
  ["@annually", "0 0 0 1 1 * *"],
  ["@monthly", "0 0 0 1 * * *"],
  ["@weekly", "0 0 0 * * 0 *"],
  ["@daily", "0 0 0 * * * *"],
  ["@hourly", "0 0 * * * * *"],
]);

export interface ParsedCron {
  readonly expression: Expression;
  /** The day-of-week items that Furiko reads otherwise. */
  readonly misread: readonly string[];
  /** The same days, spelt out. */
  spellDays(): SpeltDays;
}

/** `id` is the JobConfig's `namespace/name`; it picks the value of each `H`. A refusal is a clause about the text. */
export function parseExpression(text: string, id: string, settings: CronSettings): Result<ParsedCron> {
  try {
    return ok(parse(fieldsOf(text.trim(), settings), id, settings));
  } catch (error) {
    if (error instanceof CronError) return invalid("InvalidSchedule", error.message);
    throw error;
  }
}

/** From the second on. */
function fieldsOf(text: string, { cronHashNames, cronHashSecondsByDefault }: CronSettings): string[] {
  const fields = (MACROS.get(text) ?? text).toLowerCase().split(/\s+/);
  if (fields[0]?.startsWith("@")) throw new CronError(`the macros are ${[...MACROS.keys()].join(", ")}`);
  if (fields.length < 5) {
    throw new CronError("write 5 fields (minute, hour, day of month, month, day of week), then a year if needed");
  }
  return fields.length >= 7 ? fields : [cronHashNames && cronHashSecondsByDefault ? "h" : "0", ...fields];
}

function parse(
  [second = "", minute = "", hour = "", ...days]: string[],
  id: string,
  settings: CronSettings,
): ParsedCron {
  const isQuartz = settings.cronFormat === "quartz";
  const seed: Seed = ({ name }) => {
    if (!settings.cronHashNames) return undefined;
    return settings.cronHashFields ? `${id}:${name}` : id;
  };
  const times = (text: string, name: string, max: number): Expression["hours"] =>
    timeField(text.split(",").flatMap((item) => itemValues(item, { name, min: 0, max }, seed)));
  return {
    expression: {
      seconds: times(second, "second", 59),
      minutes: times(minute, "minute", 59),
      hours: times(hour, "hour", 23),
      firstDay: parseDays(days, isQuartz, seed),
      // Furiko follows the wall clock: a skipped time does not fire, and a repeated one fires twice.
      makesUpSkipped: false,
      isInterval: true,
    },
    misread: isQuartz ? [] : misreadWeekdays(days[2] ?? "", seed),
    spellDays: () => spellDays(days, isQuartz, seed),
  };
}

const OFFSET = /^(?:UTC|GMT)([+-])(?:([01]?\d|2[0-3])(?::([0-5]\d))?|([01]\d|2[0-3])([0-5]\d))$/;

export function zoneOf(name: string): Zone | undefined {
  if (name === "GMT" || name === "Local") return fixedZone(0);
  const [, sign, loneHours, loneMinutes, hours = loneHours, minutes = loneMinutes ?? 0] = OFFSET.exec(name) ?? [];
  return sign ? fixedZone(Number(`${sign}1`) * (Number(hours) * HOUR + Number(minutes) * MINUTE)) : zoneNamed(name);
}
