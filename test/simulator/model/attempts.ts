/** docs/runs.md and docs/parameters.md: how the attempts and the indexes of one step must end. */
import { ownerOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { exitReasonOf } from "../cluster/node.js";
import { isCanceled } from "./children.js";
import {
  alwaysQueues,
  ancestorsOf,
  chainOf,
  contemporariesOf,
  editionFor,
  endOf,
  type Pod,
  type Run,
  statusOf,
  variablesOf,
} from "./ledger.js";
import { millisecondsIn, type Step } from "./plan.js";
import { type Breaches, differences, type Facts } from "./rules.js";

const CLEAN_UP = "600s";
const DISRUPTIONS = ["Evicted", "Preempted", "NodeShutdown"];

/** The reasons for which the step could have been stopped. */
export function stopsOf(run: Run, step: Step, { clockJumped }: Facts): string[] {
  const { concurrency, timeouts } = editionFor(run).spec;
  const { status } = run.object;
  const { finishTime = status.finishTime } = statusOf(run, step);
  const isLate = timeouts.run && (clockJumped || isOutOfTime(run, Date.parse(finishTime)));
  const isReplaced = concurrency.policy === "Replace" && contemporariesOf(run).some((other) => !alwaysQueues(other));
  return [
    run.deleted && "Deleted",
    step.when !== "Always" && isCanceled(run) && "Canceled",
    step.when !== "Always" && isReplaced && "Replaced",
    !step.isHandler && isLate && "RunTimeout",
  ].filter(Boolean);
}

/** Whether `timeouts.run` has passed at that time. Its clock stands while any step waits for approval. */
export function isOutOfTime(run: Run, at: number): boolean {
  const { startTime, steps = [] } = run.object.status;
  const waits = steps
    .filter(({ approval }: Json) => approval)
    .map((step: Json) => [step.startTime, step.approval.grantTime ?? step.finishTime].map(Date.parse))
    .sort(([a], [b]) => a - b);
  let [counted, since] = [0, Date.parse(startTime)];
  for (const [from, until] of waits) {
    counted += Math.max(Math.min(from, at) - since, 0);
    since = Math.max(since, until || Infinity);
  }
  return counted + Math.max(at - since, 0) >= millisecondsIn(editionFor(run).spec.timeouts.run);
}

export function hasLasted(from: string, until: string, duration: string | undefined): boolean {
  return Date.parse(until) - Date.parse(from) >= millisecondsIn(duration);
}

export function attemptsOf(run: Run, step: Step): Json[] {
  return (statusOf(run, step).attempts ?? []).filter(({ resumed }: Json) => !resumed);
}

/** Of a Job, its last. */
export function podOf({ pods }: Run, { uid }: Json): Pod | undefined {
  return pods.findLast(({ object }) => uid && [object.metadata.uid, ownerOf(object).uid].includes(uid));
}

/** Whether a timeout is given as the reason, and could have passed before the step finished. */
export function hasTimedOut(run: Run, step: Step, { reason, createTime }: Json, { clockJumped }: Facts): boolean {
  const limit = editionFor(run).spec.timeouts.attempt ?? (step.isHandler ? CLEAN_UP : undefined);
  const isTimeout = reason === "AttemptTimeout" || reason === "PendingTimeout";
  return isTimeout && Boolean(limit) && (clockJumped || hasLasted(createTime, statusOf(run, step).finishTime, limit));
}

/** Each attempt's result is what its task did, unless something got in the way. */
export function* attemptBreaches(run: Run, step: Step, facts: Facts): Breaches {
  const attempts = attemptsOf(run, step);
  for (const attempt of step.task || step.spec.errand ? attempts : []) {
    if (step.spec.errand && attempt.result !== "Stopped") continue;
    const { name, index, number, result, reason } = attempt;
    const pod = podOf(run, attempt);
    const { completed } = pod?.execution ?? {};
    const isRight =
      result === "Succeeded"
        ? completed
        : (result === "Failed" && pod?.wrote && !completed) ||
          (result === "Lost" && reason === pod?.disruption) ||
          (result === "Failed" && step.spec.jobTemplate && pod?.disruption) ||
          (result !== "Stopped" && (pod?.isDeleted || run.deleted)) ||
          hasTimedOut(run, step, attempt, facts) ||
          (result === "Stopped" && reason === "NotNeeded" && step.spec.parallel) ||
          (result === "Stopped" && stopsOf(run, step, facts).includes(reason)) ||
          isLossExcused(run, reason);
    if (!isRight)
      yield [
        result === "Succeeded" ? "P9" : "Attempts",
        `calls attempt ${name} ${result} (${reason}), which it was not`,
      ];
    if (pod && step.spec.jobTemplate === undefined) yield* recordBreaches(attempt, pod);
    yield* retryBreaches(run, step, attempt);
    if (result === "Succeeded" && attempts.some((other) => other.index === index && other.number > number))
      yield ["P9", `tried the work of ${name} again`];
    const beside = attempts.flatMap((other) => podOf(run, other) ?? []);
    const live = beside.filter((other) => pod && other.made <= pod.made && endOf(other) > pod.made);
    if (live.length > (step.spec.parallel ? (step.spec.parallel.limit ?? Infinity) : 1))
      yield ["P3", `made ${name} while too many pods of its step were live`];
  }
}

/** The status of an attempt repeats that of its pod. */
function* recordBreaches(attempt: Json, pod: Pod): Breaches {
  const { name, number, result, reason, message, exitCode, startTime, finishTime } = attempt;
  const { metadata, status } = pod.object;
  const exit = status.containerStatuses?.[0].state.terminated;
  const isUndisturbed = exit && !pod.isDeleted && !status.reason && result !== "Stopped" && result !== "Lost";
  yield* differences("Status", `has attempt ${name} with`, {
    name: [name, metadata.name],
    number: [`${number}`, variablesOf(pod).ERRAND_ATTEMPT],
    ...(isUndisturbed && {
      exitCode: [exitCode, exit.exitCode],
      reason: [reason, exit.exitCode === 0 ? undefined : exitReasonOf(exit.exitCode)],
      "its code in the message": [message?.includes(`code ${exitCode}`) ?? false, exit.exitCode !== 0],
      times: [
        [startTime, finishTime],
        [exit.startedAt, exit.finishedAt],
      ],
    }),
    ...(status.reason === "Evicted" &&
      !pod.isDeleted &&
      result !== "Stopped" && {
        result: [`${result} ${reason}`, "Lost Evicted"],
      }),
  });
}

/** How many attempts of the index, up to this one, count against `maxAttempts`. */
function spentBy(run: Run, step: Step, { index, number }: Json): number {
  const { disruptions = 0 } = editionFor(run).spec.retry ?? {};
  const disrupted = attemptsOf(run, step).filter(
    (other) => other.index === index && other.number <= number && DISRUPTIONS.includes(other.reason),
  );
  return number - Math.min(disrupted.length, disruptions);
}

/** Whether its index must not be tried again after this attempt, which did not succeed. */
function isLast(run: Run, step: Step, attempt: Json): boolean {
  const { maxAttempts = 1, exceptExitCodes = [], onExitCodes, outOfMemory } = editionFor(run).spec.retry ?? {};
  const code = attempt.result === "Failed" ? attempt.exitCode : undefined;
  const isByCode = !DISRUPTIONS.includes(attempt.reason) && !(outOfMemory && attempt.reason === "OOMKilled");
  const isHopeless = isByCode && (onExitCodes ? !onExitCodes.includes(code) : exceptExitCodes.includes(code));
  return Boolean(step.spec.jobTemplate ?? step.spec.errand) || isHopeless || spentBy(run, step, attempt) >= maxAttempts;
}

/** NaN until the attempt has ended. */
export function retryTimeAfter(run: Run, step: Step, attempt: Json): number {
  const { delay, backoff, maxDelay } = editionFor(run).spec.retry ?? {};
  const grown = millisecondsIn(delay) * backoff ** Math.max(spentBy(run, step, attempt) - 1, 0);
  return Date.parse(attempt.finishTime) + Math.min(grown, millisecondsIn(maxDelay));
}

function* retryBreaches(run: Run, step: Step, { name, index, number, createTime }: Json): Breaches {
  if (number === 1) return;
  const last = attemptsOf(run, step).find((other) => other.index === index && other.number === number - 1);
  if (!last || isLast(run, step, last)) return yield ["Attempts", `made too many attempts, up to ${name}`];
  if (!(Date.parse(createTime) >= retryTimeAfter(run, step, last)))
    yield ["Attempts", `made ${name} before its delay had passed`];
}

/** A deletion can take away what a step still needed, and so can an edit of an approved input before it is copied. */
export function isLossExcused(run: Run, reason: string): boolean {
  const isStale = ({ name, data }: Json): boolean =>
    name === run.errand.name && data.value !== run.errand.inputs.at(-1)?.value;
  if (reason === "InputChanged")
    return [run, ...ancestorsOf(run)].some(({ approvals }) =>
      approvals.some(({ shown }) => shown.inputs.some(isStale)),
    );
  if (reason === "PersistentVolumeClaimDeleted") return chainOf(run).some(({ deleted }) => deleted);
  return reason === "OutputLost" && (Boolean(run.deleted) || run.pods.some(({ isDeleted }) => isDeleted));
}

/** How a step that nothing stopped must end, or undefined if it had more to try. `done` are the keys that succeeded. */
export function outcomeOfIndexes(run: Run, step: Step, keys: string[], done: string[]): string | undefined {
  const { until, failFast = true } = step.spec.parallel ?? {};
  const needed = until === "AnySucceeds" ? Math.min(keys.length, 1) : keys.length;
  if (done.length >= needed) return "Succeeded";
  const spent = attemptsOf(run, step).filter(
    (attempt) => attempt.result !== "Succeeded" && attempt.reason !== "NotNeeded" && isLast(run, step, attempt),
  ).length;
  const open = keys.length - done.length - spent;
  return done.length + open < needed && (failFast || open === 0) ? "Failed" : undefined;
}
