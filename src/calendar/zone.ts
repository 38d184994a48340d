/** A time zone as a run of stretches. Intl is slow, so it is asked once for each zone and year, never for each slot. */

import { memoize } from "../model/memoize.js";
import { DAY, HOUR, type Instant, MINUTE } from "../model/time.js";

/** A span of time in which the wall clock is `offset` ahead of UTC. */
export interface Stretch {
  /** Exclusive. */
  readonly end: Instant;
  readonly offset: number;
  /** The offset before a clock change, for as long after it as the clock moved. Otherwise equal to `offset`. */
  readonly formerOffset: number;
}

/** The stretch that holds an instant. */
export type Zone = (at: Instant) => Stretch;

/** No zone changes its clocks twice within this time. */
const PROBE = 4 * DAY;
const BLOCK = 91 * PROBE;

/** A zone whose clocks never change. */
export function fixedZone(offset: number): Zone {
  const forever: Stretch = { end: Number.POSITIVE_INFINITY, offset, formerOffset: offset };
  return () => forever;
}

const zoneByLowerCase = memoize(1024, (name: string): Zone | undefined => {
  // The default zone does without Intl, whose data costs megabytes once touched.
  if (name === "utc") return fixedZone(0);
  const offsetAt = offsetReader(name);
  if (!offsetAt) return undefined;
  const stretchesOf = memoize(128, (block: number) => stretchesFrom(block * BLOCK, offsetAt));
  return (at) => stretchesOf(Math.floor(at / BLOCK)).reduce((held, later) => (at < held.end ? held : later));
});

export function zoneNamed(name: string): Zone | undefined {
  // Only some versions of Node take an offset such as +02:00 for a zone.
  return /^[a-z]/i.test(name) ? zoneByLowerCase(name.toLowerCase()) : undefined;
}

function offsetReader(timeZone: string): ((at: Instant) => number) | undefined {
  try {
    const { format } = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
    return (at) => {
      const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format(at)) ?? [];
      return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
    };
  } catch {
    return undefined;
  }
}

function stretchesFrom(start: Instant, offsetAt: (at: Instant) => number): Stretch[] {
  const stretches: Stretch[] = [];
  // A change just before the block reaches into it.
  let offset = offsetAt(start - PROBE);
  for (let probe = start; probe <= start + BLOCK; probe += PROBE) {
    const later = offsetAt(probe);
    if (later === offset) continue;
    const change = changeBetween(probe - PROBE, probe, (at) => offsetAt(at) === later);
    stretches.push(
      { end: change, offset, formerOffset: offset },
      { end: change + Math.abs(later - offset), offset: later, formerOffset: offset },
    );
    offset = later;
  }
  return [...stretches, { end: start + BLOCK, offset, formerOffset: offset }];
}

function changeBetween(before: Instant, after: Instant, hasChanged: (at: Instant) => boolean): Instant {
  if (after - before <= MINUTE) return after;
  const middle = before + Math.floor((after - before) / MINUTE / 2) * MINUTE;
  return hasChanged(middle) ? changeBetween(before, middle, hasChanged) : changeBetween(middle, after, hasChanged);
}
