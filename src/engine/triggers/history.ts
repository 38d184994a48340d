import type { History } from "../../model/definition.js";
import type { Run } from "../../model/run.js";
import { unsupportedFormat } from "../../model/stored/status.js";
import { earliest, type Instant } from "../../model/time.js";
import { isRetained, type RetentionFacts } from "../run/retention.js";

/** The finished runs that history has no room or time for, and when the next one expires. */
export function prune<R extends Run>(
  runs: readonly R[],
  history: History | undefined,
  now: Instant,
): { expired: R[]; wakeAt?: Instant } {
  if (!history) return { expired: [] };
  const room = {
    succeeded: history.succeeded,
    failed: history.failed,
    skipped: history.skipped,
    unstartedResume: history.failed,
  };
  const logicalTimeOf = (run: R): number => run.state.finish?.logicalTime ?? 0;
  const expired: R[] = [];
  const expiries: Instant[] = [];
  for (const run of runs.toSorted((a, b) => logicalTimeOf(b) - logicalTimeOf(a))) {
    const { start, finish, phase } = run.state;
    if (!finish) break;
    // It goes with its parent.
    if (run.parent?.isOwner) continue;
    // A resume that is refused must not push out the run that it was to carry on from.
    const failure = run.resumes !== undefined && !start ? "unstartedResume" : "failed";
    const outcome = phase === "Succeeded" ? "succeeded" : phase === "Skipped" ? "skipped" : failure;
    const expiresAt = history.ttlMs === undefined ? undefined : finish.at + history.ttlMs;
    if (room[outcome]-- <= 0 || (expiresAt !== undefined && expiresAt <= now)) expired.push(run);
    else if (expiresAt !== undefined) expiries.push(expiresAt);
  }
  return { expired, wakeAt: earliest(expiries) };
}

/** Those of the `expired` runs that nothing else keeps, and that are ours to delete. */
export function deletable<R extends Run & Pick<RetentionFacts, "object" | "isKeptInSync">>(
  expired: readonly R[],
  runs: readonly R[],
  isUnarchived: (run: R) => boolean | undefined,
): R[] {
  const resumed = new Set(runs.flatMap(({ resumes, state }) => (state.finish ? [] : (resumes ?? []))));
  return expired.filter((run) => {
    const { object, name, isKeptInSync } = run;
    const facts = { object, isKeptInSync, resumed: resumed.has(name), unarchived: { pruning: isUnarchived(run) } };
    return !isRetained("pruning", facts) && !object.metadata.deletionTimestamp && !unsupportedFormat(object);
  });
}
