/** Whether a step that has not started waits, starts or ends without running. */
import { own } from "../../model/json.js";
import { keysIn } from "../../model/keys.js";
import { isHandler, MAX_INDEXES, type Step } from "../../model/pipeline.js";
import { mostAttempts } from "../../model/plan.js";
import type { ReasonName } from "../../model/reasons.js";
import type { Ending, Outcome, Results, StepState, StoredOutput } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import { isTimeout } from "./handlers.js";
import { finishStep } from "./progress.js";

/** What has become of some steps and of all that they need. Each field names one such step. */
export interface Lineage {
  readonly unfinished?: string;
  readonly failed?: string;
  /** The run's timeout kept it from starting. */
  readonly timedOut?: string;
  readonly skipped?: string;
  /** It guards its followers, and was skipped. */
  readonly unapproved?: string;
}

export function lineageOf(needed: readonly (Lineage | undefined)[]): Lineage {
  const first = (field: keyof Lineage): string | undefined => needed.find((each) => each?.[field])?.[field];
  return {
    unfinished: first("unfinished"),
    failed: first("failed"),
    timedOut: first("timedOut"),
    skipped: first("skipped"),
    unapproved: first("unapproved"),
  };
}

/** The lineage that a step hands on to those that need it. */
export function including(state: StepState, { when }: Step, lineage: Lineage): Lineage {
  if (when === "NoFailure" && (state.phase === "Succeeded" || state.failureAllowed))
    return { ...lineage, skipped: undefined };
  if (state.unapproved && state.phase === "Skipped")
    return { ...lineage, unapproved: lineage.unapproved ?? state.name };
  const field = fieldFor(state);
  return field ? { ...lineage, [field]: lineage[field] ?? state.name } : lineage;
}

/** Marks a step that has just finished, if its failure is allowed. The end of its run and a missing approval never are. */
export function withFailureAllowed(state: StepState, { allowFailure }: Step, interrupt: Ending | undefined): StepState {
  if (!allowFailure || state.phase !== "Failed" || state.unapproved) return state;
  if (interrupt && state.why?.reason === interrupt.why.reason) return state;
  // No handler gets what it wrote, so that takes no room from later results.
  return { ...state, failureAllowed: true, partial: state.partial && { ...state.partial, results: {} } };
}

function fieldFor({ phase, why, finish, failureAllowed }: StepState): keyof Lineage | undefined {
  if (!finish) return "unfinished";
  if (failureAllowed) return undefined;
  if (phase === "Failed") return "failed";
  if (phase === "Skipped") return "skipped";
  return isTimeout(why) ? "timedOut" : undefined;
}

export interface OpeningFacts {
  readonly now: Instant;
  readonly lineage: Lineage;
  /** What keeps this step from starting, although the run goes on. */
  readonly interrupt?: Ending;
  /** The parameters, and the results so far. */
  readonly values: Results;
  /** What the run has written so far. */
  readonly outputs?: readonly StoredOutput[];
  /** The steps that have failed as allowed, by the results and the labels of the outputs that they were to give. */
  readonly forgone?: ReadonlyMap<string, string | undefined>;
  readonly hasOldRules?: boolean;
  /** How many attempts the status still has room for. */
  attemptsLeft(): number;
}

const LONGEST_VALUE_SHOWN = 40;
export const LONGEST_KEY = 253;

export function open(state: StepState, step: Step, facts: OpeningFacts): StepState {
  const next = opened(state, step, facts);
  const isPassedOver = next.finish && next.why?.reason !== "ConditionFalse";
  return step.isGuard && isPassedOver ? { ...next, unapproved: true } : next;
}

