/** A Furiko expression in the syntax that Errands and most other programs read, with every `H` worked out. */

import { parseDays } from "./days.js";
import type { ParsedCron } from "./expression.js";

/**
 * Its slots are the union of these. Programs disagree on lists that mix special items with others, so each special item
 * gets an expression to itself. With `asInterval` the minutes are written as steps, which fire again in a repeated hour.
 */
export function standardCron({ expression, spellDays }: ParsedCron, asInterval = false): string[] {
  const { dates, weekdays, months } = spellDays();
  const [seconds, hours] = [list(expression.seconds.values, 0, 59), list(expression.hours.values, 0, 23)];
  const plain = list(expression.minutes.values, 0, 59);
  const minutes =
    asInterval && !/[*/]/.test(plain)
      ? plain.replace(/^(\d+)(?:-(\d+))?/, (_all, from, to = from) => `${from}-${to}/1`)
      : plain;
  const month = list(months, 1, 12);
  const days = [
    ...groups(dates, 1, 31).map((date) => [date, month, "*"]),
    ...groups(weekdays, 0, 6).map((weekday) => ["*", month, weekday]),
    ...(dates || weekdays ? [] : [["*", month, "*"]]),
  ];
  // Furiko accepts a date that never comes, and an Errand does not.
  const comes = (fields: string[]): boolean =>
    !fields.includes("") &&
    parseDays(
      fields.map((field) => field.toLowerCase()),
      false,
      () => undefined,
    )(0) !== Number.POSITIVE_INFINITY;
  return days
    .filter(comes)
    .map((fields) => [...(seconds === "0" ? [] : [seconds]), minutes, hours, ...fields].join(" "));
}

function groups(items: readonly (number | string)[] = [], min: number, max: number): string[] {
  const numbers = items.filter((item) => typeof item === "number");
  return [
    ...(numbers.length > 0 ? [list(numbers, min, max)] : []),
    ...new Set(items.filter((item) => typeof item === "string")),
  ];
}

/** The shortest cron field that has these values. */
function list(given: readonly number[], min: number, max: number): string {
  const values = [...new Set(given)].sort((a, b) => a - b);
  const [first = min, second = first] = values;
  const [step, last] = [second - first, values.at(-1) ?? first];
  if (values.length === max - min + 1) return "*";
  if (values.length > 2 && step > 1 && values.every((value, position) => value === first + position * step)) {
    return first === min && last + step > max ? `*/${step}` : `${first}-${last}/${step}`;
  }
  const starts = values.filter((value) => !values.includes(value - 1));
  const ends = values.filter((value) => !values.includes(value + 1));
  return starts.map((start, position) => (start === ends[position] ? start : `${start}-${ends[position]}`)).join(",");
}
