/** In a round without faults the operator is prompt, so whenever all is quiet, nothing may be left for it to do. */
import { conditionOf } from "../../support/manifests.js";
import { SECOND } from "../scheduler.js";
import { expiresFrom, isFrozen, mayBeCrowdedOut } from "./admission.js";
import { attemptsOf, isOutOfTime, podOf, retryTimeAfter } from "./attempts.js";
import { childOf, isCanceled } from "./children.js";
import {
  alwaysQueues,
  ancestorsOf,
  type Errand,
  editionFor,
  newestOf,
  type Pod,
  type Run,
  statusOf,
} from "./ledger.js";
import { millisecondsIn, type Step } from "./plan.js";
import { type Breaches, differences, type Facts } from "./rules.js";
import { isUngranted, mayAwaitApproval } from "./step-approvals.js";

/** Longer than a debounce, or than any chain of requests that ends in no write. */
export const PROMPT_MS = 1.5 * SECOND;
const AT_GATES = ["ConcurrencyLimit", "WaitingForLock", "PolicyLimit"];

function isActive({ start, ended, pods }: Run): boolean {
  return Boolean(start && !ended) || pods.some((pod) => !pod.ended);
}

function isAtGates({ start, ended, object }: Run): boolean {
  return !start && !ended && AT_GATES.includes(object.status?.reason);
}

/** In order of arrival, and then the backfills, oldest first. */
function isAhead(other: Run, run: Run): boolean {
  const placeOf = ({ object, slot }: Run): number => (object.spec.backfill ? Number(slot) : 0);
  return (placeOf(other) - placeOf(run) || other.made - run.made) < 0;
}

function inTheWayOf(run: Run, runs: readonly Run[]): number {
  return runs.filter((other) => isActive(other) || (isAtGates(other) && isAhead(other, run))).length;
}

/** For a run that has just started. It passed none that had long waited for nothing but the same place. */
export function* orderBreaches(run: Run, { policy }: Facts): Breaches {
  const { concurrency, approval, timeouts } = editionFor(run).spec;
  if (policy || run.parent || approval || timeouts.queued || concurrency.policy !== "Queue" || concurrency.limit > 1)
    return;
  for (const other of run.errand.runs.filter((each) => isAtGates(each) && isAhead(each, run))) {
    const { spec, status } = other.object;
    const mayGiveWay =
      spec.key || spec.resume || isCanceled(other) || other.deleted || !(spec.requestedBy || other.slot);
    if (!mayGiveWay && Number(other.seen) < Number(run.start?.sent) - 2)
      yield ["Order", `started before ${other.name}, which is ahead of it as ${status.reason}`];
  }
}

/** For a run that has not ended. Nothing has been written since `at`. */
export function* delayBreaches(run: Run, at: number, facts: Facts): Breaches {
  const { phase, reason, startTime, conditions } = run.object.status;
  if (!run.start) {
    if (!mayWait(run, at, facts)) yield ["Promptness", `is still ${phase} as ${reason}`];
    return;
  }
  const { spec, steps } = editionFor(run);
  if (at >= Date.parse(startTime) + millisecondsIn(spec.warnAfter) && !conditions.some(({ type }) => type === "Slow"))
    yield ["Promptness", "is not Slow, although it has passed warnAfter"];
  const ready = steps.filter(
    (step) => !statusOf(run, step).finishTime && step.ancestors.every((need) => statusOf(run, need).finishTime),
  );
  if (ready.length === 0) yield ["Promptness", "has not finished, although its steps have"];
  for (const step of ready) {
    if (isUngranted(run, step)) {
      if (isToldToEnd(run, step, at) || !mayAwaitApproval(run, step, at, facts))
        yield ["Promptness", `still has step ${step.name} wait as ${statusOf(run, step).reason}`];
      continue;
    }
    const attempts = attemptsOf(run, step);
    if (step.spec.errand) {
      yield* callDelayBreaches(run, step, at);
      continue;
    }
    const live = attempts.flatMap((attempt) => podOf(run, attempt) ?? []).filter(({ ended }) => !ended);
    const isHeld = step.spec.jobTemplate?.spec.suspend && (step.isHandler || !isToldToEnd(run, step, at));
    const awaitsRetry = attempts.some((attempt) => at < retryTimeAfter(run, step, attempt));
    if (step.task && live.length === 0 && !isHeld && (!awaitsRetry || isToldToEnd(run, step, at)))
      yield ["Promptness", `does nothing about step ${step.name}`];
    for (const pod of live.filter((each) => !isStopping(each))) {
      const startedAt = Date.parse(pod.object.status.containerStatuses?.[0].state.running.startedAt);
      if (isToldToEnd(run, step, at) || at >= startedAt + SECOND + millisecondsIn(spec.timeouts.attempt))
        yield ["Promptness", `has not stopped ${pod.object.metadata.name}`];
    }
  }
}

