import type { BasePlan, Retry } from "../../model/plan.js";
import type { Attempt, AttemptId, Ending } from "../../model/run.js";
import { earliest, type Instant } from "../../model/time.js";
import type { AttemptRules } from "./attempt.js";

const DISRUPTIONS: readonly (string | undefined)[] = ["Evicted", "Preempted", "NodeShutdown"];

interface Latest extends Attempt {
  /** How many attempts of its index, itself included, do not count against `maxAttempts`. */
  readonly excused?: number;
}

/** The newest attempt of each index that has one. */
export function latestAttempts(
  attempts: readonly Attempt[],
  { retry: { disruptions = 0 } }: BasePlan,
): Map<number, Latest> {
  const latest = new Map<number, Latest>();
  for (const attempt of attempts) {
    const { number = 0, excused: before = 0 } = latest.get(attempt.index) ?? {};
    const excused = Math.min(before + Number(isDisrupted(attempt)), disruptions);
    if (attempt.number > number) latest.set(attempt.index, excused > 0 ? { ...attempt, excused } : attempt);
  }
  return latest;
}

function isDisrupted({ verdict, why }: Attempt): boolean {
  return verdict === "lost" && DISRUPTIONS.includes(why?.reason);
}

function failedForGood(attempt: Latest, retry: Retry): boolean {
  const { verdict, number, excused = 0 } = attempt;
  if (verdict === undefined || verdict === "succeeded") return false;
  return !isWorthRetrying(attempt, retry) || number - excused >= retry.maxAttempts;
}

function isWorthRetrying(attempt: Attempt, { onExitCodes, exceptExitCodes }: Retry): boolean {
  if (attempt.outOfMemory || isDisrupted(attempt)) return true;
  const exitedWith = (code: number): boolean => attempt.verdict === "failed" && attempt.exitCode === code;
  return onExitCodes ? onExitCodes.some(exitedWith) : !exceptExitCodes.some(exitedWith);
}

/** A success whose results were refused is none, but its work is done and is not tried again. */
export function hasRefusedResults({ verdict, why }: Attempt, { results }: BasePlan): boolean {
  return verdict === "succeeded" && why !== undefined && results !== undefined;
}

/** The step's outcome, as soon as the verdicts so far decide it. */
export function decided(latest: ReadonlyMap<number, Latest>, plan: AttemptRules): Ending | undefined {
  const attempts = [...latest.values()];
  const successes = attempts.filter(
    (attempt) => attempt.verdict === "succeeded" && !hasRefusedResults(attempt, plan),
  ).length;
  const needed = plan.until === "AllSucceed" ? plan.indexes : Math.min(plan.indexes, 1);
  if (successes >= needed) {
    const tally = plan.indexes === 1 ? "The task succeeded" : `${successes} of ${plan.indexes} indexes succeeded`;
    const message = plan.successMessage ?? tally;
    return { outcome: "Succeeded", why: { reason: "Succeeded", message } };
  }
  const failures = attempts.filter((attempt) => failedForGood(attempt, plan.retry) || hasRefusedResults(attempt, plan));
  const [first] = failures;
  const open = plan.indexes - successes - failures.length;
  if (!first || successes + open >= needed || (plan.keepsGoing && open > 0)) return undefined;
  const { outcome, why } = failureOf(first, plan);
  const tally = `${failures.length} of ${plan.indexes} indexes failed. `;
  const stopped = ". The other indexes were stopped, since all must succeed";
  const message = `${plan.keepsGoing && failures.length > 1 ? tally : ""}${why.message}${open > 0 && !plan.onlyWatches ? stopped : ""}`;
  return { outcome, why: { ...why, message } };
}

export function failureOf({ why, index, number, excused = 0 }: Latest, plan: AttemptRules): Ending {
  const { reason, message } = why ?? { reason: "Failed", message: "The task failed" };
  const key = plan.keyOf?.(index);
  const subject =
    key !== undefined ? `Index ${index} (${key}): ` : plan.indexes > 1 && !plan.onlyWatches ? `Index ${index}: ` : "";
  const tries = number > 1 ? ` (attempt ${number} of ${plan.retry.maxAttempts + excused})` : "";
  return { outcome: "Failed", why: { reason, message: `${subject}${message}${tries}` } };
}

function retryAt(
  { endedAt, number, excused = 0 }: Latest,
  { delayMs, backoff, maxDelayMs }: Retry,
): Instant | undefined {
  if (endedAt === undefined) return undefined;
  return (
    endedAt + Math.ceil(Math.min(delayMs * backoff ** Math.max(number - excused - 1, 0), Math.max(maxDelayMs, delayMs)))
  );
}

/** The attempts to begin now, and when a retry is next due. An index keeps its place between its attempts. */
export function nextAttempts(
  latest: ReadonlyMap<number, Latest>,
  plan: BasePlan,
  now: Instant,
): { begin: AttemptId[]; retryAt?: Instant } {
  const begin: AttemptId[] = [];
  const later: Instant[] = [];
  let underWay = 0;
  for (const attempt of latest.values()) {
    const done = attempt.verdict === "succeeded" || failedForGood(attempt, plan.retry);
    if (done && attempt.endedAt !== undefined) continue;
    underWay++;
    const at = retryAt(attempt, plan.retry);
    if (at === undefined) continue;
    if (at > now) later.push(at);
    else begin.push({ index: attempt.index, number: attempt.number + 1 });
  }
  for (let index = 0; index < plan.indexes && underWay < plan.parallelism; index++) {
    if (latest.has(index)) continue;
    begin.push({ index, number: 1 });
    underWay++;
  }
  return { begin, retryAt: earliest(later) };
}
