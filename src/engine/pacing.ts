/** When bookkeeping may wait, so that several changes cost one reconcile or one write. */
import { sameJson } from "../model/json.js";
import { isQueued, type Run, type RunState } from "../model/run.js";
import { earliest, type Instant, SECOND } from "../model/time.js";
import { type Unstored, withLaunches } from "./launch.js";

const FIRST_LOOK_MS = 10 * SECOND;
const FIRST_NEWS_MS = 10 * SECOND;
const RUNS_PER_MS_OF_REST = 5;
const SHORTEST_REST_MS = 10;
const LONGEST_REST_MS = SECOND / 2;

/** A new run is about to start or to say why not, which changes the status again. Until when that is worth awaiting. */
export function awaitFirstLook(runs: readonly Run[], now: Instant): Instant | undefined {
  const unexamined = runs.filter((run) => isQueued(run) && !run.state.why);
  const until = earliest(unexamined.map(({ createdAt }) => createdAt + FIRST_LOOK_MS));
  return until !== undefined && until > now ? until : undefined;
}

/**
 * A new workload is about to start, end or say why not, and until then our finalizer keeps it in sight. If its UID is
 * all that there is to store, until when that news is worth awaiting.
 */
export function awaitNews(stored: RunState, unstored: Unstored, next: RunState, now: Instant): Instant | undefined {
  const until = earliest([...unstored.values()].map(({ at }) => at + FIRST_NEWS_MS));
  return until !== undefined && until > now && sameJson(withLaunches(stored, unstored), next) ? until : undefined;
}

/** A reconcile reads every run, and every run's change asks for one. Resting in proportion keeps that from squaring. */
export function restAfter(runCount: number): number {
  const ms = runCount / RUNS_PER_MS_OF_REST;
  return ms < SHORTEST_REST_MS ? 0 : Math.min(ms, LONGEST_REST_MS);
}
