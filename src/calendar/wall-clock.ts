/** A parsed cron expression on a wall clock with no time zone, whatever syntax it was written in. */
import { DAY, HOUR, MINUTE, SECOND } from "../model/time.js";

/** A wall-clock reading, written as the instant at which a UTC clock shows it. */
type WallTime = number;

interface TimeField {
  /** Ascending. */
  readonly values: readonly number[];
  /** Bit `n` is set when `values` holds `n`. */
  readonly mask: bigint;
}

export interface Expression {
  readonly seconds: TimeField;
  readonly minutes: TimeField;
  readonly hours: TimeField;
  /** The start of the first matching day from `midnight` on, or Infinity. */
  readonly firstDay: (midnight: WallTime) => WallTime;
  /** Times that a clock change skips still run. An expression that fires in every hour just carries on instead. */
  readonly makesUpSkipped: boolean;
  /** It is a rhythm rather than a list of times, so it also fires while a clock change repeats an hour. */
  readonly isInterval: boolean;
}

export function timeField(given: readonly number[]): TimeField {
  const values = [...new Set(given)].sort((a, b) => a - b);
  return { values, mask: values.reduce((mask, value) => mask | (1n << BigInt(value)), 0n) };
}

/** Keeps the last answer of a search for days, which for a day that never comes goes through every year. */
export function keepingLast(search: Expression["firstDay"]): Expression["firstDay"] {
  let last = { from: 0, found: -1 };
  return (midnight) => {
    if (midnight < last.from || midnight > last.found) last = { from: midnight, found: search(midnight) };
    return last.found;
  };
}

export function floorTo(unit: number, time: number): number {
  return Math.floor(time / unit) * unit;
}

/** The first match from `from` on, or Infinity. */
export function firstMatch(expression: Expression, from: WallTime): WallTime {
  const today = floorTo(DAY, from);
  const day = expression.firstDay(today);
  const time = firstTimeOfDay(expression, day === today ? from - today : 0);
  return time === undefined ? firstMatch(expression, today + DAY) : day + time;
}

function firstTimeOfDay({ hours, minutes, seconds }: Expression, from: number): number | undefined {
  for (const hour of hours.values) {
    if ((hour + 1) * HOUR <= from) continue;
    for (const minute of minutes.values) {
      const start = hour * HOUR + minute * MINUTE;
      if (start + MINUTE <= from) continue;
      const second = seconds.values.find((value) => start + value * SECOND >= from);
      if (second !== undefined) return start + second * SECOND;
    }
  }
  return undefined;
}

/** The matching seconds of the minute that starts at `start`, as a mask, given that the day matches. */
export function secondsInMinute({ hours, minutes, seconds }: Expression, start: WallTime): bigint {
  const time = start - floorTo(DAY, start);
  const matches = hours.values.includes(Math.floor(time / HOUR)) && minutes.values.includes((time % HOUR) / MINUTE);
  return matches ? seconds.mask : 0n;
}
