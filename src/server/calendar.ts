/** A week of the slots of all errands that a caller may see, and the policies that bear on them. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { errandPolicies } from "../api/errand/resources.js";
import { Policies } from "../client/policies.js";
import { skipsOf } from "../client/slots.js";
import { keyOf, type Ref, type RunSummary, refOf } from "../client/types.js";
import { DAY, formatTime, type Instant } from "../model/time.js";
import type { Access } from "./access.js";
import { historyPage } from "./archived.js";
import { hoursOf } from "./calendar-hours.js";
import { type CalendarAnswer, type CalendarSlot, type PolicyAnswer, SLOTS_LISTED } from "./protocol.js";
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

export async function calendarIn(access: Access, query: CalendarQuery): Promise<CalendarAnswer> {
  const { from, to, namespace, hour } = query;
  const { cluster, backend } = access;
  const [policies, definitions] = await Promise.all([Policies.read(cluster), definitionsIn(access, namespace)]);
  const notes =
    policies.areHidden && !backend.shared ? ["Freezes are not marked: you may not list ErrandPolicies"] : [];
  const runs = await runsBySlot(access, query, notes);
  const [slots, frequent, applying]: [CalendarSlot[], Ref[], Set<string>] = [[], [], new Set()];
  const now = Date.now();
  for (const summary of definitions) {
    for (const { name } of await policies.applyingTo(summary)) applying.add(name);
    const calendar = backend.view.calendar(summary);
    if (!calendar) continue;
    const errand = refOf(summary);
    const after = Math.max(from - 1, Date.parse(summary.createTime));
    if (after < to && calendar.count(after, to - 1) > MOST_SLOTS_EACH) {
      frequent.push(errand);
      continue;
    }
    const { whySkipped, doubt } = await skipsOf(cluster, policies, summary);
    if (doubt) notes.push(`${summary.name}: ${doubt}`);
    const suspension = summary.suspended && !summary.suspendedUntil ? "It is suspended" : undefined;
    for (let at = calendar.next(after); at !== undefined && at < to; at = calendar.next(at)) {
      const run = runs.get(slotKey(errand, at));
      const skipped = run ? undefined : (whySkipped(at)?.message ?? (at > now ? suspension : undefined));
      slots.push({ errand, at, skipped, run: run && { name: run.name, phase: run.phase, message: run.message } });
    }
    // Many schedules take long to walk, and other requests must not wait for that.
    await nextTurn();
  }
  const freezes = policies.freezes(from, to).filter(({ policy }) => applying.has(policy));
  const { hours, chosen } = hoursOf(slots, freezes, { from, to, hour });
  return { hours, slots: chosen.slice(0, SLOTS_LISTED), freezes, frequent, notes };
}

/** The runs that are on record for the period. Of several for one slot, the newest stands. */
async function runsBySlot(access: Access, query: CalendarQuery, notes: string[]): Promise<Map<string, RunSummary>> {
  const { view, history } = access.backend;
  const { from, to, namespace } = query;
  const archived = { namespace, since: formatTime(from), until: formatTime(to + DAY), limit: ARCHIVED_RUNS_READ };
  const page = history && (await historyPage(access, archived).catch(() => undefined));
  if (history && (!page || page.next)) notes.push("Some archived runs are not shown");
  const runs = new Map<string, RunSummary>();
  for (const run of [...view.runs(), ...(page?.runs ?? [])].reverse()) {
    const { definition: name, scheduledTime } = run;
    if (name && scheduledTime) runs.set(slotKey({ ...run, name }, Date.parse(scheduledTime)), run);
  }
  return runs;
}

export async function policiesIn(access: Access): Promise<PolicyAnswer[]> {
  const policies = await Policies.read(access.cluster);
  const members = new Map<string, Ref[]>();
  const summaries = policies.summaries(Date.now());
  for (const { name } of summaries) {
    if (await access.caller.may("get", { resource: errandPolicies, name })) members.set(name, []);
  }
  for (const summary of members.size > 0 ? await definitionsIn(access) : []) {
    for (const { name } of await policies.applyingTo(summary)) members.get(name)?.push(refOf(summary));
  }
  return summaries.flatMap((summary) => {
    const errands = members.get(summary.name);
    return errands ? { ...summary, errands } : [];
  });
}

function slotKey(errand: Ref, at: Instant): string {
  return `${keyOf(errand)} ${at}`;
}
