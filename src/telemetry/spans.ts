/** A run's trace is made once it has finished, from its stored times, so a restart in between loses nothing. */
import type { KubeObject } from "../kube/objects.js";
import type { Attributes } from "../model/measurement.js";
import { type Attempt, type AttemptId, attemptsOf, type Run, type StepState } from "../model/run.js";
import { namedSteps } from "../model/stored/run.js";
import type { Instant } from "../model/time.js";
import { childContext, formatTraceparent, runContext, type SpanContext } from "./traceparent.js";

interface Traced {
  readonly object: KubeObject;
  readonly run: Run;
  /** What the run's dialect adds. */
  readonly context?: { readonly parent?: string | undefined; readonly attributes: Attributes } | undefined;
}

export interface Span {
  readonly name: string;
  readonly position: SpanContext;
  readonly isRun?: true;
  readonly from: Instant;
  readonly to: Instant;
  readonly attributes: Attributes;
  readonly status?: { readonly ok: boolean; readonly message?: string | undefined } | undefined;
}

/** With more attempts than this, only the newest get a span. */
export const MAX_ATTEMPT_SPANS = 200;

function spanContextOf({ object: { metadata }, run, context }: Traced): SpanContext {
  // A definition that holds its runs in its own status has one UID for them all.
  const identity = `${metadata.uid}/${run.trigger.sequence ?? ""}`;
  return runContext(identity, context?.parent ?? metadata.annotations?.traceparent);
}

function stepContext(run: SpanContext, step: string | undefined): SpanContext {
  return step === undefined ? run : childContext(run, `step/${step}`);
}

function attemptContext(run: SpanContext, { step, index, number }: AttemptId): SpanContext {
  return childContext(stepContext(run, step), `${index}/${number}`);
}

/** For `TRACEPARENT`: the spans of a task become children of its attempt's. */
export function attemptTraceparent(traced: Traced, attempt: AttemptId): string {
  return formatTraceparent(attemptContext(spanContextOf(traced), attempt));
}

export function spansOf(traced: Traced): Span[] {
  const { object, run, context } = traced;
  const { phase, why, start, finish } = run.state;
  const steps = namedSteps(run.state) ?? [];
  const position = spanContextOf(traced);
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
  const queued = { name: "queued", position: childContext(position, "queued"), from, to: start?.at ?? finish.at };
  const attempts = attemptsOf(run.state).filter(({ resumed }) => !resumed);
  const tries = attempts.slice(-MAX_ATTEMPT_SPANS).map((attempt) => attemptSpan(attempt, position, finish.at));
  const own = steps.filter(({ resumed }) => !resumed).map((step) => stepSpan(step, position, finish.at));
  return [whole, { ...queued, attributes: {} }, ...own, ...tries];
}

function statusOf({ phase, why }: Pick<StepState, "phase" | "why">): Span["status"] {
  return phase === "Succeeded" ? { ok: true } : phase === "Failed" ? { ok: false, message: why?.message } : undefined;
}

function stepSpan(step: StepState, run: SpanContext, runEnd: Instant): Span {
  const { name = "", phase, why, finish: { at: to } = { at: runEnd } } = step;
  return {
    name,
    position: stepContext(run, name),
    from: step.start?.at ?? to,
    to,
    attributes: { "errand.step": name, "errand.outcome": phase, ...(why && { "errand.reason": why.reason }) },
    status: statusOf(step),
  };
}

function attemptSpan(attempt: Attempt, run: SpanContext, runEnd: Instant): Span {
  const { name, index, number, createdAt, endedAt = runEnd, verdict, exitCode, why } = attempt;
  return {
    name: "attempt",
    position: attemptContext(run, attempt),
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
