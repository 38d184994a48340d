/** Runs as plain JSON. */

import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import type { OwnedRun } from "../dialects/contract/definitions.js";
import type { Address, KubeObject } from "../kube/objects.js";
import { type ApprovalState, awaitsApproval } from "../model/approval.js";
import { own } from "../model/json.js";
import { keysIn } from "../model/keys.js";
import type { Step } from "../model/pipeline.js";
import type { Plan } from "../model/plan.js";
import { workloadLabel } from "../model/rollout.js";
import { type Attempt, attemptsOf, peopleOf, RESULTS, type Run, type StepState } from "../model/run.js";
import { namedSteps } from "../model/stored/run.js";
import { formatOptional, formatTime, type Instant } from "../model/time.js";
import { EMPTY_CLUSTER } from "./cluster-reader.js";
import type { AttemptSummary, RunBrief, RunDetail, RunSummary, StepSummary, Values } from "./types.js";

export function runIn({ dialect }: ClientAdapter, object: KubeObject): OwnedRun | undefined {
  const run = dialect.runs.read(object, EMPTY_CLUSTER);
  return run && { ...run, object };
}

/** Creation times are in whole seconds, so the order of arrival and of starting break ties. */
export function newestFirst(a: Run, b: Run): number {
  const turn = ({ state }: Run): number =>
    state.start?.logicalTime ?? state.finish?.logicalTime ?? Number.MAX_SAFE_INTEGER;
  return b.createdAt - a.createdAt || turn(b) - turn(a) || (a.name < b.name ? 1 : -1);
}

export function summarizeRun({ dialect }: ClientAdapter, run: OwnedRun): RunSummary {
  const { state, trigger, object } = run;
  const waiting = state.steps.find(awaitsApproval);
  const { approval } = waiting ?? state;
  return {
    dialect: dialect.name,
    kind: object.kind,
    namespace: object.metadata.namespace,
    name: run.name,
    definition: run.definition,
    phase: state.phase,
    reason: state.why?.reason,
    message: state.why?.message || undefined,
    cause: trigger.cause,
    parent: run.parent && { run: run.parent.name, step: run.parent.step },
    ...peopleOf(run),
    approval: approval && { ...summarizeApproval(approval), step: waiting?.name },
    key: run.key,
    backfill: trigger.backfill,
    slow: state.slow,
    resumes: run.resumes,
    redone: run.redone,
    createTime: formatTime(run.createdAt),
    scheduledTime: formatOptional(trigger.slot ?? trigger.repeats),
    startAfter: formatOptional(run.startAfter),
    startTime: formatOptional(state.start?.at),
    finishTime: formatOptional(state.finish?.at),
  };
}

function summarizeApproval({ count, expiresAt, digest }: ApprovalState): NonNullable<RunSummary["approval"]> {
  return { count, expireTime: formatTime(expiresAt), digest };
}

export function briefOf({ name, state, trigger }: Run): RunBrief {
  return {
    name,
    phase: state.phase,
    reason: state.why?.reason,
    cause: trigger.cause.type,
    startTime: formatOptional(state.start?.at),
    finishTime: formatOptional(state.finish?.at),
  };
}

/** `run` must come from the whole object: the caches drop much of a finished one. */
export function detailOfRun(adapter: ClientAdapter, run: OwnedRun): RunDetail {
  const { work, results, outputs = [] } = run.state;
  const plan = work === undefined ? undefined : adapter.dialect.runs.plan(run.object, work, EMPTY_CLUSTER);
  const planned = new Map(plan?.steps.map((step) => [step.name, step]));
  const keys = new Map(plan?.steps.map((step) => [step.name, keysOf(step, { ...plan.parameters, ...results })]));
  return {
    ...summarizeRun(adapter, run),
    parameters: adapter.resolvedParametersOf?.(run.object) ?? adapter.parametersOf(run.object),
    indexes: planned.get(undefined)?.plan.indexes,
    steps: namedSteps(run.state)?.map((step) => summarizeStep(step, planned.get(step.name))),
    results,
    attempts: attemptsOf(run.state).map((attempt) =>
      summarizeAttempt(attempt, planned.get(attempt.step), keys.get(attempt.step)?.(attempt.index)),
    ),
    outputs,
  };
}

/** A run that was asked for, and that no object holds: it is yet to be made, or has been pruned. */
export function unstoredRun({ dialect }: ClientAdapter, at: Address, definition: string, now: Instant): RunDetail {
  return {
    ...{ dialect: dialect.name, kind: dialect.runs.resource.kind, ...at, definition },
    ...{ phase: "Queued", cause: { type: "Manual", message: "Asked for" }, createTime: formatTime(now) },
    ...{ parameters: {}, attempts: [], outputs: [] },
  };
}

function keysOf({ keysFrom, keyFormat, plan }: Step, values: Values): Plan["keyOf"] {
  const text = keysFrom === undefined ? undefined : own(values, keysFrom);
  const keys = text === undefined ? undefined : keysIn(text, keyFormat);
  return keys?.kind === "ok" ? (index) => keys.value[index] : plan.keyOf;
}

function summarizeStep(state: StepState, step: Step | undefined): StepSummary {
  const { name = "", phase, why, indexes, start, finish, resumed, approval, failureAllowed } = state;
  return {
    name,
    needs: step?.needs ?? [],
    when: step?.when ?? "Success",
    undoes: step?.undoes,
    failureAllowed,
    errand: step?.plan.kind === "Child" ? step.plan.definition : undefined,
    approval: approval && { ...summarizeApproval(approval), approvedBy: approval.by },
    phase,
    reason: why?.reason,
    message: why?.message || undefined,
    indexes: step?.keysFrom === undefined ? step?.plan.indexes : indexes,
    startTime: formatOptional(start?.at),
    finishTime: formatOptional(finish?.at),
    resumed,
  };
}

function summarizeAttempt(attempt: Attempt, planned: Step | undefined, key: string | undefined): AttemptSummary {
  const { name, step, index, number, resumed, verdict, why, exitCode, logTail, ...times } = attempt;
  const target = planned?.plan.kind === "Restart" ? planned.plan.restarts[index] : undefined;
  return {
    name,
    step,
    index,
    key,
    number,
    resumed,
    phase: verdict ? RESULTS[verdict] : times.startedAt === undefined ? "Pending" : "Running",
    reason: why?.reason,
    message: why?.message || undefined,
    exitCode,
    restarts: target && workloadLabel(target),
    run: planned?.plan.kind === "Child" ? name : undefined,
    logTail: logTail || undefined,
    createTime: formatTime(times.createdAt),
    startTime: formatOptional(times.startedAt),
    finishTime: formatOptional(times.endedAt),
  };
}
