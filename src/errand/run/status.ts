/** The codec of an ErrandRun's status: the engine's state, spelt for people. */

import type { ErrandWork } from "../../api/errand/frozen-work.js";
import { ERRAND_UID_ANNOTATION, type ErrandRun, FROM_FILE_ANNOTATION } from "../../api/errand/resources.js";
import type { ProgressMemory, RunStatus } from "../../api/errand/status.js";
import { controllerOf } from "../../kube/objects.js";
import type { StepApproval } from "../../model/approval.js";
import { own } from "../../model/json.js";
import { hasOurFinalizer } from "../../model/marks.js";
import { perObject } from "../../model/memoize.js";
import { isHandler } from "../../model/pipeline.js";
import { relayed } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import {
  type Attempt,
  type AttemptNotes,
  RESULTS,
  type Run,
  type RunState,
  type StepState,
  type Verdict,
} from "../../model/run.js";
import { decodeRun, encodeRun } from "../../model/stored/run.js";
import { opaqueRun, statusMemory } from "../../model/stored/status.js";
import { formatOptional, formatTime, type Instant, parseTime } from "../../model/time.js";
import { conditionsOf } from "../conditions.js";
import { requestDigestOf, triggerOf } from "./trigger.js";

type AttemptStatus = NonNullable<RunStatus["attempts"]>[number];
type StepStatus = NonNullable<RunStatus["steps"]>[number];
type Result = NonNullable<AttemptStatus["result"]>;

const VERDICTS: Record<Result, Verdict> = {
  Succeeded: "succeeded",
  Failed: "failed",
  Lost: "lost",
  Stopped: "stopped",
};
const MAX_KEYS_SHOWN = 100;
export const SLOW: Reason = { reason: "Slow", message: "The run has taken longer than warnAfter" };

export const readRun = perObject((object: ErrandRun): Run<ErrandWork> => {
  const { metadata, spec, status } = object;
  const { scheduledTime, inheritsSlot, redone } = status?.work?.resumed ?? {};
  const trigger = triggerOf(object);
  return {
    name: metadata.name,
    definition: spec.errand,
    trigger: scheduledTime ? { ...trigger, repeats: parseTime(scheduledTime), inheritsSlot } : trigger,
    createdAt: parseTime(metadata.creationTimestamp) ?? 0,
    startAfter: parseTime(spec.startAfter),
    requestedBy: spec.requestedBy,
    canceledBy: spec.cancel ? spec.canceledBy : undefined,
    rejectedBy: spec.rejectedBy,
    key: spec.key,
    requestDigest: spec.key === undefined ? undefined : requestDigestOf(spec),
    fromFile: metadata.annotations?.[FROM_FILE_ANNOTATION],
    parent: spec.parent && {
      name: spec.parent.name,
      step: spec.parent.step,
      definitionUid: metadata.annotations?.[ERRAND_UID_ANNOTATION],
      isOwner: controllerOf(object)?.uid === spec.parent.uid,
    },
    resumes: spec.resume,
    redone,
    handlers: status && startedHandlers(status),
    state: stateOf(object),
  };
});

export function scheduledTimeOf({ trigger, state }: Run<ErrandWork>): string | undefined {
  return state.work?.resumed?.scheduledTime ?? formatOptional(trigger.slot ?? trigger.repeats);
}

export function startedHandlers({ work, steps }: RunStatus): string[] | undefined {
  const handlers = work?.steps?.filter(isHandler).map(({ name }) => name);
  return handlers?.filter((name) => steps?.some((step) => step.name === name && step.startTime));
}

function whyOf({ reason, message = "" }: { reason?: string; message?: string }): Reason | undefined {
  return reason === undefined ? undefined : { reason: relayed(reason), message };
}

function stateOf(object: ErrandRun): RunState<ErrandWork> {
  const { status = { observedGeneration: -1 } } = object;
  const [startedAt, finishedAt] = [parseTime(status.startTime), parseTime(status.finishTime)];
  const memory = statusMemory.decode(object);
  if (memory.kind === "invalid") {
    // Until its Errand has recorded it, it counts as unfinished, so that its trigger does not fire again.
    const at = hasOurFinalizer(object) ? undefined : finishedAt;
    return opaqueRun(memory.why, {
      phase: status.phase ?? "Queued",
      finish: at === undefined ? at : { at, logicalTime: 0 },
    });
  }
  const { startedOn, thawedAt, slow } = memory.value ?? {};
  const { arrival, claim, ending, gathered, notes, gates = [], startTicket = 0, finishTicket = 0 } = memory.value ?? {};
  return decodeRun({
    phase: status.phase ?? "Queued",
    why: whyOf(status),
    arrival,
    start: startedAt === undefined ? undefined : { at: startedAt, ticket: startTicket, gates },
    work: status.work,
    claim,
    startedOn,
    attempts: status.attempts?.map((attempt) => readAttempt(attempt, notes?.[attempt.index])) ?? [],
    ending,
    gathered,
    steps: readSteps(status, memory.value?.steps),
    parameters: status.parameters,
    requesters: status.requesters,
    results: status.results,
    outputs: status.outputs,
    approval: readApproval(status),
    thawedAt,
    slow,
    finish: finishedAt === undefined ? undefined : { at: finishedAt, ticket: finishTicket },
  });
}

function readApproval({ approval }: Pick<StepStatus, "approval">): StepApproval | undefined {
  if (!approval) return undefined;
  const { approvedBy = [], expireTime, grantTime, ...rest } = approval;
  return { ...rest, by: approvedBy, expiresAt: parseTime(expireTime) ?? 0, grantedAt: parseTime(grantTime) };
}

