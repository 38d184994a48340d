import type { Cluster } from "../../client/cluster.js";
import { present, UserError } from "../../client/errors.js";
import { findDefinition, nameIn } from "../../client/find.js";
import { Policies } from "../../client/policies.js";
import { skipsOf } from "../../client/slots.js";
import type { DefinitionSummary, Ref } from "../../client/types.js";
import { type View, viewAround } from "../../client/view.js";
import { ahead } from "../../client/words.js";
import type { Reason } from "../../model/result.js";
import { inCluster, nothingIn, viewOf } from "../connect/cluster.js";
import { EXIT, type ExitCode, type LookFlags } from "../program/command.js";
import { nameColumns } from "../render/lists.js";
import { type Column, table } from "../render/table.js";
import { printData } from "../terminal/data.js";
import { printLines, say, styled } from "../terminal/print.js";

interface Slot extends Ref {
  readonly kind: string;
  readonly time: string;
  readonly timeZone: string;
  readonly words: string;
  readonly suspended: boolean;
  /** Why it will get no run. */
  readonly skipped?: Reason;
}

export function next(name: string | undefined, flags: LookFlags & { readonly count: number }): Promise<ExitCode> {
  return inCluster(flags, async (cluster) => {
    const { output, count, allNamespaces = false } = flags;
    if (name !== undefined) {
      const found = await findDefinition(cluster, nameIn(cluster, name));
      const { view, ref } = await viewAround({ ...cluster, fromWatchCache: true }, found, false);
      const summary = present(view.summary(ref), ref);
      const items = await slotsOf(cluster, view, [summary], count);
      await (output ? printData({ items }, output) : printSchedule(summary, items));
      return EXIT.success;
    }
    const view = await viewOf(cluster, flags);
    // Only those that are due soonest can have a slot among the first.
    const soonest = view
      .definitions()
      .filter(({ nextScheduleTime, suspended }) => nextScheduleTime && !suspended)
      .sort((a, b) => (a.nextScheduleTime ?? "").localeCompare(b.nextScheduleTime ?? ""));
    const items = await slotsOf(cluster, view, soonest.slice(0, count), count);
    const words: Column<Slot> = { title: "SCHEDULE", cell: ({ words, timeZone }) => `${words} (${timeZone})` };
    if (output) await printData({ items }, output);
    else if (items.length === 0) say(nothingIn("coming slots", cluster, flags));
    else await printLines(table([...timeColumns("UTC"), ...nameColumns(items, allNamespaces), words, SKIPPED], items));
    return EXIT.success;
  });
}

const SKIPPED: Column<Slot> = {
  title: "SKIPPED",
  optional: true,
  cell: ({ skipped }) => skipped && styled("yellow", skipped.message),
};

async function slotsOf(
  cluster: Cluster,
  view: View,
  summaries: readonly DefinitionSummary[],
  count: number,
): Promise<Slot[]> {
  const policies = await Policies.read(cluster);
  if (policies.areHidden) say(styled("dim", "Freezes are not marked, since you may not list ErrandPolicies"));
  const slots: Slot[] = [];
  const idle = new Set<string>();
  for (const summary of summaries) {
    const { dialect, kind, namespace, name, suspended, triggers } = summary;
    if (!triggers.schedule) continue;
    const { timeZone, words } = triggers.schedule;
    const { whySkipped, doubt, unseen } = await skipsOf(cluster, policies, summary);
    for (const policy of unseen) idle.add(policy);
    if (doubt) say(styled("yellow", `${name}: ${doubt}`));
    const errand = { dialect, kind, namespace, name };
    for (const time of view.slots(summary, count))
      slots.push({ ...errand, time, timeZone, words, suspended, skipped: whySkipped(Date.parse(time)) });
  }
  const cure = "If that lasts, set policies.enabled in the chart";
  for (const policy of idle)
    say(styled("yellow", `No operator has seen ErrandPolicy ${policy}, so it freezes nothing. ${cure}`));
  return slots.sort((a, b) => a.time.localeCompare(b.time)).slice(0, count);
}

async function printSchedule(summary: DefinitionSummary, slots: readonly Slot[]): Promise<void> {
  const { name, suspended, suspendedUntil, state, message, triggers } = summary;
  if (!triggers.schedule) throw new UserError(`${name} has no schedule. "errand why ${name}" says what starts it`);
  const { words, cron, timeZone } = triggers.schedule;
  const none = state === "Stalled" && message ? message : "It has no further slot.";
  await printLines([
    [styled("bold", words), styled("dim", `  ${cron.join(" | ")}  ${timeZone}`)],
    ...(suspended && !suspendedUntil
      ? [styled("blue", "It is suspended: these slots run only if it is resumed before them.")]
      : []),
    "",
    ...(slots.length > 0 ? table([...timeColumns(timeZone), SKIPPED], slots) : [none]),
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