function opened(state: StepState, step: Step, facts: OpeningFacts): StepState {
  const { now, lineage, values } = facts;
  if (lineage.unfinished) return state;
  const ending = byNeeds(step, facts) ?? byCondition(step, facts) ?? byOutputs(step, facts);
  if (ending) return finishStep(state, ending, now);
  if (step.keysFrom === undefined) return { ...state, start: { at: now } };
  const text = own(values, step.keysFrom);
  if (text === undefined) return finishStep(state, noValue(step.keysFrom, facts), now);
  const unfit = (fault: string): StepState =>
    finishStep(state, end("Failed", "InvalidParallel", `keysFrom: ${step.keysFrom} ${fault}`), now);
  const keys = keysIn(text, step.keyFormat);
  if (keys.kind === "invalid") return unfit(keys.why.message);
  const fault = faultIn(keys.value, step, facts.attemptsLeft());
  return fault ? unfit(fault) : { ...state, start: { at: now }, indexes: keys.value.length };
}

function end(outcome: Outcome, reason: ReasonName, message: string): Ending {
  return { outcome, why: { reason, message } };
}

function byNeeds(
  step: Step,
  { lineage: { failed, timedOut, skipped, unapproved }, interrupt }: OpeningFacts,
): Ending | undefined {
  if (step.when === "Failure" && !failed && !timedOut)
    return end("Skipped", "NothingFailed", "No step that it needs has failed");
  if (interrupt) return { outcome: "Canceled", why: interrupt.why };
  if (isHandler(step)) return undefined;
  if (failed) return end("Skipped", "NeedFailed", `It needs step ${failed}, which failed`);
  const cause = (step.when === "NoFailure" ? undefined : skipped) ?? unapproved;
  return cause === undefined ? undefined : end("Skipped", "NeedSkipped", `It needs step ${cause}, which was skipped`);
}

function byCondition({ if: name }: Step, facts: OpeningFacts): Ending | undefined {
  const { values, hasOldRules } = facts;
  if (name === undefined) return undefined;
  const value = own(values, name);
  if (value === undefined) return noValue(name, facts);
  const word = hasOldRules ? value : value.trim().toLowerCase();
  if (word === "true") return undefined;
  if (word === "false") return end("Skipped", "ConditionFalse", `${name} is false`);
  return end("Failed", "InvalidCondition", `if: ${name} is ${shown(value)}; it must be true or false`);
}

/** The object may exist all the same, with the values of an older run. */
function byOutputs({ reads }: Step, { outputs = [], forgone }: OpeningFacts): Ending | undefined {
  const label = reads?.map(({ kind, name }) => `${kind} ${name}`).find((each) => forgone?.has(each));
  if (label) return end("Failed", "NoOutput", `It reads ${label}, which step ${forgone?.get(label)} failed to write`);
  const lacking = reads?.find(
    (read) => !read.isInherited && !outputs.some(({ kind, name }) => kind === read.kind && name === read.name),
  );
  return (
    lacking && end("Skipped", "NoOutput", `It reads ${lacking.kind} ${lacking.name}, which this run did not write`)
  );
}

function noValue(name: string, { forgone }: OpeningFacts): Ending {
  if (forgone?.has(name))
    return end("Failed", "NoResult", `It needs the result ${name}, which step ${forgone.get(name)} failed to give`);
  return end("Skipped", "NoResult", `It needs the result ${name}, which its step did not give`);
}

function faultIn(keys: readonly string[], { plan }: Step, attemptsLeft: number): string | undefined {
  const limit = Math.min(MAX_INDEXES, Math.floor(Math.max(attemptsLeft, 0) / mostAttempts(plan.retry)));
  if (keys.length > limit) {
    const cure = limit < MAX_INDEXES ? "Write fewer, or lower retry.maxAttempts" : "Write fewer";
    return `has ${keys.length} keys; this step has room for ${limit}. ${cure}`;
  }
  const seen = new Set<string>();
  for (const key of keys) {
    if (key.length > LONGEST_KEY) return `has a key of over ${LONGEST_KEY} characters. Write one key a line`;
    if (seen.has(key)) return `has the key ${shown(key)} twice. Write each once`;
    seen.add(key);
  }
  return undefined;
}

function shown(value: string): string {
  return JSON.stringify(value.length > LONGEST_VALUE_SHOWN ? `${value.slice(0, LONGEST_VALUE_SHOWN)}…` : value);
}
