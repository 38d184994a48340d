/** Whether a delivery's runs can be stored now. What is refused here has spent no key, so the sender can try again. */
import { MAX_WEBHOOK_ITEMS } from "../../api/errand/limits.js";
import type { Errand } from "../../api/errand/resources.js";
import type { ErrandSpec } from "../../api/errand/spec.js";
import { isQueued, type Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import { problemOf } from "../definition/adapter.js";
import { isSuspended } from "../definition/status.js";

export function whyUnavailable(errand: Errand, now: Instant): string | undefined {
  if (errand.metadata.deletionTimestamp) return "the errand is being deleted";
  if (isSuspended(errand, now)) return "the errand is suspended";
  return problemOf(errand) && `the errand is stalled: ${problemOf(errand)?.message}`;
}

/**
 * How many more runs fit. `unseen` runs were just created, and are not among `runs` yet. The operator never skips a
 * sender's run, so replicas that race can overfill a queue a little, and lose nothing.
 */
export function roomIn({ concurrency }: ErrandSpec, runs: readonly Run[], unseen: number, now: Instant): number {
  const { policy, limit, maxQueued } = concurrency;
  const open = runs.filter(
    ({ state, trigger, startAfter = 0 }) => !state.finish && !trigger.backfill && startAfter <= now,
  );
  if (policy === "Skip") return limit - open.length - unseen;
  const queued = open.filter(isQueued);
  // These wait for a place, a lock, approval or a freeze. The others are yet to be looked at, and may start at once.
  const waiting = queued.filter(({ state }) => state.why).length;
  if (policy !== "Replace" && waiting >= Math.max(maxQueued, 1)) return 0;
  return policy === "Queue"
    ? limit + maxQueued - open.length - unseen
    : MAX_WEBHOOK_ITEMS + maxQueued - queued.length - unseen;
}
