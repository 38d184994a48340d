import { UserError } from "../client/errors.js";
import { findDefinition } from "../client/find.js";
import type { DefinitionSummary, Ref } from "../client/types.js";
import type { View } from "../client/view.js";
import { ahead } from "../client/words.js";
import type { LookFlags } from "./commands/flags.js";
import { printData } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { nothingIn } from "./list.js";
import { inCluster, nameIn, present, viewAround, viewOf } from "./lookup.js";
import { nameColumns } from "./render/lists.js";
import { type Column, table } from "./render/table.js";
import { printLines, say, styled } from "./terminal.js";

interface Slot extends Ref {
  readonly kind: string;
  readonly time: string;
  readonly timeZone: string;
  readonly words: string;
  readonly suspended: boolean;
}

export function next(name: string | undefined, flags: LookFlags & { readonly count: number }): Promise<ExitCode> {
  return inCluster(flags, async (place) => {
    const { output, count, allNamespaces = false } = flags;
    if (name !== undefined) {
      const { view, ref } = await viewAround(place, await findDefinition(place, nameIn(place, name)));
      const summary = present(view.summary(ref), ref);
      const items = slotsOf(view, [summary], count);
      await (output ? printData({ items }, output) : printSchedule(summary, items));
      return EXIT.success;
    }
    const view = await viewOf(place, flags);
    // Only those that are due soonest can have a slot among the first.
    const soonest = view
      .definitions()
      .filter(({ nextScheduleTime }) => nextScheduleTime)
      .sort((a, b) => (a.nextScheduleTime ?? "").localeCompare(b.nextScheduleTime ?? ""));
    const items = slotsOf(view, soonest.slice(0, count), count);
    const words: Column<Slot> = { title: "SCHEDULE", cell: ({ words, timeZone }) => `${words} (${timeZone})` };
    if (output) await printData({ items }, output);
    else if (items.length === 0) say(nothingIn("coming slots", place, flags));
    else await printLines(table([...timeColumns("UTC"), ...nameColumns(items, allNamespaces), words], items));
    return EXIT.success;
  });
}

function slotsOf(view: View, summaries: readonly DefinitionSummary[], count: number): Slot[] {
  const slots = summaries.flatMap(({ dialect, kind, namespace, name, suspended, triggers: { schedule } }) => {
    if (!schedule) return [];
    const { timeZone, words } = schedule;
    const times = view.slots({ dialect, namespace, name }, count);
    return times.map((time) => ({ dialect, kind, namespace, name, time, timeZone, words, suspended }));
  });
  return slots.sort((a, b) => a.time.localeCompare(b.time)).slice(0, count);
}

async function printSchedule(summary: DefinitionSummary, slots: readonly Slot[]): Promise<void> {
  const { name, suspended, state, message, triggers } = summary;
  if (!triggers.schedule) throw new UserError(`${name} has no schedule. "errand why ${name}" says what starts it`);
  const { words, cron, timeZone } = triggers.schedule;
  const none = state === "Stalled" && message ? message : "It has no further slot.";
  await printLines([
    [styled("bold", words), styled("dim", `  ${cron.join(" | ")}  ${timeZone}`)],
    ...(suspended ? [styled("blue", "It is suspended: these slots run only if it is resumed before them.")] : []),
    "",
    ...(slots.length > 0 ? table(timeColumns(timeZone), slots) : [none]),
  ]);
}

/** On the schedule's clock, the reader's and in UTC, as far as they differ. */
function timeColumns(timeZone: string): Column<Slot>[] {
  const now = Date.now();
  const zones = [timeZone, Intl.DateTimeFormat().resolvedOptions().timeZone, "UTC"];
  const clocks = new Map(zones.flatMap(clockOf).map((clock) => [clock.resolvedOptions().timeZone, clock]));
  const columns = [...clocks].map(([zone, clock]) => ({
    title: zone.toUpperCase(),
    cell: ({ time }: Slot) => clock.format(new Date(time)).replaceAll(",", ""),
  }));
  return [{ title: "WHEN", cell: ({ time }) => ahead(time, now) }, ...columns];
}

/** A dialect may know zones that Intl does not. */
function clockOf(timeZone: string): Intl.DateTimeFormat[] {
  const [date, time] = [{ day: "2-digit", month: "short", year: "numeric" } as const, "2-digit" as const];
  try {
    return [
      new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short", ...date, hour: time, minute: time, second: time }),
    ];
  } catch {
    return [];
  }
}
