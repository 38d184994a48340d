import type { FreezeStretch } from "../client/policies.js";
import { groupBy } from "../client/types.js";
import { HOUR, type Instant, MINUTE } from "../model/time.js";
import type { CalendarHour, CalendarSlot } from "./protocol.js";

/** Sums the slots of each hour from `from` on, and gives those of one hour in order. */
export function hoursOf(
  slots: readonly CalendarSlot[],
  freezes: readonly FreezeStretch[],
  { from, to, hour, now }: Readonly<Record<"from" | "to" | "now", Instant>> & { readonly hour?: Instant },
): { hours: CalendarHour[]; chosen: CalendarSlot[] } {
  const placeOf = (at: Instant): number => Math.floor((at - from) / HOUR);
  const groups = groupBy(slots, ({ at }) => placeOf(at));
  const hours = Array.from({ length: Math.ceil((to - from) / HOUR) }, (_, place): CalendarHour => {
    const [at, group] = [from + place * HOUR, groups.get(place) ?? []];
    const running = group.filter(({ skipped, phase }) => !skipped && phase !== "Skipped");
    return {
      at,
      slots: group.length,
      skipped: group.length - running.length,
      failed: group.filter(({ phase }) => phase === "Failed").length,
      together: mostInOneMinute(running),
      // What a policy says today tells nothing of the past.
      frozen:
        at + HOUR > now &&
        freezes.some((it) => Date.parse(it.from) < at + HOUR && (!it.until || Date.parse(it.until) > at)),
    };
  });
  const chosen = hour === undefined ? [] : (groups.get(placeOf(hour)) ?? []);
  return { hours, chosen: chosen.toSorted((a, b) => a.at - b.at) };
}

function mostInOneMinute(slots: readonly CalendarSlot[]): number {
  const minutes = groupBy(slots, ({ at }) => Math.floor(at / MINUTE));
  return Math.max(0, ...[...minutes.values()].map(({ length }) => length));
}
