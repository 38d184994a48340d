import type { Calendar } from "../../model/calendar.js";
import { type Instant, SECOND } from "../../model/time.js";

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