function* callDelayBreaches(run: Run, step: Step, at: number): Breaches {
  const live = attemptsOf(run, step)
    .flatMap((attempt) => childOf(run, attempt) ?? [])
    .filter(({ ended }) => !ended);
  if (live.length === 0) yield ["Promptness", `does nothing about step ${step.name}`];
  if (live.length > (step.spec.parallel?.limit ?? Infinity)) yield ["P3", `has too many children of ${step.name}`];
  for (const child of live.filter((each) => !isCanceled(each))) {
    const endsAt = Date.parse(child.object.status.startTime) + millisecondsIn(editionFor(run).spec.timeouts.attempt);
    if (isToldToEnd(run, step, at) || at >= endsAt + SECOND) yield ["Promptness", `has not stopped ${child.name}`];
  }
}

function isStopping({ isDeleted, object }: Pod): boolean {
  return isDeleted || object.spec.activeDeadlineSeconds !== undefined;
}

function isToldToEnd(run: Run, { when, isHandler }: Step, at: number): boolean {
  const { concurrency } = editionFor(run).spec;
  const replaces = (other: Run): boolean => isAtGates(other) && !alwaysQueues(other) && isAhead(run, other);
  const mayBeReplaced = concurrency.policy === "Replace" && concurrency.limit === 1 && !alwaysQueues(run);
  const isReplaced = mayBeReplaced && run.errand.runs.some(replaces);
  const isLate = isOutOfTime(run, at);
  return Boolean(run.deleted || (when !== "Always" && (isCanceled(run) || isReplaced)) || (!isHandler && isLate));
}

function mayWait(run: Run, at: number, facts: Facts): boolean {
  const { spec, status } = run.object;
  const { concurrency, approval, timeouts } = editionFor(run).spec;
  const hasLasted = (limit: string | undefined): boolean => at >= Date.parse(expiresFrom(run)) + millisecondsIn(limit);
  if (isCanceled(run) || spec.rejectedBy || run.deleted || hasLasted(approval?.expiresAfter)) return false;
  if (!spec.backfill && !run.waits.has("Frozen") && hasLasted(timeouts.queued)) return false;
  const all = [...facts.ledger.errands.values()].flatMap(({ runs }) => runs);
  // A child never waits for a run above it.
  const others = all.filter((other) => !ancestorsOf(run).includes(other));
  const holders = run.errand.runs.filter((other) => isActive(other) && !other.object.spec.backfill);
  if (isAtGates(run) && concurrency.policy === "Skip" && mayBeCrowdedOut(run) && holders.length >= concurrency.limit)
    return false;
  switch (status.reason) {
    case "NotYetDue":
      return at < Date.parse(spec.startAfter);
    case "Frozen":
      return isFrozen(facts, at);
    case "AwaitingApproval":
      return (
        status.approval.approvedBy.length < approval.count && status.approval.seen === (spec.approvals?.length ?? 0)
      );
    case "ConcurrencyLimit":
      return inTheWayOf(run, run.errand.runs) >= concurrency.limit;
    case "WaitingForLock":
      return (
        inTheWayOf(
          run,
          others.filter((other) => editionFor(other).spec.concurrency.locks),
        ) > 0
      );
    case "PolicyLimit":
      return all.filter(isActive).length >= facts.policy?.spec.limit && others.some(isActive);
    case "LaterRun":
      return run.errand.runs.some((other) => other !== run && !other.ended);
    default:
      return !["ErrandNotFound", "MissingInput", undefined].includes(status.reason);
  }
}

/** Its status is up to date, and each trigger that is due has its run. */
export function* stalenessBreaches(errand: Errand, at: number): Breaches {
  const { metadata, status } = errand.object;
  const { schedule, suspend } = newestOf(errand).spec.triggers;
  const open = errand.runs.filter(({ ended }) => !ended);
  const next = Date.parse(status.nextScheduleTime);
  yield* differences("Promptness", "still has", {
    observedGeneration: [status.observedGeneration, metadata.generation],
    active: [status.active, open.filter(({ start }) => start).length],
    queued: [status.queued, open.filter(({ start }) => !start).length],
    "a run to make": [["Due", "Debouncing"].includes(conditionOf(errand.object, "Ready")?.reason), false],
    "a slot to come": [next > at, Boolean(schedule) && !suspend && at < Date.parse(schedule.notAfter)],
  });
}
