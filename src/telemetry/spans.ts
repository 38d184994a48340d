/** A run's trace is made once it has finished, from its stored times, so a restart in between loses nothing. */
import type { KubeObject } from "../kube/objects.js";
import type { Attributes } from "../model/measurement.js";
import { type Attempt, type AttemptId, attemptsOf, type Progress, type Run, type StepState } from "../model/run.js";
import type { Instant } from "../model/time.js";
import { childPosition, formatTraceparent, runPosition, type TracePosition } from "./trace-position.js";

interface Traced {
  readonly object: KubeObject;
  readonly run: Run;
  /** What the run's dialect adds. */
  readonly context?: { readonly parent?: string | undefined; readonly attributes: Attributes } | undefined;
}

export interface Span {
  readonly name: string;
  readonly position: TracePosition;
  readonly isRun?: true;
  readonly from: Instant;
  readonly to: Instant;
  readonly attributes: Attributes;
  readonly status?: { readonly ok: boolean; readonly message?: string | undefined } | undefined;
}

/** With more attempts than this, only the newest get a span. */
export const MAX_ATTEMPT_SPANS = 200;

function positionOf({ object: { metadata }, run, context }: Traced): TracePosition {
  // A definition that holds its runs in its own status has one UID for them all.
  const identity = `${metadata.uid}/${run.trigger.sequence ?? ""}`;
  return runPosition(identity, context?.parent ?? metadata.annotations?.traceparent);
}

function stepPosition(run: TracePosition, step: string | undefined): TracePosition {
  return step === undefined ? run : childPosition(run, `step/${step}`);
}

function attemptPosition(run: TracePosition, { step, index, number }: AttemptId): TracePosition {
  return childPosition(stepPosition(run, step), `${index}/${number}`);
}

/** For `TRACEPARENT`: the spans of a task become children of its attempt's. */
export function attemptTraceparent(traced: Traced, attempt: AttemptId): string {
  return formatTraceparent(attemptPosition(positionOf(traced), attempt));
}

export function spansOf(traced: Traced): Span[] {
  const { object, run, context } = traced;
  const { phase, why, start, finish, steps = [] } = run.state;
  const position = positionOf(traced);
  if (!finish || !position.sampled) return [];
  const from = Math.min(Math.max(run.createdAt, run.trigger.at), start?.at ?? finish.at);
  const whole: Span = {
    name: run.definition ?? run.name,
    position,
    isRun: true,
    from,
    to: finish.at,
    attributes: {
      ...context?.attributes,
      "k8s.namespace.name": object.metadata.namespace,
      "errand.kind": object.kind,
      "errand.run": run.name,
      "errand.cause": run.trigger.cause.type,
      "errand.outcome": phase,
      ...(why && { "errand.reason": why.reason }),
    },
    status: statusOf(run.state),
  };
  const queued = { name: "queued", position: childPosition(position, "queued"), from, to: start?.at ?? finish.at };
  const attempts = attemptsOf(run.state).filter(({ resumed }) => !resumed);
  const tries = attempts.slice(-MAX_ATTEMPT_SPANS).map((attempt) => attemptSpan(attempt, position, finish.at));
  const own = steps.filter(({ resumed }) => !resumed).map((step) => stepSpan(step, position, finish.at));
  return [whole, { ...queued, attributes: {} }, ...own, ...tries];
}

function statusOf({ phase, why }: Progress): Span["status"] {
  return phase === "Succeeded" ? { ok: true } : phase === "Failed" ? { ok: false, message: why?.message } : undefined;
}

function stepSpan(step: StepState, run: TracePosition, runEnd: Instant): Span {
  const { name = "", phase, why, finish: { at: to } = { at: runEnd } } = step;
  return {
    name,
    position: stepPosition(run, name),
    from: step.start?.at ?? to,
    to,
    attributes: { "errand.step": name, "errand.outcome": phase, ...(why && { "errand.reason": why.reason }) },
    status: statusOf(step),
  };
}

function attemptSpan(attempt: Attempt, run: TracePosition, runEnd: Instant): Span {
  const { name, index, number, createdAt, endedAt = runEnd, verdict, exitCode, why } = attempt;
  return {
    name: "attempt",
    position: attemptPosition(run, attempt),
    from: createdAt,
    // The kubelet rounds the end down to a second.
    to: Math.max(createdAt, endedAt),
    attributes: {
      "errand.attempt.name": name,
      "errand.attempt.index": String(index),
      "errand.attempt.number": String(number),
      ...(exitCode !== undefined && { "errand.attempt.exit_code": String(exitCode) }),
    },
    status: verdict === "stopped" ? undefined : { ok: verdict === "succeeded", message: why?.message },
  };
}
