import { DAY, HOUR, MINUTE, SECOND } from "./time.js";

/** Valid in RE2 and in JavaScript. The digits are bounded so that now plus any duration is still a date. */
export const DURATION_PATTERN = "^([0-9]{1,5}([.][0-9]{1,3})?d|[0-9]{1,8}([.][0-9]{1,3})?(ms|s|m|h)){1,5}$";

const duration = new RegExp(DURATION_PATTERN);
const goDuration = /^\+?(0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h))+)$/;

const UNITS: ReadonlyMap<string, number> = new Map(Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 }));
const NANOSECONDS_IN_MS = 1e6;
const NANOSECONDS: ReadonlyMap<string, number> = new Map([
  ...Object.entries({ ns: 1, us: 1e3, µs: 1e3 }),
  ...[...UNITS].map(([unit, ms]) => [unit, ms * NANOSECONDS_IN_MS] as const),
]);

/** The milliseconds in a text such as `500ms`, `90s`, `1h30m` or `7d`. */
export function parseDuration(text: string): number | undefined {
  return duration.test(text) ? Math.round(millisecondsIn(text)) : undefined;
}

/** The milliseconds, with their fraction, in a duration as Go writes it: it has no days, and goes down to `ns`. */
export function parseGoDuration(text: string): number | undefined {
  return goDuration.test(text) ? millisecondsIn(text) : undefined;
}

/** Adds up whole nanoseconds, so that `0.1h` is exactly six minutes. */
function millisecondsIn(text: string): number {
  let total = 0;
  for (const [, amount, unit = ""] of text.matchAll(/([0-9.]+)([a-zµ]+)/g)) {
    total += Math.round(Number(amount) * (NANOSECONDS.get(unit) ?? 0));
  }
  return total / NANOSECONDS_IN_MS;
}

/** Exact to the millisecond, largest unit first: `1h30m`. Anything below 1 ms is `0s`. */
export function formatDuration(ms: number): string {
  let rest = Math.max(0, Math.round(ms));
  let text = "";
  for (const [unit, size] of UNITS) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || "0s";
}
