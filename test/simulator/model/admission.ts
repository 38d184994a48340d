/** docs/runs.md, docs/policies.md and docs/runbooks.md: when a run may start, and why it may end without. */
import { isDeepStrictEqual } from "node:util";
import { slotOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import type { Execution } from "../cluster/node.js";
import { hasLasted } from "./attempts.js";
import { childStartBreaches, isCanceled, isLinked, mayBeDeadlocked } from "./children.js";
import {
  alwaysQueues,
  ancestorsOf,
  chainOf,
  contemporariesOf,
  type Edition,
  editionFor,
  endOf,
  parametersOf,
  type Run,
} from "./ledger.js";
import { refusalsOf, requestOf } from "./resume.js";
import type { Breaches, Facts } from "./rules.js";
import { isOwed, keysDoneOf } from "./triggers.js";

export function isFrozen({ policy }: Facts, at: number | undefined): boolean {
  const covers = ({ from, until }: Json): boolean => Number(at) >= Date.parse(from) && Number(at) < Date.parse(until);
  return policy?.spec.freezes?.some(covers) ?? false;
}

function isScheduled({ object }: Run): boolean {
  // A run that has just been made has no status yet.
  return Boolean(slotOf(object));
}

export function expiresFrom({ object: { metadata, spec } }: Run): string {
  return Date.parse(spec.startAfter) > Date.parse(metadata.creationTimestamp)
    ? spec.startAfter
    : metadata.creationTimestamp;
}

function othersWithKey(run: Run): Run[] {
  const { key } = run.object.spec;
  return run.errand.runs.filter((other) => key && other !== run && other.object.spec.key === key);
}

/** One that is deleted before it has its finalizer leaves no trace, and must have done nothing. */
function hasUsedKey({ start, deleted, object, pods, children }: Run): boolean {
  const leftNoTrace = deleted && !object.status?.finishTime && !object.metadata.finalizers?.length;
  return Boolean(start) && !(leftNoTrace && pods.length + children.length === 0);
}

/** For a run that has just left the queue. */
export function* startBreaches(run: Run, facts: Facts): Breaches {
  const { metadata, spec, status } = run.object;
  const { generation, spec: errand } = editionFor(run);
  if (generation < run.readGeneration && errand !== run.errand.editions.at(-1)?.spec)
    yield ["P2", "started on an old spec"];
  if (spec.cancel || metadata.deletionTimestamp) yield ["Admission", "started after it was canceled"];
  if (Date.parse(status.startTime) < Date.parse(spec.startAfter)) yield ["Admission", "started before its time"];
  if (othersWithKey(run).some(hasUsedKey)) yield ["Keys", "is the second to start for its key"];
  if (Number(facts.policy?.read) < run.made && !spec.overrideFreeze) {
    if (isFrozen(facts, Date.parse(status.startTime))) yield ["Policies", "started during a freeze"];
    if (isScheduled(run) && isFrozen(facts, run.slot)) yield ["Policies", "started for a slot that lies in a freeze"];
  }
  if (isScheduled(run) && isExcepted(run)) yield ["Admission", "started for a slot on an excepted day"];
  if (errand.approval) yield* approvalBreaches(run, errand.approval);
  if (run.parent) yield* childStartBreaches(run, run.parent);
  if (!isApprovedAbove(run, (shown) => showsEdition(shown, run.errand.name, editionFor(run))))
    yield ["Approvals", "started on work that the approvers of a run above it were not shown"];
  if (!facts.ledger.hasLateWrites) yield* limitBreaches(run, facts);
}

function showsEdition({ work }: Json, errand: string, { spec }: Edition): boolean {
  return work.calls?.[errand]?.timeouts.pending === spec.timeouts.pending;
}

function isExcepted(run: Run): boolean {
  const day = new Date(Number(run.slot)).toISOString().slice(0, 10);
  return editionFor(run).spec.triggers.schedule?.except?.dates.includes(day);
}

function* approvalBreaches(run: Run, { count, expiresAfter }: Json): Breaches {
  const { spec, status } = run.object;
  if (spec.rejectedBy) yield ["Approvals", "started after it was rejected"];
  if (hasLasted(expiresFrom(run), status.startTime, expiresAfter)) yield ["Approvals", "started after it had expired"];
  const approvers = new Set(validApprovalsOf(run).map(({ by }) => by)).size;
  if (approvers < count) yield ["Approvals", `started with ${approvers} approvals of what it runs`];
}

/** Those of the step, or else of the run itself, that no requester gave. */
export function approvalsOf(run: Run, step?: string): Run["approvals"] {
  const requesters = [run, ...ancestorsOf(run)].flatMap(chainOf).map(({ object }) => object.spec.requestedBy);
  return run.approvals.filter(({ by, shown }) => shown.step === step && !requesters.includes(by));
}

function validApprovalsOf(run: Run): Run["approvals"] {
  return approvalsOf(run).filter(
    ({ shown }) =>
      shown.work.timeouts.pending === editionFor(run).spec.timeouts.pending &&
      isDeepStrictEqual({ ...shown.parameters }, parametersOf(run)),
  );
}

/** For a task that starts: it reads the ConfigMap as its approvers saw it. The copy of that goes when its run ends. */
export function* inputBreaches(run: Run, step: string | undefined, { input }: Execution): Breaches {
  const [value] = input.split(",");
  const isShown = ({ inputs }: Json): boolean => inputs.some(({ data }: Json) => data?.value === value);
  if (!run.ended && !run.deleted && !(isApproved(run, step, isShown) && isApprovedAbove(run, isShown)))
    yield ["Approvals", `ran on "${value}", which was not approved`];
}

/** Whether each approval that the step is under has enough people who were shown something. */
function isApproved(run: Run, step: string | undefined, isShown: (shown: Json) => boolean): boolean {
  const { spec, steps } = editionFor(run);
  const demands = [
    [spec.approval, validApprovalsOf(run)],
    [steps.find(({ name }) => name === step)?.approval, approvalsOf(run, step)],
  ];
  return demands.every(
    ([demand, given]) =>
      !demand || new Set(given.flatMap(({ by, shown }) => (isShown(shown) ? by : []))).size >= demand.count,
  );
}

function isApprovedAbove({ parent, object }: Run, isShown: (shown: Json) => boolean): boolean {
  return !parent || (isApproved(parent, object.spec.parent.step, isShown) && isApprovedAbove(parent, isShown));
}

/** How many places these runs fill at a gate that they all need. A run lends its place to one that is below it. */
export function placesOf(runs: readonly Run[]): number {
  const lenders = new Set(runs.flatMap(ancestorsOf));
  return runs.filter((run) => !lenders.has(run)).length;
}

function* limitBreaches(run: Run, { ledger, policy }: Facts): Breaches {
  const { policy: whenFull, limit, locks = [] } = editionFor(run).spec.concurrency;
  const all = [...ledger.errands.values()].flatMap(({ runs }) => runs);
  // A run that is deleted before it has its finalizer is gone at once. The checker judges its pods.
  const active = all.filter((other) => other.start && !other.ended);
  if (whenFull !== "Allow" && active.filter(({ errand }) => errand === run.errand).length > limit)
    yield ["P3", "started over its errand's limit"];
  if (placesOf(active.filter((other) => locks.includes(editionFor(other).spec.concurrency.locks?.[0]))) > 1)
    yield ["P3", "started while its lock was held"];
  if (Number(policy?.read) < run.made && placesOf(active) > policy?.spec.limit)
    yield ["P3", "started over the policy's limit"];
}

/** Each way in which a run may end without starting, and what must be so for that. */
const REFUSALS: Record<string, (run: Run, errand: Json, facts: Facts) => unknown> = {
  "Canceled Canceled": isCanceled,
  "Canceled Deleted": ({ deleted }) => deleted && !deleted.byOperator,
  "Skipped Rejected": ({ object }) => object.spec.rejectedBy,
  "Skipped ApprovalExpired": (run, { approval }) =>
    hasLasted(expiresFrom(run), run.object.status.finishTime, approval?.expiresAfter),
  "Skipped Frozen": (run, _, facts) => isScheduled(run) && isFrozen(facts, run.slot),
  "Skipped Excepted": (run) => isScheduled(run) && isExcepted(run),
  "Skipped CopyOfRun": ({ isLate }) => isLate,
  "Skipped Duplicate": (run) => othersWithKey(run).length > 0,
  "Skipped AlreadyServed": (run) =>
    run.object.status.cause.type === "Once" &&
    (run.isLate || run.errand.editions.length > 1 || rivalsOf(run).length > 0 || keysDoneOf(run.errand).may.size > 0),
  "Skipped ConcurrencyLimit": (run, { concurrency }) =>
    concurrency.policy === "Skip" && mayBeCrowdedOut(run) && rivalsOf(run).length >= concurrency.limit,
  "Skipped Replaced": (run, { concurrency }) =>
    concurrency.policy === "Replace" && mayBeSkipped(run) && rivalsOf(run).length > 0,
  "Skipped QueueFull": (run, { concurrency }) => {
    const rivals = rivalsOf(run);
    const waitsBehind = concurrency.policy === "Skip" ? rivals.length > 0 : rivals.some(isScheduled);
    return mayBeCrowdedOut(run) && (rivals.length >= concurrency.maxQueued || (isScheduled(run) && waitsBehind));
  },
  "Failed QueuedTimeout": (run, { timeouts }) =>
    !run.object.spec.backfill && hasLasted(expiresFrom(run), run.object.status.finishTime, timeouts.queued),
  "Failed Deadlock": (run, _, facts) => run.parent && mayBeDeadlocked(run, facts),
  "Failed InvalidRun": (run) => run.parent && !isLinked(run),
  "Failed InputChanged": (run) =>
    ancestorsOf(run).some(({ approvals }) =>
      approvals.some(({ shown }) => shown.work.calls && !showsEdition(shown, run.errand.name, editionFor(run))),
    ),
  "Failed CannotResume": (run) => run.earlier && refusalsOf(requestOf(run, run.earlier)).may.length > 0,
};

/** A sender has been told that its run is stored. */
export function mayBeCrowdedOut(run: Run): boolean {
  return mayBeSkipped(run) && !run.object.spec.requestedBy?.startsWith("errand:sender:");
}

function mayBeSkipped(run: Run): boolean {
  return !alwaysQueues(run) && !isOwed(run);
}

/** The runs that may have been in its way. A deleted one stays so until the operator has heard, and its pods ended. */
function rivalsOf(run: Run): Run[] {
  const lingers = (other: Run): boolean =>
    other !== run &&
    (other.deleted?.byOperator === false || other.pods.some((pod) => endOf(pod) > run.made || pod.isLate));
  return [...new Set([...contemporariesOf(run), ...run.errand.runs.filter(lingers)])];
}

/** For a run that has just ended without starting: a refusal is right only where the model refuses too. */
export function* refusalBreaches(run: Run, facts: Facts): Breaches {
  const { phase, reason, message } = run.object.status;
  if (!REFUSALS[`${phase} ${reason}`]?.(run, editionFor(run).spec, facts))
    yield ["Admission", `is ${phase} as ${reason}, but must run. It says: ${message}`];
}
