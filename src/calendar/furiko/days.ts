/** The four fields that choose days. */
import { DAY } from "../../model/time.js";
import { keepingLast } from "../wall-clock.js";
import { CronError, type Field, itemValues, numberIn, positionOf, type Seed, valueIn, WILDCARD } from "./field.js";

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const SUNDAY = 0;
const SATURDAY = 6;
const WEEK = 7;

const dayOfMonth: Field = { name: "day-of-month", min: 1, max: 31, hashMax: 28 };
const year: Field = { name: "year", min: 1970, max: 2099 };
const month: Field = {
  name: "month",
  min: 1,
  max: 12,
  value: (token) => numberIn(token, 1, 12) ?? positionOf(["", ...MONTHS], token),
};

const quartzWeekday: Field = {
  name: "day-of-week",
  min: SUNDAY,
  max: SATURDAY,
  value: (token) => (numberIn(token, 1, WEEK) ? Number(token) - 1 : positionOf(WEEKDAYS, token)),
};

const standardWeekday: Field = {
  ...quartzWeekday,
  value: (token) => (numberIn(token, 0, WEEK) === undefined ? positionOf(WEEKDAYS, token) : Number(token) % WEEK),
  // A range may end on the Sunday after Saturday.
  range(from, to) {
    const [low, high] = [valueIn(standardWeekday, from), valueIn(standardWeekday, to)];
    const isWholeWeek = Number(to) === WEEK && Number(from) !== WEEK;
    return [low, high === SUNDAY && (low > SUNDAY || isWholeWeek) ? WEEK : high];
  },
};

interface Day {
  readonly date: number;
  readonly weekday: number;
  readonly daysInMonth: number;
}

type Test = (day: Day) => boolean;

/** The weekday nearest to `target` that lies in the same month. */
function nearestWeekday(target: number, { date, weekday, daysInMonth }: Day): number | undefined {
  if (target > daysInMonth) return undefined;
  const falls = (weekday + target - date + 5 * WEEK) % WEEK;
  if (falls === SATURDAY) return target === 1 ? target + 2 : target - 1;
  if (falls === SUNDAY) return target === daysInMonth ? target - 2 : target + 1;
  return target;
}

function dateTest(item: string, seed: Seed): Test {
  if (item === "l") return (day) => day.date === day.daysInMonth;
  if (item === "lw") return (day) => day.date === nearestWeekday(day.daysInMonth, day);
  if (/^\d+w$/.test(item)) {
    const target = valueIn(dayOfMonth, item.slice(0, -1));
    return (day) => day.date === nearestWeekday(target, day);
  }
  const dates = itemValues(item, dayOfMonth, seed);
  return (day) => dates.includes(day.date);
}

function weekdayTest(item: string, field: Field, seed: Seed): Test {
  const [, name, nth] = /^(\w+)(?:l|#([1-5]))$/.exec(item) ?? [];
  if (!name) {
    const weekdays = itemValues(item, field, seed).map((value) => value % WEEK);
    return (day) => weekdays.includes(day.weekday);
  }
  if (field === quartzWeekday) throw new CronError("L and # cannot be used in the day-of-week field in Quartz format");
  const weekday = valueIn(field, name);
  return (day) =>
    day.weekday === weekday && (nth ? Math.ceil(day.date / WEEK) === Number(nth) : day.date + WEEK > day.daysInMonth);
}

/** Undefined for a field that does not restrict the days. */
function anyOf(text: string, testOf: (item: string) => Test): Test | undefined {
  const items = text.split(",");
  const tests = items.map(testOf);
  return items.some((item) => WILDCARD.test(item)) ? undefined : (day) => tests.some((test) => test(day));
}

/** Gives the start of the first matching day from `midnight` on, or Infinity. */
export function parseDays(
  [dates = "", months = "", weekdays = "", years = "*"]: readonly string[],
  isQuartz: boolean,
  seed: Seed,
): (midnight: number) => number {
  const setOf = (text: string, field: Field): Set<number> =>
    new Set(text.split(",").flatMap((item) => itemValues(item, field, seed)));
  const inMonths = setOf(months, month);
  const inYears = WILDCARD.test(years) ? undefined : setOf(years, year);
  const tests = [
    anyOf(dates, (item) => dateTest(item, seed)),
    anyOf(weekdays, (item) => weekdayTest(item, isQuartz ? quartzWeekday : standardWeekday, seed)),
  ].filter((test) => test !== undefined);

  function search(midnight: number): number {
    const at = new Date(midnight);
    while (at.getUTCFullYear() <= year.max) {
      const nextMonth = Date.UTC(at.getUTCFullYear(), at.getUTCMonth() + 1);
      if (inMonths.has(at.getUTCMonth() + 1) && (inYears?.has(at.getUTCFullYear()) ?? true)) {
        const daysInMonth = new Date(nextMonth - DAY).getUTCDate();
        for (; at.getTime() < nextMonth; at.setTime(at.getTime() + DAY)) {
          const day = { date: at.getUTCDate(), weekday: at.getUTCDay(), daysInMonth };
          if (tests.length === 0 || tests.some((test) => test(day))) return at.getTime();
        }
      }
      at.setTime(nextMonth);
    }
    return Number.POSITIVE_INFINITY;
  }

  return keepingLast(search);
}

/** The items of a standard day-of-week field that Furiko misreads, and that therefore fire on other days here. */
export function misreadWeekdays(text: string, seed: Seed): string[] {
  return text.split(",").filter((item) => {
    if (/(^|[-(])0[1-6]/.test(item)) return true;
    const [, from, to] = /^(\w+)-(\w+)/.exec(item) ?? [];
    if (!from || !to || valueIn(standardWeekday, to) !== SUNDAY) return false;
    // Furiko ends such a range on Saturday.
    const days = (range: string): string =>
      [...new Set(itemValues(range, standardWeekday, seed).map((value) => value % WEEK))].sort().join();
    return days(item) !== days(item.replace(`-${to}`, `-${SATURDAY}`));
  });
}

/** Numbers, with Sunday as 0, and special items such as `LW` and `5#2`. A field that restricts nothing is absent. */
export interface SpeltDays {
  readonly dates?: readonly (number | string)[];
  readonly weekdays?: readonly (number | string)[];
  readonly months: readonly number[];
  readonly years?: readonly number[];
}

/** For fields that `parseDays` has accepted. */
export function spellDays(
  [dates = "", months = "", weekdays = "", years = "*"]: readonly string[],
  isQuartz: boolean,
  seed: Seed,
): SpeltDays {
  const each = <T>(text: string, values: (item: string) => T[]): T[] | undefined =>
    text.split(",").some((item) => WILDCARD.test(item)) ? undefined : text.split(",").flatMap(values);
  const weekday = isQuartz ? quartzWeekday : standardWeekday;
  return {
    dates: each<number | string>(dates, (item) =>
      /^(lw?|\d+w)$/.test(item) ? [item.toUpperCase()] : itemValues(item, dayOfMonth, seed),
    ),
    weekdays: each<number | string>(weekdays, (item) => {
      const [, name, suffix = ""] = /^(\w+)(l|#[1-5])$/.exec(item) ?? [];
      return name
        ? [valueIn(weekday, name) + suffix.toUpperCase()]
        : itemValues(item, weekday, seed).map((value) => value % WEEK);
    }),
    months: months.split(",").flatMap((item) => itemValues(item, month, seed)),
    years: each(years, (item) => itemValues(item, year, seed)),
  };
}
