/** What is stored of a finished run. No I/O. */
import { type LogSource, labelOf, sourceOf } from "../client/log-sources.js";
import { detailOfRun, summarizeRun } from "../client/runs.js";
import { hasPods } from "../client/steps.js";
import type { AttemptSummary, RunDetail, RunSummary } from "../client/types.js";
import type { RunObject } from "../controllers/archive.js";
import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import { relayed } from "../model/reasons.js";
import type { Reason } from "../model/result.js";
import { attemptsOf } from "../model/run.js";
import type { Instant } from "../model/time.js";
import type { Gap } from "./excerpt.js";
import { GONE } from "./log-reader.js";
import { idOf, type LogOrigin, type LogState } from "./open-log.js";

export interface RunRecord {
  readonly summary: RunSummary;
  readonly detail: RunDetail;
}

export interface LogRecord {
  readonly source: LogSource;
  /** Of the open log that has its bytes. */
  readonly id?: string;
  /** In place of those: the last lines, from the run's status. */
  readonly tail?: string;
  readonly gaps: readonly Gap[];
}

export function recordOf(adapter: ClientAdapter, { object, run }: RunObject): RunRecord {
  const owned = { ...run, object };
  const detail = detailOfRun(adapter, owned);
  const parameters = { ...detail.parameters, ...adapter.renderedParametersOf?.(object) };
  return { summary: summarizeRun(adapter, owned), detail: { ...detail, parameters } };
}

/** For a run that is gone, and of which only the cache's copy is left. That drops most of a finished run's status. */
export function asOutline({ object, run }: RunObject): RunObject {
  const { start, phase, why = { reason: relayed(phase), message: "" } } = run.state;
  const note = "(The archive has only an outline: the run was deleted before it could be read)";
  const isCut = start && attemptsOf(run.state).length === 0;
  const marked = isCut ? { ...why, message: `${why.message} ${note}`.trim() } : run.state.why;
  return { object, run: { ...run, state: { ...run.state, work: undefined, why: marked } } };
}

/** For a run that had no finalizer to keep it until it was canceled. */
export function asDeleted({ object, run }: RunObject, at: Instant): RunObject {
  const why: Reason = { reason: "Deleted", message: "The run was deleted before it had finished" };
  return { object, run: { ...run, state: { ...run.state, phase: "Canceled", why, finish: { at, logicalTime: 0 } } } };
}

/** The attempts that have, or had, pods of this run's own. */
export function attemptsWithPods({ attempts }: RunDetail): AttemptSummary[] {
  return attempts.filter(hasPods);
}

/** In the order in which they are shown. `problem` says why a log is still open. */
export function logRecordsOf(run: RunDetail, logs: readonly { state: LogState; problem?: string }[]): LogRecord[] {
  const byAttempt = new Map<string, (typeof logs)[number][]>();
  for (const log of logs.toSorted((a, b) => compareOrigins(a.state.origin, b.state.origin))) {
    const { attempt } = log.state.origin;
    byAttempt.set(attempt, [...(byAttempt.get(attempt) ?? []), log]);
  }
  const attempts = attemptsWithPods(run);
  const listed = new Set(attempts.map(({ name }) => name));
  // A status that was too large to store lists no attempts.
  const unlisted = [...byAttempt.keys()].filter((name) => !listed.has(name));
  const standIn = (name: string): AttemptSummary => ({ name, index: 0, number: 1, phase: "Lost", createTime: "" });

  return [...attempts, ...unlisted.map(standIn)].flatMap((attempt): LogRecord[] => {
    const own = byAttempt.get(attempt.name) ?? [];
    const lost = { source: sourceOf(run, attempt), tail: attempt.logTail, gaps: [{ at: 0, why: GONE }] };
    if (own.length === 0) return attempt.startTime ? [lost] : [];
    if (attempt.logTail && own.every(({ state }) => state.size === 0 && state.isClosed)) return [lost];
    return own.map(({ state: { origin, size, gaps, isClosed }, problem = "its container has not ended" }) => ({
      source: containerSource(run, attempt, origin),
      id: idOf(origin),
      gaps: isClosed ? gaps : [...gaps, { at: size, why: `it could not be read yet: ${problem}` }],
    }));
  });
}

function containerSource(run: RunDetail, attempt: AttemptSummary, origin: LogOrigin): LogSource {
  const { pod, container, containers, restart } = origin;
  const source = sourceOf(run, attempt, undefined, pod === attempt.name ? undefined : pod);
  return { ...source, container, restart, label: labelOf(source, container, containers.length) };
}

function compareOrigins(a: LogOrigin, b: LogOrigin): number {
  return (
    a.podCreated.localeCompare(b.podCreated) ||
    a.pod.localeCompare(b.pod) ||
    a.containers.indexOf(a.container) - b.containers.indexOf(b.container) ||
    a.restart - b.restart
  );
}
