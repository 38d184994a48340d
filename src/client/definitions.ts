/** Definitions as plain JSON. */

import type { ClientAdapter, Description } from "../dialects/contract/client-adapter.js";
import type { OwnedRun } from "../dialects/contract/definitions.js";
import type { DefinitionFacts } from "../engine/triggers/due.js";
import { alarmResultOf, resultOf, rolledBackRun } from "../engine/triggers/result.js";
import { hasSucceeded, slotRecordOf } from "../engine/triggers/slot-record.js";
import type { KubeObject } from "../kube/objects.js";
import { isActive, isQueued } from "../model/run.js";
import type { Calendar } from "../model/time.js";
import { earliest, formatOptional, type Instant } from "../model/time.js";
import { briefOf, summarizeRun } from "./runs.js";
import type { DefinitionDetail, DefinitionSummary, RunBrief, Triggers } from "./types.js";

const RECENT_RUNS = 10;

/** All that is known of one definition. */
export interface Facts extends Pick<DefinitionFacts, "definition" | "memory"> {
  readonly adapter: ClientAdapter;
  readonly object: KubeObject;
  readonly description: Description;
  /** Newest first. */
  readonly runs: readonly OwnedRun[];
  readonly now: Instant;
}

export function summarize(facts: Facts): DefinitionSummary {
  const { adapter, object, description, definition, memory, runs } = facts;
  const { namespace, name, creationTimestamp } = object.metadata;
  return {
    dialect: adapter.dialect.name,
    kind: object.kind,
    namespace,
    name,
    createTime: creationTimestamp,
    ...stateOf(facts),
    warning: description.warning,
    labels: object.metadata.labels,
    suspended: definition.suspended === true,
    suspendedUntil: formatOptional(definition.suspended ? definition.resumesAt : undefined),
    overdue: description.overdue === true,
    failing: [resultOf(facts), alarmResultOf(facts)].includes("Failed"),
    triggers: triggersOf(facts),
    active: runs.filter(isActive).length,
    queued: runs.filter(isQueued).length,
    missed: memory.missed ?? 0,
    lastRun: lastRunOf(facts),
    lastSuccessTime: formatOptional(memory.lastSuccessAt),
    nextScheduleTime: formatOptional(nextSlotOf(facts)),
    recent: runs.slice(0, RECENT_RUNS).map(briefOf),
  };
}

export function detailOf(facts: Facts): DefinitionDetail {
  const { adapter, description, runs } = facts;
  const { parameters, inputs, outputs, results } = description;
  const summaries = runs.map((run) => summarizeRun(adapter, run));
  return { ...summarize(facts), can: adapter.can, parameters, inputs, outputs, results, runs: summaries };
}

function nextSlotOf({ definition: { suspended, resumesAt }, description, now }: Facts): Instant | undefined {
  if (suspended && resumesAt === undefined) return undefined;
  return description.schedule?.calendar?.next(Math.max(now, (resumesAt ?? 0) - 1));
}

/** The coming slots of its schedule, suspended or not. */
export function slotsOf({ description, now }: Facts, count: number): Instant[] {
  const slots: Instant[] = [];
  while (slots.length < count) {
    const slot = description.schedule?.calendar?.next(slots.at(-1) ?? now);
    if (slot === undefined) break;
    slots.push(slot);
  }
  return slots;
}

/** A schedule, and what is on record of its past. */
export interface KnownSchedule {
  readonly calendar: Calendar;
  /** The schedule is known not to have changed since then. */
  readonly since?: Instant;
  hasSucceeded(slot: Instant): boolean;
}

export function knownScheduleOf({ description, definition, memory }: Facts): KnownSchedule | undefined {
  const calendar = description.schedule?.calendar;
  const record = slotRecordOf(memory, definition);
  const bounds = [definition.unedited ? definition.createdAt : undefined, record?.since, record?.ranges[0]?.[0]];
  return calendar && { calendar, since: earliest(bounds), hasSucceeded: (slot) => hasSucceeded(record, slot) };
}

/** What keeps it from running as it should, other than a run that failed. */
export function whyStalled({ description: { readiness } }: Facts): string | undefined {
  return readiness?.state === "stalled" && readiness.about !== "run" ? readiness.why.message : undefined;
}

/** What is awaited, by its status: a trigger that has no run yet, a run that would make it ready, or the operator. */
export function whyWaiting({ description: { readiness } }: Facts): string | undefined {
  return readiness?.state === "reconciling" || readiness?.about === "trigger" ? readiness.why.message : undefined;
}

/** Says why its last run, which did not succeed, is not its result. */
export function rollbackOf(facts: Facts): string | undefined {
  const { lastRun } = facts.memory;
  if (!lastRun || lastRun.logicalTime !== rolledBackRun(facts)) return undefined;
  return `Rolled back to a key that has succeeded, so run ${lastRun.name} is no longer its result`;
}

function lastRunOf({ memory: { lastRun }, runs }: Facts): RunBrief | undefined {
  const kept = runs.find(({ name }) => name === lastRun?.name);
  if (!lastRun || (kept && !isQueued(kept))) return kept && briefOf(kept);
  const { name, phase, reason, cause, startedAt, finishedAt } = lastRun;
  return { name, phase, reason, cause, startTime: formatOptional(startedAt), finishTime: formatOptional(finishedAt) };
}

export function stateOf(facts: Facts): Pick<DefinitionSummary, "state" | "message"> {
  const { description, definition, memory, runs, now } = facts;
  const obstacle = whyStalled(facts);
  if (obstacle) return { state: "Stalled", message: obstacle };
  const active = runs.filter(isActive);
  if (active.some(({ state }) => state.phase === "Running")) return { state: "Running" };
  const waiting = active[0] ?? runs.findLast((run) => isQueued(run) && (run.startAfter ?? 0) <= now);
  if (waiting) return { state: "Waiting", message: waiting.state.why?.message };
  const delay = whyWaiting(facts);
  if (delay && !definition.suspended) return { state: "Waiting", message: delay };
  const result = resultOf(facts);
  if (result === "Failed" || description.readiness?.state === "stalled") {
    const last = result === "Succeeded" ? undefined : runs.find(({ name }) => name === memory.lastRun?.name);
    return {
      state: "Failed",
      message: last?.state.why?.message ?? memory.served?.failure?.message ?? memory.lastRun?.reason,
    };
  }
  if (alarmResultOf(facts) === "Failed")
    return { state: "Failed", message: "The last triggered run failed, and no run since has taken its place" };
  if (description.overdue) return { state: "Overdue", message: "Nothing has succeeded for too long" };
  if (definition.suspended) return { state: "Suspended", message: delay };
  return result === "Succeeded" ? { state: "Succeeded", message: rollbackOf(facts) } : { state: "Idle" };
}

function triggersOf({
  definition: { once, onChange, after, afterRollout },
  description: { schedule, takesWebhooks },
  memory,
}: Facts): Triggers {
  return {
    once: once && { key: once.key, done: memory.onceKeys?.includes(once.key) ?? false },
    onChange: onChange && true,
    schedule: schedule && {
      cron: schedule.cron,
      timeZone: schedule.timeZone,
      words: schedule.words,
      except: schedule.except,
    },
    after: after?.length ? after : undefined,
    afterRollout,
    webhook: takesWebhooks,
  };
}
