/** Definitions as plain JSON. */

import type { ClientAdapter, Description } from "../dialects/contract/client-adapter.js";
import type { OwnedRun } from "../dialects/contract/definitions.js";
import type { KubeObject } from "../kube/objects.js";
import type { Definition, Memory } from "../model/definition.js";
import { isActive, isQueued } from "../model/run.js";
import { formatOptional, type Instant, latest } from "../model/time.js";
import { briefOf, summarizeRun } from "./runs.js";
import type { DefinitionDetail, DefinitionSummary, RunBrief, Triggers } from "./types.js";

const RECENT_RUNS = 10;

/** All that is known of one definition. */
export interface Facts {
  readonly adapter: ClientAdapter;
  readonly object: KubeObject;
  readonly description: Description;
  readonly definition: Definition;
  readonly memory: Memory;
  /** Newest first. */
  readonly runs: readonly OwnedRun[];
  readonly now: Instant;
}

export function summarize(facts: Facts): DefinitionSummary {
  const { adapter, object, description, definition, memory, runs } = facts;
  const { namespace, name, creationTimestamp } = object.metadata;
  const successes = runs.filter(({ state }) => state.phase === "Succeeded").map(({ state }) => state.finish?.at);
  return {
    dialect: adapter.dialect.name,
    kind: object.kind,
    namespace,
    name,
    createTime: creationTimestamp,
    ...stateOf(facts),
    suspended: definition.suspended === true,
    overdue: description.overdue === true,
    failing: isFailing(facts),
    triggers: triggersOf(facts),
    active: runs.filter(isActive).length,
    queued: runs.filter(isQueued).length,
    missed: memory.missed ?? 0,
    lastRun: lastRunOf(facts),
    lastSuccessTime: formatOptional(latest([memory.lastSuccessAt, ...successes])),
    nextScheduleTime: formatOptional(definition.suspended ? undefined : slotsOf(facts, 1)[0]),
    recent: runs.slice(0, RECENT_RUNS).map(briefOf),
  };
}

export function detailOf(facts: Facts): DefinitionDetail {
  const { adapter, description, runs } = facts;
  const { parameters, inputs, outputs } = description;
  const summaries = runs.map((run) => summarizeRun(adapter, run));
  return { ...summarize(facts), can: adapter.can, parameters, inputs, outputs, runs: summaries };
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

/** What keeps it from running as it should, other than a run that failed. */
export function obstacleOf({ description: { readiness }, memory }: Facts): string | undefined {
  const isFailure = readiness?.why.message === memory.served?.failure?.message;
  return readiness?.state === "stalled" && !isFailure ? readiness.why.message : undefined;
}

/** Why a trigger that is due has no run yet. */
export function delayOf({ description: { readiness } }: Facts): string | undefined {
  // The engine gives a ready definition another reason only when a trigger of it waits.
  const waits = readiness?.state === "ready" && !["Succeeded", "Valid"].includes(readiness.why.reason);
  return readiness?.state === "reconciling" || waits ? readiness.why.message : undefined;
}

function lastRunOf({ memory: { lastRun }, runs }: Facts): RunBrief | undefined {
  const turn = ({ state }: OwnedRun): number => state.start?.at ?? state.finish?.at ?? 0;
  const [kept] = runs
    .filter((run) => !isQueued(run) && run.state.phase !== "Skipped")
    .sort((a, b) => turn(b) - turn(a));
  const rememberedAt = lastRun?.startedAt ?? lastRun?.finishedAt ?? 0;
  if (!lastRun || (kept && (kept.name === lastRun.name || turn(kept) >= rememberedAt))) return kept && briefOf(kept);
  const { name, phase, reason, cause, startedAt, finishedAt } = lastRun;
  return { name, phase, reason, cause, startTime: formatOptional(startedAt), finishTime: formatOptional(finishedAt) };
}

function isFailing(facts: Facts): boolean {
  const { memory, runs } = facts;
  const lastRun = memory.lastRun?.finishedAt === undefined ? undefined : memory.lastRun;
  const last = lastRunOf({ ...facts, memory: { lastRun }, runs: runs.filter(({ state }) => state.finish) });
  return last ? last.phase === "Failed" : memory.served?.failure !== undefined;
}

function stateOf(facts: Facts): Pick<DefinitionSummary, "state" | "message"> {
  const { description, definition, memory, runs, now } = facts;
  const obstacle = obstacleOf(facts);
  if (obstacle) return { state: "Stalled", message: obstacle };
  const active = runs.filter(isActive);
  if (active.some(({ state }) => state.phase === "Running")) return { state: "Running" };
  const waiting = active[0] ?? runs.findLast((run) => isQueued(run) && (run.startAfter ?? 0) <= now);
  if (waiting) return { state: "Waiting", message: waiting.state.why?.message };
  const delay = delayOf(facts);
  if (delay && !definition.suspended) return { state: "Waiting", message: delay };
  const last = lastRunOf(facts);
  if (last?.phase === "Failed" || description.readiness?.state === "stalled") {
    const message = runs.find(({ name }) => name === last?.name)?.state.why?.message;
    return { state: "Failed", message: message ?? memory.served?.failure?.message ?? last?.reason };
  }
  if (description.overdue) return { state: "Overdue", message: "Nothing has succeeded for too long" };
  if (definition.suspended) return { state: "Suspended", message: delay };
  return { state: last?.phase === "Succeeded" ? "Succeeded" : "Idle" };
}

function triggersOf({ definition: { once, onChange, after }, description: { schedule }, memory }: Facts): Triggers {
  return {
    once: once && { key: once.key, done: memory.onceKeys?.includes(once.key) ?? false },
    onChange: onChange && true,
    schedule: schedule && { cron: schedule.cron, timeZone: schedule.timeZone, words: schedule.words },
    after: after?.length ? after : undefined,
  };
}
