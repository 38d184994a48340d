/** docs/runs.md, docs/reasons.md and docs/reference.md: what the status of a run says, each time that it is written. */
import { isDeepStrictEqual } from "node:util";
import { outcomeOf, slotOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { editionFor, parametersOf, type Run, scheduledTimeOf } from "./ledger.js";
import { millisecondsIn } from "./plan.js";
import { type Breaches, differences, type Facts } from "./rules.js";
import { isOwed } from "./triggers.js";

/** What a template with a missing value leaves in a message. */
const GARBLED = /\b(undefined|NaN|Infinity|Invalid Date)\b|\[object| {2}|\s[.,;:]|^\s|\s$/;

/** Each reason to wait in the queue, and what must be so for that. */
const WAITS: Record<string, (run: Run, errand: Json, facts: Facts) => unknown> = {
  NotYetDue: ({ object }) => object.spec.startAfter,
  ConcurrencyLimit: (_, { concurrency }) => concurrency.policy !== "Allow",
  WaitingForLock: (_, { concurrency }) => concurrency.locks,
  PolicyLimit: (_, __, { policy }) => policy?.spec.limit,
  Frozen: ({ object }, _, { policy }) => policy && !object.spec.overrideFreeze,
  AwaitingApproval: (_, { approval }) => approval,
  // A cache may not show the Errand or its ConfigMap yet.
  ErrandNotFound: () => true,
  MissingInput: () => true,
  LaterRun: ({ earlier }) => earlier,
  WaitingForUpstream: (run, { triggers }) => triggers.after && isOwed(run),
  UpstreamFailed: (run, { triggers }) => triggers.after && isOwed(run),
};

/** The trigger that each cause needs. */
const TRIGGERS: Record<string, string> = {
  Once: "once",
  Change: "onChange",
  Schedule: "schedule",
  After: "after",
  Rollout: "afterRollout",
};

export function isGarbled(message: string | undefined): boolean {
  return !message || GARBLED.test(message);
}

export function* statusBreaches(run: Run, before: Json, facts: Facts): Breaches {
  const { metadata, status } = run.object;
  const { phase, reason, message, startTime, finishTime } = status;
  const attempts = (status.steps ?? [status]).flatMap((step: Json) => step.attempts ?? []);
  const hasRun = attempts.some((attempt: Json) => attempt.startTime && !attempt.resumed);
  if (!reason || isGarbled(message)) yield ["Status", `says ${reason}: ${JSON.stringify(message)}`];
  if (phase === "Queued" && !WAITS[reason]?.(run, editionFor(run).spec, facts))
    yield ["Status", `waits as ${reason}, for which there is no cause. It says: ${message}`];
  if ((phase === "Pending" && hasRun) || (phase === "Running" && !attempts.some(({ startTime }: Json) => startTime)))
    yield ["Status", `is ${phase}, which its attempts do not bear out`];
  yield* differences("Status", `is ${phase} with`, {
    observedGeneration: [status.observedGeneration, metadata.generation],
    "a finishTime": [Boolean(finishTime), Boolean(outcomeOf(run.object))],
    "frozen work": [Boolean(status.work), Boolean(startTime)],
    scheduledTime: [status.scheduledTime && Date.parse(status.scheduledTime), slotShownBy(run)],
  });
  if (startTime ? ["Queued", "Skipped"].includes(phase) : ["Pending", "Running", "Succeeded"].includes(phase))
    yield ["Status", `is ${phase} with the startTime ${startTime}`];
  if (run.seen === facts.ledger.now) yield* causeBreaches(run);
  if (run.start?.stored === facts.ledger.now) yield* startBreaches(run);
  yield* conditionBreaches(run, before.status, facts);
  yield* revisionBreaches(run, before.status);
}

/** A resume takes over its time as it starts. */
function slotShownBy(run: Run): number | undefined {
  return run.earlier && !run.start && !run.parent ? undefined : scheduledTimeOf(run);
}

function* causeBreaches(run: Run): Breaches {
  const { spec, status } = run.object;
  const { type, message } = status.cause;
  const isRight =
    spec.requestedBy || run.parent
      ? type === (run.parent ? "Step" : "Manual")
      : editionFor(run).spec.triggers[TRIGGERS[type]] && (type === "Schedule") === Boolean(slotOf(run.object));
  if (!isRight || isGarbled(message)) yield ["Status", `gives as its cause ${type}: ${message}`];
}

function* startBreaches(run: Run): Breaches {
  const { spec, status } = run.object;
  const { steps, spec: errand } = editionFor(run);
  yield* differences("Status", "started with", {
    parameters: [status.parameters ?? {}, parametersOf(run)],
    steps: [status.steps?.map(({ name }: Json) => name), errand.steps && steps.map(({ name }) => name)],
    "its requester": [status.requesters?.includes(spec.requestedBy) ?? false, Boolean(spec.requestedBy)],
    "approval.count": [status.approval?.count, errand.approval?.count],
    "approvers who gave no approval": [
      status.approval?.approvedBy.filter(
        (name: string) => !run.approvals.some(({ by, shown }) => by === name && !shown.step),
      ) ?? [],
      [],
    ],
  });
}

function* conditionBreaches(run: Run, before: Json, { clockJumped, now }: Facts): Breaches {
  const { metadata, status } = run.object;
  const { phase, startTime, finishTime, conditions } = status;
  const hasFailed = Boolean(finishTime) && phase !== "Succeeded";
  const due = { Finished: Boolean(finishTime), Ready: phase === "Succeeded", ...(hasFailed && { Stalled: true }) };
  const { Slow, ...held } = Object.fromEntries(conditions.map((each: Json) => [each.type, each.status === "True"]));
  if (!isDeepStrictEqual(held, due)) yield ["Status", `is ${phase} with the conditions ${JSON.stringify(held)}`];
  for (const { type, status: holds, reason, observedGeneration, lastTransitionTime } of conditions) {
    const last = before.conditions?.find((each: Json) => each.type === type && each.status === holds);
    const hasMoved = last && last.lastTransitionTime !== lastTransitionTime;
    if (hasMoved || observedGeneration !== metadata.generation || reason !== (type === "Slow" ? type : phase))
      yield ["Status", `has a condition ${type} with the wrong reason, generation or time`];
  }
  const slowAt = Date.parse(startTime) + millisecondsIn(editionFor(run).spec.warnAfter);
  if (Slow && !(now >= slowAt) && (!clockJumped || !Number.isFinite(slowAt))) yield ["Status", "is Slow too soon"];
  if (!Slow && before.conditions?.some(({ type }: Json) => type === "Slow")) yield ["P4", "is no longer Slow"];
}

/** What has been said of the past stays said. */
function* revisionBreaches({ object: { status }, children }: Run, before: Json): Breaches {
  for (const field of ["cause", "startTime", "work"])
    if (before[field] && before[field] !== status[field]) yield ["P4", `had its ${field} rewritten`];
  for (const [place, old] of (before.steps ?? [before]).entries()) {
    const step = before.steps ? status.steps[place] : status;
    if (step === old) continue;
    if (old.finishTime && ["phase", "reason", "finishTime"].some((field) => old[field] !== step[field]))
      yield ["P4", `had its step ${old.name} rewritten after it had ended`];
    for (const { name, result, finishTime } of old.attempts ?? []) {
      const now = step.attempts?.find((attempt: Json) => attempt.name === name)?.result;
      // A child can succeed before it hears that it is to stop.
      const isLateSuccess =
        result === "Stopped" && !finishTime && now === "Succeeded" && children.some((it) => it.name === name);
      if (result && now !== result && !isLateSuccess) yield ["P4", `had the result of attempt ${name} rewritten`];
    }
  }
}

/** For a run that has just finished after it had started: it says why, by its steps. */
export function* endingBreaches(run: Run): Breaches {
  const { phase, reason, message, steps = [], outputs = [] } = run.object.status;
  const among = (wanted: string): Json[] => steps.filter((step: Json) => step.phase === wanted);
  const [first] = among("Failed")
    .filter(({ failureAllowed }) => !failureAllowed)
    .sort((a, b) => Date.parse(a.finishTime) - Date.parse(b.finishTime));
  if (first && (reason !== first.reason || !message.includes(first.name) || !message.includes(first.message)))
    yield ["Status", `says ${reason}: ${message}, but step ${first.name} was the first to fail, as ${first.reason}`];
  if (phase === "Succeeded" && !["Succeeded", "Superseded"].includes(reason))
    yield ["Status", `succeeded with the reason ${reason}`];
  for (const { name } of phase === "Succeeded" ? [...among("Skipped"), ...among("Failed")] : [])
    if (!message.includes(name)) yield ["Status", `does not name step ${name}, which did not succeed: ${message}`];
  for (const { name, reason, message, finishTime, attempts = [] } of steps) {
    if (!reason || !finishTime || isGarbled(message) || attempts.some((attempt: Json) => !attempt.finishTime))
      yield ["Status", `has finished, and says of step ${name} ${reason}: ${message}`];
  }
  for (const step of editionFor(run).steps.filter(({ name }) => !run.takenOver.has(name))) {
    const [output] = step.spec.outputs ?? [];
    if (!output) continue;
    const [kind, name] = output.secret ? ["Secret", output.secret] : ["ConfigMap", output.configMap];
    const { reason } = steps.find((each: Json) => each.name === step.name) ?? run.object.status;
    const listed = outputs.filter((each: Json) => each.name === name);
    // The task could put a secret parameter in the name of a key.
    const keys = run.secret ? [] : ["copy", "value"];
    if (!isDeepStrictEqual(listed, reason === "Succeeded" ? [{ kind, name, keys }] : []))
      yield ["Status", `lists the output ${name} as ${JSON.stringify(listed)}, of work that is ${reason}`];
  }
}
