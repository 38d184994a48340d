/** A JobConfig's schedule as an Errand's, with the same slots. */

import { DEFAULTS } from "../../../api/furiko/limits.js";
import type { JobConfig } from "../../../api/furiko/resources.js";
import { cronCalendar } from "../../../calendar/calendar.js";
import type { ParsedCron } from "../../../calendar/furiko/expression.js";
import { zoneOf } from "../../../calendar/furiko/expression.js";
import { standardCron } from "../../../calendar/furiko/standard.js";
import type { Expression } from "../../../calendar/wall-clock.js";
import type { Zone } from "../../../calendar/zone.js";
import { cronOf, MAX_CATCH_UP } from "../../../dialects/furiko/definition/schedule.js";
import { cronSettingsOf, parsedCronOf, zoneNameOf } from "../../../dialects/furiko/definition/timetable.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import {
  DAY,
  earliest,
  formatOptional,
  HOUR,
  type Instant,
  latest,
  MINUTE,
  parseTime,
  SECOND,
} from "../../../model/time.js";
import type { ConvertedTriggers } from "../converter.js";
import { fromSeconds } from "../shared.js";

/** After this long the days of the week fall on the same dates again. */
const CYCLE = 28 * 366 * DAY;

/** Zones that never change their clocks, by their offset in minutes. Whole hours have names of their own. */
const FIXED_ZONES: ReadonlyMap<number, string> = new Map([
  [-570, "Pacific/Marquesas"],
  [210, "Asia/Tehran"],
  [270, "Asia/Kabul"],
  [330, "Asia/Kolkata"],
  [345, "Asia/Kathmandu"],
  [390, "Asia/Yangon"],
  [525, "Australia/Eucla"],
  [570, "Australia/Darwin"],
]);

export function convertSchedule(
  config: JobConfig,
  now: Instant,
  notes: string[],
): Result<ConvertedTriggers["schedule"]> {
  const { schedule } = config.spec ?? {};
  const zone = zoneOf(zoneNameOf(config));
  if (!schedule || !zone) return ok(undefined);
  const settings = cronSettingsOf(config);
  if (!config.metadata.namespace && cronOf(config).some((text) => /(^|[\s,])h/i.test(text))) {
    return refuse("the value of H depends on the namespace. Give it with -n");
  }
  const timeZone = ianaName(zoneNameOf(config), zone);
  if (!timeZone) return refuse(`no time zone is always at ${zoneNameOf(config)}. Name the zone that is meant`);
  const parsed = parsedCronOf(config);
  const years = yearsOf(parsed, zone);
  if (years.kind === "invalid") return years;
  const cron = new Set(
    parsed.flatMap((it) => standardCron(it, differs(it.expression, { isInterval: false }, zone, now))),
  );
  if (cron.size === 0) return refuse("it never fires. Remove it");

  if (!config.status?.errand?.cron)
    notes.push(
      "The schedule is read with Furiko's default cron settings. To use your cluster's, convert the JobConfig as kubectl gets it while Errand serves it",
    );
  if (
    parsed.some(
      ({ expression }) =>
        expression.hours.values.length < 24 && differs(expression, { makesUpSkipped: true }, zone, now),
    )
  ) {
    notes.push(
      "On the night when the clocks skip one of its times, Furiko left that run out, and Errand runs it an hour later",
    );
  }
  notes.push("After downtime the newest missed slots run, not the oldest");
  const { notBefore, notAfter } = schedule.constraints ?? {};
  return ok({
    cron: [...cron],
    timeZone,
    notBefore: formatOptional(latest([parseTime(notBefore), years.value.from])),
    notAfter: formatOptional(earliest([parseTime(notAfter), years.value.to])),
    catchUp: {
      limit: Math.min(settings.maxMissedSchedules, MAX_CATCH_UP),
      within: fromSeconds(settings.maxDowntimeThresholdSeconds || DEFAULTS.cron.maxDowntimeThresholdSeconds),
    },
  });
}

/** Whether another rule for clock changes would give the expression other slots. */
function differs(expression: Expression, rule: Partial<Expression>, zone: Zone, now: Instant): boolean {
  const [asIs, changed] = [cronCalendar([expression], zone), cronCalendar([{ ...expression, ...rule }], zone)];
  for (let at = zone(now).end; at < now + CYCLE; at = zone(at).end) {
    const { offset, formerOffset, end } = zone(at);
    if (offset !== formerOffset && asIs.count(at - 1, end - 1) !== changed.count(at - 1, end - 1)) return true;
  }
  return false;
}

function ianaName(name: string, zone: Zone): string | undefined {
  if (!/^(GMT|Local)$|^(UTC|GMT)[+-]/.test(name)) return name;
  const { offset } = zone(0);
  if (offset % HOUR !== 0) return FIXED_ZONES.get(offset / MINUTE);
  const hours = offset / HOUR;
  if (hours < -12 || hours > 14) return undefined;
  // These names have the sign the other way round.
  return hours === 0 ? "UTC" : `Etc/GMT${hours > 0 ? "-" : "+"}${Math.abs(hours)}`;
}

/** An Errand's cron has no year, so the years must be one stretch that bounds can stand for. */
function yearsOf(parsed: readonly ParsedCron[], zone: Zone): Result<{ from?: Instant; to?: Instant }> {
  const sets = parsed.map(({ spellDays }) => [...new Set(spellDays().years)].sort());
  const [years = []] = sets;
  const [first, last] = [years[0], years.at(-1)];
  if (sets.some((other) => other.join() !== years.join()) || (first && last && last - first >= years.length)) {
    return refuse("an Errand's schedule has one stretch of years. Split it into a JobConfig for each stretch");
  }
  const startOf = (year: number): Instant => Date.UTC(year, 0) - zone(Date.UTC(year, 0)).offset;
  return ok(first && last ? { from: startOf(first), to: startOf(last + 1) - SECOND } : {});
}

function refuse(problem: string): Result<never> {
  return invalid("CannotConvert", fieldError("spec.schedule.cron", problem));
}
