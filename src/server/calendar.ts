/** A week of the slots of all errands that a caller may see. The past comes from records, and the rest from schedules. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { Policies } from "../client/policies.js";
import { skipsOf } from "../client/slots.js";
import { type DefinitionSummary, keyOf, type Ref, type RunSummary, refOf } from "../client/types.js";
import type { Calendar } from "../model/time.js";
import { DAY, formatTime, type Instant } from "../model/time.js";
import { type Access, ownerOf } from "./access.js";
import { historyPage } from "./archived.js";
import { hoursOf } from "./calendar-hours.js";
import { type CalendarAnswer, type CalendarSlot, ERRANDS_LISTED, SLOTS_LISTED } from "./protocol.js";
import { definitionsIn } from "./reads.js";

export interface CalendarQuery {
  readonly from: Instant;
  readonly to: Instant;
  readonly namespace?: string;
  /** The start of the hour whose slots are listed. */
  readonly hour?: Instant;
}

/** Every half hour, for a week. Busier schedules would fill every cell alike. */
const MOST_SLOTS_EACH = 340;
const ARCHIVED_RUNS_READ = 10_000;
/** Many schedules take long to walk, and other requests must not wait for all of them. */
const ERRANDS_A_TURN = 100;

export async function calendarIn(access: Access, query: CalendarQuery): Promise<CalendarAnswer> {
  const { from, to, namespace, hour } = query;
  const { cluster, view } = access;
  const [policies, definitions] = await Promise.all([Policies.read(cluster), definitionsIn(access, namespace)]);
  const notes =
    policies.areHidden && !access.backend.shared ? ["Freezes are not marked: you may not list ErrandPolicies"] : [];
  const now = Date.now();
  const past = await slotsWithRuns(access, query, notes);
  const [coming, frequent, applying]: [CalendarSlot[], Ref[], Set<string>] = [[], [], new Set()];
  for (const [position, summary] of definitions.entries()) {
    if (position % ERRANDS_A_TURN === 0) await nextTurn();
    for (const { name } of await policies.applyingTo(summary)) applying.add(name);
    const schedule = view.scheduleOf(summary);
    if (!schedule) continue;
    const { calendar, since = now, hasSucceeded } = schedule;
    const errand = refOf(summary);
    if (calendar.count(from - 1, to - 1) > MOST_SLOTS_EACH) {
      frequent.push(errand);
      continue;
    }
    const whySkipped = await skipsAhead(access, policies, summary, notes);
    for (const at of slotsOf(calendar, Math.max(from, Math.min(since, now)), to)) {
      if (at > now) coming.push({ errand, at, skipped: whySkipped(at) });
      else if (!past.has(slotKey(errand, at)))
        past.set(slotKey(errand, at), { errand, at, phase: hasSucceeded(at) ? "Succeeded" : undefined });
    }
  }
  const leftOut = new Set(frequent.map(keyOf));
  const slots = [...[...past.values()].filter(({ errand }) => !leftOut.has(keyOf(errand))), ...coming];
  const freezes = policies.freezes(Math.max(from, now), to).filter(({ policy }) => applying.has(policy));
  const { hours, chosen } = hoursOf(slots, freezes, { from, to, hour, now });
  const listed = { slots: chosen.slice(0, SLOTS_LISTED), frequent: frequent.slice(0, ERRANDS_LISTED) };
  return { hours, hour, ...listed, frequentCount: frequent.length, freezes, notes };
}

function* slotsOf(calendar: Calendar, from: Instant, to: Instant): Generator<Instant> {
  for (let at = calendar.next(from - 1); at !== undefined && at < to; at = calendar.next(at)) yield at;
}

async function skipsAhead(
  { cluster }: Access,
  policies: Policies,
  summary: DefinitionSummary,
  notes: string[],
): Promise<(slot: Instant) => string | undefined> {
  const { whySkipped, doubt } = await skipsOf(cluster, policies, summary);
  if (doubt) notes.push(`${summary.name}: ${doubt}`);
  const suspension = summary.suspended && !summary.suspendedUntil ? "It is suspended" : undefined;
  return (slot) => whySkipped(slot)?.message ?? suspension;
}

/** The period's slots that have a run in the cluster or the archive. Of several for one slot, the newest stands. */
async function slotsWithRuns(
  access: Access,
  query: CalendarQuery,
  notes: string[],
): Promise<Map<string, CalendarSlot>> {
  const { history } = access.backend;
  const { from, to, namespace } = query;
  const archived = { namespace, since: formatTime(from), until: formatTime(to + DAY), limit: ARCHIVED_RUNS_READ };
  const page = history && (await historyPage(access, archived).catch(() => undefined));
  if (history && (!page || page.next)) notes.push("Some archived runs are not shown");
  const stored = access.view.runs().filter((run) => !namespace || run.namespace === namespace);
  const runs = [...(page?.runs ?? []), ...(await access.visible(stored, ownerOf))].filter(standsForSlot);
  const slots = new Map<string, CalendarSlot>();
  for (const run of runs.sort((a, b) => Date.parse(a.createTime) - Date.parse(b.createTime))) {
    const { name, uid, phase, message, scheduledTime = "" } = run;
    const [errand, at] = [ownerOf(run), Date.parse(scheduledTime)];
    if (from <= at && at < to) slots.set(slotKey(errand, at), { errand, at, phase, run: { name, uid, message } });
  }
  return slots;
}

/** A plain rerun is told of the slot too, but may have been a dry run. */
function standsForSlot({ definition, scheduledTime, cause, backfill, resumes }: RunSummary): boolean {
  return Boolean(definition && scheduledTime && (cause.type === "Schedule" || backfill || resumes));
}

function slotKey(errand: Ref, at: Instant): string {
  return `${keyOf(errand)} ${at}`;
}
