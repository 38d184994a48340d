/** Milliseconds since the Unix epoch. */
export type Instant = number;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** RFC 3339 has years of four digits, and the API server refuses a status with any other. */
const FIRST_INSTANT = Date.parse("0001-01-01T00:00:00Z");
const LAST_INSTANT = Date.parse("9999-12-31T23:59:59Z");

/** RFC 3339, with a fraction only where there is one. A time beyond its range is written as the nearest. */
export function formatTime(at: Instant): string {
  return new Date(Math.min(Math.max(at, FIRST_INSTANT), LAST_INSTANT)).toISOString().replace(".000Z", "Z");
}

/** RFC 3339 in whole seconds, as Kubernetes' own times are. */
export function formatSeconds(at: Instant): string {
  return formatTime(Math.floor(at / SECOND) * SECOND);
}

/** Reads a time that the API server or `isRfc3339` has checked. */
export function parseTime(text: string | null | undefined): Instant | undefined {
  const at = text ? Date.parse(text) : Number.NaN;
  return Number.isNaN(at) ? undefined : at;
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;

/** Whether text is a real time with seconds and a zone. `Date.parse` also takes `1/2/27`, and 30 February. */
export function isRfc3339(text: string): boolean {
  const day = RFC_3339.exec(text)?.[1];
  return day !== undefined && parseTime(text) !== undefined && new Date(day).toISOString().startsWith(day);
}

/** The first of some instants, if any is set. */
export function earliest(instants: Iterable<Instant | undefined>): Instant | undefined {
  let first: Instant | undefined;
  for (const at of instants) if (at !== undefined && (first === undefined || at < first)) first = at;
  return first;
}

export function latest(instants: Iterable<Instant | undefined>): Instant | undefined {
  let last: Instant | undefined;
  for (const at of instants) if (at !== undefined && (last === undefined || at > last)) last = at;
  return last;
}

export function formatOptional(at: Instant | undefined): string | undefined {
  return at === undefined ? undefined : formatTime(at);
}

/**
 * A number that orders the starts and ends of runs. It is close to the time in milliseconds,
 * but never repeats or goes back, whatever the clocks do.
 */
export type LogicalTime = number;

/** A set of instants, called slots, on whole seconds. */
export interface Calendar {
  /** The first slot strictly after `after`, if there is one. */
  next(after: Instant): Instant | undefined;
  /** How many slots lie in `(after, until]`. Its cost must not grow with the answer. */
  count(after: Instant, until: Instant): number;
}
