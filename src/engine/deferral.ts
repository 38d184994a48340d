/** When bookkeeping may wait, so that several changes cost one reconcile or one write. */
import { isRecord, sameJson } from "../model/json.js";
import { isQueued, type Run } from "../model/run.js";
import { earliest, type Instant, SECOND } from "../model/time.js";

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
  return echoes && until > now && sameJson(without(echoes, stored), without(echoes, next)) ? until : undefined;
}

/** When each run was created that has neither started nor said why not. */
export function awaitedRuns(runs: readonly Run[]): Instant[] {
  return runs.filter((run) => isQueued(run) && !run.state.why).map(({ createdAt }) => createdAt);
}

/** A definition's reconcile reads every run, and every run's change asks for one. A pause keeps that from squaring. */
export function cooldownAfter(runCount: number): number {
  const ms = runCount / RUNS_PER_MS_OF_COOLDOWN;
  return ms < SHORTEST_COOLDOWN_MS ? 0 : Math.min(ms, LONGEST_COOLDOWN_MS);
}

function without(mask: FieldMask, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => without(mask, item));
  if (!isRecord(value)) return value;
  const rest = { ...value };
  for (const [field, inner] of Object.entries(mask))
    rest[field] = inner === true ? undefined : without(inner, rest[field]);
  return rest;
}
