import type { CronSettings } from "../../../api/furiko/limits.js";
import type { JobConfig } from "../../../api/furiko/resources.js";
import { cronCalendar } from "../../../calendar/calendar.js";
import { parseExpression, zoneOf } from "../../../calendar/furiko/expression.js";
import type { Expression } from "../../../calendar/wall-clock.js";
import type { Schedule } from "../../../model/definition.js";
import { shortHash } from "../../../model/names.js";
import { type FieldError, fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { statusErrand } from "../../../model/stored/status.js";
import { type Instant, parseTime, SECOND } from "../../../model/time.js";
import { DEFAULT_CRON } from "../settings.js";

const PATH = "spec.schedule.cron";
/** Owed instants are kept in the status until they have run. */
export const MAX_CATCH_UP = 1000;

export interface ReadSchedule {
  readonly schedule?: Schedule;
  readonly warnings: readonly FieldError[];
}

export function cronOf({ spec }: JobConfig): string[] {
  const { expression, expressions = [] } = spec?.schedule?.cron ?? {};
  return expression ? [expression] : expressions;
}

/** A disabled schedule is read too, so that its mistakes show before it is enabled. */
export function scheduleOf(config: JobConfig, settings: CronSettings, now: Instant): Result<ReadSchedule> {
  const { cron, constraints, lastUpdated } = config.spec?.schedule ?? {};
  if (!cron) return ok({ warnings: [] });
  const { maxMissedSchedules, maxDowntimeThresholdSeconds, defaultTimezone, ...syntax } = settings;

  const zoneName = cron.timezone || defaultTimezone;
  const zone = zoneOf(zoneName);
  if (!zone) {
    const field = cron.timezone ? `${PATH}.timezone` : "defaultTimezone in the dynamic configuration";
    return refusal(field, zoneName, "not a known time zone; write it like Asia/Singapore or UTC+08:00");
  }

  const texts = cronOf(config);
  const expressions: Expression[] = [];
  const warnings: FieldError[] = [];
  for (const [position, text] of texts.entries()) {
    const field = cron.expression ? `${PATH}.expression` : `${PATH}.expressions[${position}]`;
    const parsed = parseExpression(text, `${config.metadata.namespace}/${config.metadata.name}`, settings);
    if (parsed.kind === "invalid") return refusal(field, text, parsed.why.message);
    expressions.push(parsed.value.expression);
    const [item] = parsed.value.misread;
    if (item)
      warnings.push(fieldError(field, `the day of week ${item} fires as written, on other days than under Furiko`));
  }

  const [notBefore, notAfter] = [constraints?.notBefore, constraints?.notAfter].map(parseTime);
  const withinMs = (maxDowntimeThresholdSeconds || DEFAULT_CRON.maxDowntimeThresholdSeconds) * SECOND;
  const schedule: Schedule = {
    calendar: cronCalendar(expressions, zone, Math.max(notBefore ?? 0, (parseTime(lastUpdated) ?? 0) + 1), notAfter),
    // Of parsed values, because the CLI rewrites times and empty fields when it sends a JobConfig back.
    fingerprint: shortHash(JSON.stringify([texts, zoneName, notBefore, notAfter, Object.entries(syntax).sort()]), 16),
    since: firstSeenAt(config, withinMs, now),
    catchUp: { limit: Math.min(maxMissedSchedules, MAX_CATCH_UP), withinMs, keep: "oldest" },
  };
  return ok({ schedule, warnings });
}

/** Where a schedule with no stored cursor begins. One that waited for its settings begins where the wait did. */
export function firstSeenAt(config: JobConfig, withinMs: number, now: Instant): Instant | undefined {
  const stored = statusErrand.decodeOrSkip(config);
  if (!stored) return Math.max(lastKnownAt(config) ?? now, now - withinMs);
  return stored.waiting?.generation === config.metadata.generation ? stored.waiting?.since : undefined;
}

/** Where the schedule of a JobConfig that we see for the first time resumes. */
function lastKnownAt({ metadata, spec, status }: JobConfig): Instant | undefined {
  // Without Furiko's stamp, the time of an edit is unknown, and an edited schedule never runs a past instant.
  const unedited = (metadata.generation ?? 1) === 1 ? metadata.creationTimestamp : undefined;
  return parseTime(status?.lastScheduled ?? spec?.schedule?.lastUpdated ?? unedited);
}

function refusal(field: string, text: string, problem: string): Result<never> {
  return invalid("InvalidSchedule", fieldError(field, `${JSON.stringify(text)}: ${problem}`));
}
