/** When bookkeeping may wait, so that several changes cost one reconcile or one write. */
import type { Definition, Memory } from "../model/definition.js";
import { isRecord, own, sameJson } from "../model/json.js";
import { attemptsOf, isActive, isQueued, type Run, type RunState } from "../model/run.js";
import { earliest, type Instant, SECOND } from "../model/time.js";
import { absorb } from "./triggers/absorb.js";
import type { DefinitionFacts } from "./triggers/due.js";

const LONGEST_DEFERRAL_MS = 10 * SECOND;
const RUNS_PER_MS_OF_COOLDOWN = 5;
const SHORTEST_COOLDOWN_MS = 10;
const LONGEST_COOLDOWN_MS = SECOND / 2;

/** Marks fields of a status with `true`. Under a list, it marks those of each item. */
export interface FieldMask {
  readonly [field: string]: true | FieldMask;
}

export interface StatusWrite {
  readonly stored: unknown;
  readonly next: unknown;
  /** The fields that only repeat what the object's children store, and that nothing waits to read. */
  readonly echoes: FieldMask | undefined;
  /** When each child was created whose first news is still to come. */
  readonly awaited: readonly Instant[];
}

/**
 * The latest time to which a status write may be deferred, or undefined if it goes now. One that only echoes a new
 * child waits for that child's first news, which changes the status again. A finalizer keeps the child meanwhile.
 */
export function deferUntil({ stored, next, echoes, awaited }: StatusWrite, now: Instant): Instant | undefined {
  const until = (earliest(awaited) ?? Number.NEGATIVE_INFINITY) + LONGEST_DEFERRAL_MS;
  return echoes && until > now && differsOnlyIn(echoes, stored, next) ? until : undefined;
}

/** When each run was created that has neither started nor said why not. */
export function awaitedRuns(runs: readonly Run[]): Instant[] {
  return runs.filter((run) => isQueued(run) && !run.state.why).map(({ createdAt }) => createdAt);
}

/**
 * When each run was created whose news a definition's status may wait for. One that holds its run in that status need
 * not repeat the run's progress in its memory.
 */
export function awaitedBy({ singleRun }: Definition, runs: readonly Run[], isDroppable: () => boolean): Instant[] {
  if (!singleRun) return awaitedRuns(runs);
  return runs.some(isActive) && isDroppable() ? runs.map(({ createdAt }) => createdAt) : [];
}

/** A definition's reconcile reads every run, and every run's change asks for one. A pause keeps that from squaring. */
export function cooldownAfter(runCount: number): number {
  const ms = runCount / RUNS_PER_MS_OF_COOLDOWN;
  return ms < SHORTEST_COOLDOWN_MS ? 0 : Math.min(ms, LONGEST_COOLDOWN_MS);
}

/** What a run's workloads go on showing. A doubt or a verdict may rest on a pod that is about to vanish. */
const PROGRESS: FieldMask = {
  phase: true,
  why: true,
  steps: { phase: true, why: true, attempts: { uid: true, startedAt: true, why: true } },
};

/** Whether a run's status may be dropped for a newer one: it only tells of progress, and is cheap to work out again. */
export function isRunUpdateDroppable(stored: RunState, next: RunState): boolean {
  return cooldownAfter(attemptsOf(next).length) === 0 && differsOnlyIn(PROGRESS, stored, next);
}

/** The same for a definition. What it has seen of its inputs and upstreams could not be seen again. */
export function isDefinitionUpdateDroppable(
  stored: Memory,
  { memory, runs, definition }: Pick<DefinitionFacts, "memory" | "runs" | "definition">,
  now: Instant,
): boolean {
  const unfinished = runs.filter(({ state }) => !state.finish);
  if (unfinished.length === 0 || cooldownAfter(runs.length) > 0) return false;
  return sameJson(memory, absorb(stored, unfinished, definition, now));
}

function differsOnlyIn(mask: FieldMask, a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, place) => differsOnlyIn(mask, item, b[place]));
  if (!isRecord(a) || !isRecord(b)) return false;
  return Object.keys({ ...a, ...b }).every((field) => {
    const inner = own(mask, field);
    return inner === true || (inner ? differsOnlyIn(inner, a[field], b[field]) : sameJson(a[field], b[field]));
  });
}
