/** docs/steps.md: which steps and indexes of a run must run, with which values, and how each must end. */
import { taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import {
  attemptBreaches,
  attemptsOf,
  hasTimedOut,
  isLossExcused,
  outcomeOfIndexes,
  podOf,
  stopsOf,
} from "./attempts.js";
import { argumentsOf, callBreaches, childOf } from "./children.js";
import { choiceBreaches, hasUnfitValue, isAllowedFailure } from "./choices.js";
import {
  chainOf,
  type Doer,
  editionFor,
  endOf,
  isDone,
  type Pod,
  parametersOf,
  type Run,
  scheduledTimeOf,
  statusOf,
  variablesOf,
} from "./ledger.js";
import { indexVariablesOf, isPause, keysOf, type Step } from "./plan.js";
import { type Breaches, type Facts, listed } from "./rules.js";
import { denialsOf, isUngranted, shownBreaches } from "./step-approvals.js";

type Values = Record<string, string | undefined>;

/** Goes through the steps of a run that has ended, in order, and adds what each did to `run.work`. */
export function* stepBreaches(run: Run, facts: Facts): Breaches {
  const { steps } = editionFor(run);
  for (const step of steps) {
    if (!run.takenOver.has(step.name) || run.askedAgain.has(step.name)) yield* breachesOf(run, step, facts);
  }
  const { phase, results = {} } = run.object.status;
  const outcome = outcomeAmong(run, steps);
  if (phase !== outcome)
    yield [phase === "Succeeded" ? "P9" : "Steps", `is ${phase}, but its steps make it ${outcome}`];
  for (const [name, value] of Object.entries(resultsOf(run, steps)))
    if (results[name] !== value) yield ["P9", `has ${results[name]} as result ${name}, and not ${value}`];
}

function* breachesOf(run: Run, step: Step, facts: Facts): Breaches {
  const { phase, reason, startTime, indexes } = statusOf(run, step);
  const title = step.name ? `step ${step.name}` : "its work";
  const isStopped = stopsOf(run, step, facts).includes(reason);
  const values = { ...parametersOf(run), ...resultsOf(run, step.ancestors) };
  const keys = keysOf(step, values);
  const obstacles = obstaclesOf(run, step, values, keys);
  const attempts = attemptsOf(run, step);
  if (obstacles.length > 0 && (attempts.length > 0 || !(obstacles.includes(`${phase} ${reason}`) || isStopped)))
    return yield ["Steps", `has ${title} ${phase} (${reason}), but it must not run, as ${listed(obstacles)}`];
  if (obstacles.length > 0 || !keys) return;
  if (phase === "Skipped") return yield ["P9", `skipped ${title} (${reason}), which must run`];
  if (isUngranted(run, step)) {
    if (!isStopped && !(phase === "Failed" && denialsOf(run, step).includes(reason)))
      yield ["Approvals", `has ${title} ${phase} (${reason}), which was neither approved, rejected nor expired`];
    return;
  }
  if (step.approval) yield* shownBreaches(run, step, resultsOf(run, step.ancestors));
  if (isPause(step) || run.takenOver.has(step.name)) {
    if (phase !== "Succeeded") yield ["Approvals", `has ${title} ${phase} (${reason}), although it was approved`];
    return;
  }
  if (step.spec.parallel?.keysFrom && startTime && indexes !== keys.length)
    yield ["Status", `says that ${title} has ${indexes} indexes, and not ${keys.length}`];

  if (
    hasUnfitValue(
      step,
      keys.map((key, index) => ({ ...values, ...indexVariablesOf(step, key, index) })),
    )
  ) {
    if (attempts.some((attempt) => podOf(run, attempt)) || !(isStopped || phase === "Failed"))
      yield ["P9", `has ${title} ${phase} (${reason}), but a value of it does not fit`];
    return;
  }
  yield* attemptBreaches(run, step, facts);
  const done = run.work.get(step.name) ?? new Map();
  run.work.set(step.name, done);
  for (const attempt of attempts) {
    const [key, pod, child] = [keys[attempt.index], podOf(run, attempt), childOf(run, attempt)];
    const own = { ...values, ...indexVariablesOf(step, key, attempt.index) };
    if (done.has(key)) yield ["P9", `ran ${attempt.name}, whose index had succeeded`];
    if (attempt.result === "Succeeded") done.set(key, pod ?? child);
    if (pod) yield* podBreaches(run, step, pod, own);
    if (child) run.calls.set(`${step.name}/${key}`, child);
    if (step.spec.errand) yield* callBreaches(run, step, attempt, key, own);
  }
  const ranOut = reason === "RunTimeout" && startTime;
  const due = isStopped ? (ranOut ? "Failed" : "Canceled") : outcomeOfIndexes(run, step, keys, [...done.keys()]);
  const lacksValue =
    step.spec.errand && reason === "InvalidVariable" && !argumentsOf(run, step, { ...values, ERRAND_KEY: "any" });
  const cameLate = step.spec.errand && succeededTooLate(run, step, facts);
  const isExcused =
    phase === "Failed" && (lacksValue || cameLate || isLossExcused(run, reason) || reason === "RestartInDoubt");
  if (phase !== due && !isExcused)
    yield [
      phase === "Succeeded" ? "P9" : "Steps",
      `has ${title} ${phase} (${reason}), but it must be ${due ?? "tried"}`,
    ];
}

/** A child that has timed out may still succeed before it hears of that. Its step has failed all the same. */
function succeededTooLate(run: Run, step: Step, facts: Facts): boolean {
  // Where any success will do, the step is named after its first failure, which may be another index's.
  const reason = step.spec.parallel?.until === "AnySucceeds" ? "AttemptTimeout" : statusOf(run, step).reason;
  return attemptsOf(run, step).some(
    ({ result, createTime }) => result === "Succeeded" && hasTimedOut(run, step, { reason, createTime }, facts),
  );
}

/** The ways in which the step may end without running. It must run if there is none. */
function obstaclesOf(run: Run, step: Step, values: Values, keys: string[] | undefined): string[] {
  const { when, ancestors, reads, spec } = step;
  const outcome = outcomeAmong(run, ancestors);
  const condition = spec.if ? values[spec.if]?.trim().toLowerCase() : "true";
  const names = [condition === undefined && spec.if, !keys && spec.parallel.keysFrom];
  const lacking = ancestors.filter((source) => source.spec.results?.some((name: string) => names.includes(name)));
  const skips = {
    NothingFailed: when === "Failure" && outcome !== "Failed",
    NeedFailed: !step.isHandler && outcome !== "Succeeded",
    NeedSkipped:
      (when === "Success" && followsSkip(run, step)) || (!step.isHandler && followsSkippedApproval(run, step)),
    ConditionFalse: condition === "false",
    NoResult: lacking.some((source) => !isAllowedFailure(run, source)),
    NoOutput: reads.some((writer) => !lastToDo(run, writer) && !isAllowedFailure(run, writer)),
  };
  const isDue = !skips.NothingFailed && !skips.NeedFailed && !skips.NeedSkipped;
  const failures = {
    NoResult: isDue && !skips.ConditionFalse && lacking.some((source) => isAllowedFailure(run, source)),
    NoOutput: isDue && !skips.ConditionFalse && reads.some((writer) => isAllowedFailure(run, writer)),
    InvalidCondition: isDue && !["true", "false", undefined].includes(condition),
    InvalidParallel: keys && new Set(keys).size < keys.length && !Object.values(skips).some(Boolean),
  };
  return Object.entries({ Skipped: skips, Failed: failures }).flatMap(([phase, reasons]) =>
    Object.entries(reasons).flatMap(([reason, holds]) => (holds ? `${phase} ${reason}` : [])),
  );
}

/** The run itself or, if the step was to run again and did not succeed, one that it resumes. */
function lastToDo(run: Run, step: Step): Run | undefined {
  return chainOf(run).find((each) => isDone(each, step));
}

/** Only its own `if` can waive an approval. */
function followsSkippedApproval(run: Run, { ancestors }: Step): boolean {
  return ancestors.some((step) => {
    const { phase, reason } = statusOf(run, step);
    return step.approval && phase === "Skipped" && reason !== "ConditionFalse";
  });
}

function followsSkip(run: Run, { needs }: Step): boolean {
  return needs.some((need) => {
    const { phase } = statusOf(run, need);
    return phase === "Skipped" || (need.when !== "NoFailure" && followsSkip(run, need));
  });
}

function outcomeAmong(run: Run, steps: readonly Step[]): string {
  const all = steps.filter((step) => !isAllowedFailure(run, step)).map((step) => statusOf(run, step));
  if (all.some(({ phase, reason }) => phase === "Failed" || reason === "RunTimeout")) return "Failed";
  return all.some(({ phase }) => phase === "Canceled") ? "Canceled" : "Succeeded";
}

/** Of those of the steps that have succeeded. */
function resultsOf(run: Run, steps: readonly Step[]): Values {
  const results: Values = {};
  for (const step of steps.filter((each) => isDone(run, each))) {
    const keys = keysOf(step, { ...parametersOf(run), ...results }) ?? [];
    Object.assign(
      results,
      gathered(
        step,
        keys.map((key) => run.work.get(step.name)?.get(key)),
      ),
    );
  }
  return results;
}

function gathered({ spec }: Step, pods: readonly (Doer | undefined)[]): Values {
  const textOf = (name: string): string | undefined =>
    spec.parallel ? JSON.stringify(pods.map((pod) => pod?.wrote?.[name] ?? null)) : pods[0]?.wrote?.[name];
  return Object.fromEntries((spec.results ?? []).map((name: string) => [name, textOf(name)]));
}

/** What a handler is told. It leaves out results that a stop or a deletion has put in doubt. */
function toldOf(run: Run, { ancestors }: Step): Values {
  const failed = ancestors.filter((step) => statusOf(run, step).phase === "Failed" && !isAllowedFailure(run, step));
  const told: Values = {
    ERRAND_OUTCOME: outcomeAmong(run, ancestors),
    ERRAND_FAILED_STEPS: run.object.status.steps
      .flatMap(({ name }: Json) => (failed.some((step) => step.name === name) ? name : []))
      .join("\n"),
  };
  for (const step of failed) {
    const attempts = attemptsOf(run, step);
    const pods = attempts.map((attempt) => podOf(run, attempt));
    const isPlain = ({ result, reason }: Json): boolean => result === "Succeeded" || reason === "Error";
    if (attempts.length === 0 || !attempts.every(isPlain) || pods.some((pod) => pod?.isDeleted)) continue;
    const keys = keysOf(step, { ...parametersOf(run), ...resultsOf(run, step.ancestors) }) ?? [];
    const lastOf = (key: string, index: number): Doer | undefined =>
      pods[attempts.findLastIndex((attempt) => attempt.index === index)] ?? run.work.get(step.name)?.get(key);
    Object.assign(told, gathered(step, keys.map(lastOf)));
  }
  return told;
}

/** The pod ran this run's task, on this run's values, after all that it needs. */
function* podBreaches(run: Run, step: Step, pod: Pod, values: Values): Breaches {
  const { name } = pod.object.metadata;
  if (taskTextOf(pod.object.spec) !== JSON.stringify(step.task)) yield ["P9", `ran another revision's task in ${name}`];
  yield* choiceBreaches(run, step, pod, values);
  const variables = variablesOf(pod);
  const due = { ...values, ...(step.task?.asksWhatFailed && toldOf(run, step)) };
  for (const [variable, value] of Object.entries(due)) {
    if ((variables[variable] ?? "") !== (value ?? ""))
      yield ["P9", `gave ${name} ${variable}=${JSON.stringify(variables[variable])}, and not ${JSON.stringify(value)}`];
  }
  const slot = variables.ERRAND_SCHEDULED_AT;
  if ((slot && Date.parse(slot)) !== scheduledTimeOf(run)) yield ["P9", `gave ${name} the wrong slot, ${slot}`];
  for (const writer of pod.execution ? step.reads : []) {
    const token = lastToDo(run, writer)?.work.get(writer.name)?.get("")?.object.metadata.uid;
    if (!run.deleted && !pod.execution?.input.split(",").includes(token))
      yield ["P9", `gave ${name} the Secret of another run`];
  }
  const live = step.ancestors.filter((need) =>
    attemptsOf(run, need).some(
      (attempt) => endOf(podOf(run, attempt) ?? childOf(run, attempt) ?? { ended: 0 }) > pod.made,
    ),
  );
  if (live.length > 0)
    yield ["Steps", `made ${name} while ${listed(live.map((need) => need.name))}, which it needs, was live`];
}

/** For each write of the status: once a run is canceled or deleted, only what must still run starts. */
export function* stopBreaches(run: Run, before: Json, { ledger }: Facts): Breaches {
  for (const { name, when } of editionFor(run).steps) {
    const isToldToEnd = before.metadata.deletionTimestamp || (before.spec.cancel && when !== "Always");
    if (isToldToEnd && run.stepStarts.get(name) === ledger.now) yield ["Steps", `started step ${name} after a cancel`];
  }
}