function renderApproval({ by, expiresAt, grantedAt, ...rest }: StepApproval): StepStatus["approval"] {
  return { ...rest, approvedBy: [...by], expireTime: formatTime(expiresAt), grantTime: formatOptional(grantedAt) };
}

function readSteps(status: RunStatus, memory: Readonly<Record<string, ProgressMemory>> = {}): StepState[] | undefined {
  return status.steps?.map((step) => {
    const { name, phase, indexes, resumed, attempts = [] } = step;
    const { ending, gathered, partial, notes, unapproved } = own(memory, name) ?? {};
    const [start, finish] = [step.startTime, step.finishTime]
      .map(parseTime)
      .map((at) => (at === undefined ? at : { at }));
    const read = attempts.map((attempt) => ({ ...readAttempt(attempt, notes?.[attempt.index]), step: name }));
    return {
      name,
      phase,
      why: whyOf(step),
      indexes,
      resumed: resumed || undefined,
      failureAllowed: step.failureAllowed || undefined,
      start,
      finish,
      attempts: read,
      ending,
      gathered,
      partial,
      approval: readApproval(step),
      unapproved,
    };
  });
}

function readAttempt(attempt: AttemptStatus, notes: AttemptNotes | undefined): Attempt {
  const { name, uid, index, number, result, exitCode, logTail, createTime, startTime, finishTime } = attempt;
  const times = {
    createdAt: parseTime(createTime) ?? 0,
    startedAt: parseTime(startTime),
    endedAt: parseTime(finishTime),
  };
  const progress = { verdict: result && VERDICTS[result], why: whyOf(attempt), notes: result ? undefined : notes };
  return {
    name,
    uid,
    index,
    number,
    exitCode,
    outOfMemory: attempt.outOfMemory,
    logTail,
    resumed: attempt.resumed || undefined,
    ...progress,
    ...times,
  };
}

function renderAttempt({
  name,
  uid,
  index,
  number,
  verdict,
  why,
  exitCode,
  outOfMemory,
  logTail,
  resumed,
  ...times
}: Attempt): AttemptStatus {
  return {
    name,
    uid,
    index,
    number,
    result: verdict && RESULTS[verdict],
    reason: why?.reason,
    message: why?.message || undefined,
    exitCode,
    outOfMemory: outOfMemory && [...outOfMemory],
    logTail,
    createTime: formatTime(times.createdAt),
    startTime: formatOptional(times.startedAt),
    finishTime: formatOptional(times.endedAt),
    resumed,
  };
}

function renderStep({
  name = "",
  phase,
  why,
  indexes,
  start,
  finish,
  resumed,
  failureAllowed,
  attempts,
  approval,
}: StepState): StepStatus {
  return {
    name,
    phase,
    ...why,
    failureAllowed,
    indexes,
    startTime: formatOptional(start?.at),
    finishTime: formatOptional(finish?.at),
    resumed,
    approval: approval && renderApproval(approval),
    attempts: attempts.length > 0 ? attempts.map(renderAttempt) : undefined,
  };
}

function memoryOf({ ending, gathered, partial, attempts, unapproved }: Omit<StepState, "approval">): ProgressMemory {
  const notes = attempts.flatMap(({ index, notes }) => (notes ? [[index, notes] as const] : []));
  return { ending, gathered, partial, unapproved, notes: notes.length > 0 ? Object.fromEntries(notes) : undefined };
}

function memoryOfSteps(steps: readonly StepState[]): Record<string, ProgressMemory> {
  const all = steps.map((step) => [step.name ?? "", memoryOf(step)] as const);
  return Object.fromEntries(
    all.filter(
      ([, { ending, gathered, partial, notes, unapproved }]) => ending ?? gathered ?? partial ?? notes ?? unapproved,
    ),
  );
}

export function renderRun(object: ErrandRun, run: Run<ErrandWork>, now: Instant): RunStatus {
  const state = encodeRun(run.state);
  const { phase, why, start, finish, attempts, steps, arrival, claim } = state;
  const condition = conditionsOf(object, now);
  const brief = { reason: relayed(phase), message: finish ? (why?.message ?? "") : "" };
  const failed = finish !== undefined && phase !== "Succeeded";
  return {
    observedGeneration: object.metadata.generation ?? 0,
    phase,
    ...why,
    cause: run.trigger.cause,
    scheduledTime: scheduledTimeOf(run),
    startTime: formatOptional(start?.at),
    finishTime: formatOptional(finish?.at),
    attempts: attempts.length > 0 ? attempts.map(renderAttempt) : undefined,
    steps: steps?.map(renderStep),
    parameters: state.parameters,
    requesters: state.requesters && [...state.requesters],
    results: state.results,
    approval: state.approval && renderApproval(state.approval),
    outputs: state.outputs?.map((output) => ({ ...output, keys: output.keys.slice(0, MAX_KEYS_SHOWN) })),
    conditions: [
      condition("Finished", finish !== undefined, brief),
      condition("Ready", phase === "Succeeded", brief),
      // Without it, a tool that waits for Ready would wait for ever.
      ...(failed ? [condition("Stalled", true, brief)] : []),
      ...(state.slow ? [condition("Slow", true, SLOW)] : []),
    ],
    work: state.work,
    memory: statusMemory.encode({
      arrival,
      startTicket: start?.ticket,
      finishTicket: finish?.ticket,
      gates: start?.gates,
      claim,
      startedOn: state.startedOn,
      thawedAt: state.thawedAt,
      slow: state.slow,
      ...memoryOf(state),
      steps: steps && memoryOfSteps(steps),
    }),
  };
}
