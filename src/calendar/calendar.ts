/** A schedule as a set of instants. Whether an instant is a slot never depends on where a search began. */
import type { Calendar } from "../model/time.js";
import { DAY, type Instant, MINUTE, SECOND } from "../model/time.js";
import { type Expression, firstMatch, floorTo, secondsInMinute } from "./wall-clock.js";
import type { Stretch, Zone } from "./zone.js";

const END_OF_TIME = Date.UTC(9999, 11, 30);

/** The instants at which any of the expressions matches. Both bounds are inclusive. */
export function cronCalendar(
  expressions: readonly Expression[],
  zone: Zone,
  notBefore: Instant = 0,
  notAfter: Instant = END_OF_TIME,
): Calendar {
  return new CronCalendar(expressions, zone, secondAfter(notBefore - 1), secondAfter(Math.min(notAfter, END_OF_TIME)));
}

function secondAfter(at: Instant): Instant {
  return floorTo(SECOND, at) + SECOND;
}

/** An expression held against a clock that is `offset` ahead of UTC. */
interface Reading {
  readonly expression: Expression;
  readonly offset: number;
}

class CronCalendar implements Calendar {
  /** Slots lie in `[start, end)`. */
  constructor(
    private readonly expressions: readonly Expression[],
    private readonly zone: Zone,
    private readonly start: Instant,
    private readonly end: Instant,
  ) {}

  next(after: Instant): Instant | undefined {
    let from = Math.max(secondAfter(after), this.start);
    while (from < this.end && this.expressions.length > 0) {
      const stretch = this.zone(from);
      let slot = Number.POSITIVE_INFINITY;
      for (const { expression, offset } of this.readings(stretch)) {
        slot = Math.min(slot, firstMatch(expression, from + offset) - offset);
      }
      if (slot < Math.min(stretch.end, this.end)) return slot;
      // No clock is a day off UTC. Leaping there spares looking up the zone for years in which nothing matches.
      const days = this.expressions.map(({ firstDay }) => firstDay(floorTo(DAY, from - DAY)));
      from = Math.max(stretch.end, Math.min(...days) - DAY);
    }
    return undefined;
  }

  count(after: Instant, until: Instant): number {
    const end = Math.min(secondAfter(until), this.end);
    // Whole days on which the same expressions match hold the same number of slots.
    const wholeDays = new Map<string, number>();
    let total = 0;
    let from = Math.max(secondAfter(after), this.start);
    while (from < end) {
      const stretch = this.zone(from);
      const midnights = [stretch.offset, stretch.formerOffset].map((offset) => dayStart(from, offset) + DAY);
      const to = Math.min(end, stretch.end, ...midnights);
      const readings = this.readings(stretch);
      const matching = readings.filter((reading) => matchesDay(reading, from));
      if (to - from === DAY) {
        const kind = matching.map((reading) => readings.indexOf(reading)).join();
        const slots = wholeDays.get(kind) ?? countWithinDay(matching, from, to);
        wholeDays.set(kind, slots);
        total += slots;
      } else total += countWithinDay(matching, from, to);
      from = to;
    }
    return total;
  }

  /** The rules for clock changes. A skipped time is read on the old clock, so 02:30 comes an hour after 01:30. */
  private readings({ offset, formerOffset }: Stretch): Reading[] {
    const readings: Reading[] = [];
    for (const expression of this.expressions) {
      if (offset >= formerOffset || expression.isInterval) readings.push({ expression, offset });
      if (offset > formerOffset && expression.makesUpSkipped) readings.push({ expression, offset: formerOffset });
    }
    return readings;
  }
}

function dayStart(at: Instant, offset: number): Instant {
  return floorTo(DAY, at + offset) - offset;
}

function matchesDay({ expression, offset }: Reading, at: Instant): boolean {
  const midnight = floorTo(DAY, at + offset);
  return expression.firstDay(midnight) === midnight;
}

/** The slots in `[from, to)`, which lies within one matching day of every reading. */
function countWithinDay(readings: readonly Reading[], from: Instant, to: Instant): number {
  let total = 0;
  for (let minute = floorTo(MINUTE, from); minute < to; minute += MINUTE) {
    let seconds = 0n;
    for (const { expression, offset } of readings) seconds |= secondsInMinute(expression, minute + offset);
    if (seconds === 0n) continue;
    if (to < minute + MINUTE) seconds = BigInt.asUintN((to - minute) / SECOND, seconds);
    if (from > minute) seconds >>= BigInt((from - minute) / SECOND);
    total += seconds.toString(2).replaceAll("0", "").length;
  }
  return total;
}

/** Slots that are `everyMs` apart, from `first` to `notAfter`. Clock changes do not move them. */
export function intervalCalendar(everyMs: number, first: Instant, notAfter = Number.POSITIVE_INFINITY): Calendar {
  const start = Math.ceil(first / SECOND) * SECOND;
  const slotsUpTo = (at: Instant): number => Math.max(Math.floor((Math.min(at, notAfter) - start) / everyMs) + 1, 0);
  return {
    next(after) {
      const slot = start + slotsUpTo(after) * everyMs;
      return slot <= notAfter ? slot : undefined;
    },
    count: (after, until) => Math.max(slotsUpTo(until) - slotsUpTo(after), 0),
  };
}
