import type { Plan, Retry } from "../../model/plan.js";
import type { Attempt, AttemptId, Ending } from "../../model/run.js";
import { earliest, type Instant } from "../../model/time.js";

/** The newest attempt of each index that has one. */
export function latestAttempts(attempts: readonly Attempt[]): Map<number, Attempt> {
  const latest = new Map<number, Attempt>();
  for (const attempt of attempts) {
    if (attempt.number > (latest.get(attempt.index)?.number ?? 0)) latest.set(attempt.index, attempt);
  }
  return latest;
}

function failedForGood({ verdict, number, exitCode }: Attempt, retry: Retry): boolean {
  if (verdict === undefined || verdict === "succeeded") return false;
  const hopeless = verdict === "failed" && exitCode !== undefined && retry.exceptExitCodes.includes(exitCode);
  return hopeless || number >= retry.maxAttempts;
}

/** The run's outcome, as soon as the verdicts so far decide it. */
export function decided(latest: ReadonlyMap<number, Attempt>, plan: Plan): Ending | undefined {
  const attempts = [...latest.values()];
  const successes = attempts.filter(({ verdict }) => verdict === "succeeded").length;
  const needed = plan.until === "AllSucceed" ? plan.indexes : 1;
  if (successes >= needed) {
    const message = plan.indexes === 1 ? "The task succeeded" : `${successes} of ${plan.indexes} indexes succeeded`;
    return { outcome: "Succeeded", why: { reason: "Succeeded", message } };
  }
  const failures = attempts.filter((attempt) => failedForGood(attempt, plan.retry));
  const [first] = failures;
  if (!first || plan.indexes - failures.length >= needed) return undefined;
  const { reason, message } = first.why ?? { reason: "Failed", message: "The task failed" };
  const index = plan.indexes > 1 ? `Index ${first.index}: ` : "";
  const tries = first.number > 1 ? ` (attempt ${first.number} of ${plan.retry.maxAttempts})` : "";
  return { outcome: "Failed", why: { reason, message: `${index}${message}${tries}` } };
}

function retryAt({ endedAt, number }: Attempt, { delayMs, backoff, maxDelayMs }: Retry): Instant | undefined {
  if (endedAt === undefined) return undefined;
  return endedAt + Math.ceil(Math.min(delayMs * backoff ** (number - 1), Math.max(maxDelayMs, delayMs)));
}

/** The attempts to begin now, and when a retry is next due. An index keeps its place between its attempts. */
export function nextAttempts(
  latest: ReadonlyMap<number, Attempt>,
  plan: Plan,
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
