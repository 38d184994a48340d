/** An ErrandRun's status is the engine's state, spelt for people. */
import { hasOurFinalizer } from "../../../model/marks.js";
import type { Reason } from "../../../model/result.js";
import type { Attempt, AttemptNotes, Run, RunState, Verdict } from "../../../model/run.js";
import { opaqueRun, statusMemory } from "../../../model/stored/status.js";
import { formatOptional, formatTime, type Instant, parseTime } from "../../../model/time.js";
import type { ErrandRun } from "../api.js";
import { conditionsOf } from "../conditions.js";
import type { RunStatus } from "../schema/status.js";
import { triggerOf } from "./trigger.js";
import type { ErrandWork } from "./work-types.js";

type AttemptStatus = NonNullable<RunStatus["attempts"]>[number];
type Result = NonNullable<AttemptStatus["result"]>;

const RESULTS: Record<Verdict, Result> = { succeeded: "Succeeded", failed: "Failed", lost: "Lost", stopped: "Stopped" };
const VERDICTS: Record<Result, Verdict> = {
  Succeeded: "succeeded",
  Failed: "failed",
  Lost: "lost",
  Stopped: "stopped",
};
const MAX_KEYS_SHOWN = 100;

export function readRun(object: ErrandRun): Run<ErrandWork> {
  const { metadata, spec } = object;
  return {
    name: metadata.name,
    definition: spec.errand,
    trigger: triggerOf(object),
    createdAt: parseTime(metadata.creationTimestamp) ?? 0,
    startAfter: parseTime(spec.startAfter),
    requestedBy: spec.requestedBy,
    state: stateOf(object),
  };
}

function whyOf({ reason, message = "" }: { reason?: string; message?: string }): Reason | undefined {
  return reason === undefined ? undefined : { reason, message };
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
      finish: at === undefined ? at : { at, ticket: 0 },
    });
  }
  const { arrival, claim, ending, notes, gates = [], startTicket = 0, finishTicket = 0 } = memory.value ?? {};
  return {
    phase: status.phase ?? "Queued",
    why: whyOf(status),
    arrival,
    start: startedAt === undefined ? undefined : { at: startedAt, ticket: startTicket, gates },
    work: status.work,
    claim,
    attempts: status.attempts?.map((attempt) => readAttempt(attempt, notes?.[attempt.index])) ?? [],
    ending,
    outputs: status.outputs,
    finish: finishedAt === undefined ? undefined : { at: finishedAt, ticket: finishTicket },
  };
}

function readAttempt(attempt: AttemptStatus, notes: AttemptNotes | undefined): Attempt {
  const { name, uid, index, number, result, exitCode, createTime, startTime, finishTime } = attempt;
  const times = {
    createdAt: parseTime(createTime) ?? 0,
    startedAt: parseTime(startTime),
    endedAt: parseTime(finishTime),
  };
  const progress = { verdict: result && VERDICTS[result], why: whyOf(attempt), notes: result ? undefined : notes };
  return { name, uid, index, number, exitCode, ...progress, ...times };
}

function renderAttempt({ name, uid, index, number, verdict, why, exitCode, ...times }: Attempt): AttemptStatus {
  return {
    name,
    uid,
    index,
    number,
    result: verdict && RESULTS[verdict],
    reason: why?.reason,
    message: why?.message || undefined,
    exitCode,
    createTime: formatTime(times.createdAt),
    startTime: formatOptional(times.startedAt),
    finishTime: formatOptional(times.endedAt),
  };
}

export function renderRun(object: ErrandRun, { trigger, state }: Run<ErrandWork>, now: Instant): RunStatus {
  const { phase, why, start, finish, attempts, arrival, claim, ending } = state;
  const condition = conditionsOf(object, now);
  const brief = { reason: phase, message: finish ? (why?.message ?? "") : "" };
  const notes = attempts.flatMap(({ index, notes }) => (notes ? [[index, notes] as const] : []));
  const failed = finish !== undefined && phase !== "Succeeded";
  return {
    observedGeneration: object.metadata.generation ?? 0,
    phase,
    ...why,
    cause: trigger.cause,
    scheduledTime: formatOptional(trigger.slot ?? trigger.repeats),
    startTime: formatOptional(start?.at),
    finishTime: formatOptional(finish?.at),
    attempts: attempts.length > 0 ? attempts.map(renderAttempt) : undefined,
    outputs: state.outputs?.map((output) => ({ ...output, keys: output.keys.slice(0, MAX_KEYS_SHOWN) })),
    conditions: [
      condition("Finished", finish !== undefined, brief),
      condition("Ready", phase === "Succeeded", brief),
      // Without it, a tool that waits for Ready would wait for ever.
      ...(failed ? [condition("Stalled", true, brief)] : []),
    ],
    work: state.work,
    memory: statusMemory.encode({
      arrival,
      startTicket: start?.ticket,
      finishTicket: finish?.ticket,
      gates: start?.gates,
      claim,
      ending,
      notes: notes.length > 0 ? Object.fromEntries(notes) : undefined,
    }),
  };
}
