/** A step whose attempts are pods or Jobs. Each choice is stored before it is acted on, so a crash repeats only the act. */

import type { WorkloadPlan } from "../../../model/plan.js";
import { clip, type Reason } from "../../../model/result.js";
import type { Attempt, Ending, StepState } from "../../../model/run.js";
import type { Saved } from "../../../model/save.js";
import { earliest, type Instant } from "../../../model/time.js";
import type { Observation } from "../../observe/observation.js";
import type { AttemptRules } from "../attempt.js";
import { failureOf, hasRefusedResults } from "../indexes.js";
import { awaitingTails, withTails } from "../log-tails.js";
import { attemptToSave, endingAfter, endingAfterCut } from "../outputs.js";
import { CREATE_GRACE_MS, retryAt, saveHangsAt } from "../patience.js";
import { awaitingEvents, type EventsRead, withEvents } from "../pod-events.js";
import { advance, type CreateRefusal, conclusion, finishStep, refuse } from "../progress.js";
import { awaitsResults, gather, type ResultsRead } from "../results.js";
import { mustStop, releaseOf, stopOf } from "../stopping.js";
import { recall, vanished, withExpected } from "../workload.js";
import type { Call, StepAction, StepDecision, StepFacts } from "./step.js";

/** Each pod's files are held in memory until its results are stored. */
const RESULTS_AT_ONCE = 16;

type Facts = StepFacts<WorkloadPlan, WorkloadReplies>;
type WorkloadAction = StepAction | WorkloadCall;

export type WorkloadCall =
  | Call<"createWorkloads", WorkloadPlan>
  | Call<"readEvents", WorkloadPlan>
  | Call<"readLogTails", WorkloadPlan>
  | (Call<"readResults", WorkloadPlan> & { readonly interrupted: boolean })
  | (Omit<Call<"saveOutputs", WorkloadPlan>, "attempts"> & {
      readonly attempt: Attempt;
      readonly interrupted: boolean;
    });

export interface WorkloadReplies {
  /** By attempt name. Present, even if empty, when some create did not bring its workload into the cache. */
  readonly createsRefused?: ReadonlyMap<string, CreateRefusal>;
  readonly eventsRead?: EventsRead;
  readonly logTails?: ReadonlyMap<string, string>;
  readonly resultsRead?: ResultsRead;
  readonly saved?: Saved;
  /** The save failed in a way that can pass. */
  readonly saveDelayed?: Reason;
}

export function decideWorkloads(stored: StepState, facts: Facts): StepDecision<WorkloadCall> {
  const { now, plan, nameOf, interrupt, workloads, replies } = facts;
  if (stored.finish) return { state: stored, ...stopAndRelease(stored, facts) };
  const known = withExpected(replies.logTails ? withTails(stored, replies.logTails) : stored, workloads.expected);
  const refused = replies.createsRefused ? refuse(known, replies.createsRefused) : known;
  const told = replies.resultsRead ? gather(refused, plan, replies.resultsRead, facts.resultRoom()) : refused;
  const sighting = (attempt: Attempt): Observation | undefined => sightingOf(attempt, facts);
  const { state, wakeAt } = advance(told, { now, plan: rulesOf(plan), nameOf, interrupt, sighting });
  const ending = conclusion(state);
  const next = ending ? conclude(state, ending, facts) : carryOn(stored, state, facts);
  return { ...next, wakeAt: earliest([wakeAt, next.wakeAt]), hasOutputs: attemptToSave(state, plan) !== undefined };
}

export function rulesOf(plan: WorkloadPlan): AttemptRules {
  return { ...plan, subjectOf: ({ name }) => `${plan.kind} ${name}` };
}

function sightingOf(attempt: Attempt, facts: Facts): Observation | undefined {
  const { now, plan, workloads, replies } = facts;
  if (workloads.gone.has(attempt.name) && (attempt.uid || now >= createsAwaitedUntil(facts)))
    return vanished(attempt, plan.kind);
  const observed = workloads.observed.get(attempt.name);
  return (
    observed &&
    withEvents(attempt, recall(attempt, observed.observation, now), { observed, read: replies.eventsRead }, plan, now)
  );
}

/** Until then, that a workload does not exist yet says nothing of whether it will. */
function createsAwaitedUntil({ underway, plan, deletion }: Facts): Instant {
  if (underway?.task !== "createWorkloads") return Number.NEGATIVE_INFINITY;
  // A pod that came late would run beside the handler that undoes its work. The create is cut in the end.
  if (plan.isHandled && !deletion) return Number.POSITIVE_INFINITY;
  return (underway.withdrawnAt ?? Number.POSITIVE_INFINITY) + CREATE_GRACE_MS.open;
}

function withdrawCreates({ name }: StepState): WorkloadAction {
  return { kind: "withdraw", step: name, graceMs: CREATE_GRACE_MS.gates };
}

/** Nothing of the step is left running. It finishes once its results and its outputs are stored. */
function conclude(state: StepState, decided: Ending, facts: Facts): StepDecision<WorkloadCall> {
  const { plan, now, underway, deletion, firstSave } = facts;
  const { saved, saveDelayed } = facts.replies;
  const unusable =
    decided.outcome === "Succeeded" && state.attempts.find((attempt) => hasRefusedResults(attempt, plan));
  const ending = unusable ? failureOf(unusable, rulesOf(plan)) : decided;
  const attempt = attemptToSave(state, plan);
  const interrupted = deletion !== undefined;
  const fetch: WorkloadAction | undefined =
    readResults(state, facts) ??
    readLogTails(state, facts) ??
    (attempt && { kind: "saveOutputs", step: state.name, attempt, plan, interrupted });
  if (!fetch) return finished(state, ending, facts);
  if (saved) return { ...finished(state, endingAfter(ending, saved), facts), outputs: saved.stored };
  if (saveDelayed)
    return {
      state: { ...state, why: clip(saveDelayed) },
      store: "urgent",
      wakeAt: retryAt(attempt?.endedAt ?? now, now),
    };
  const beside = logsToFollow(state, facts);
  if (underway?.task === "createWorkloads")
    return { state, store: "urgent", beside: [withdrawCreates(state), ...beside] };
  if (!underway) {
    const wakeAt = deletion && saveHangsAt(now, firstSave ?? { at: now, interrupted });
    return { state, store: "urgent", beside, after: [fetch], wakeAt };
  }
  // Only a deletion gives up a save: the task's result, such as a new password, cannot be had again.
  if (!deletion) return { state };
  const hangsAt = saveHangsAt(underway.since, firstSave);
  if (now < hangsAt) return { state, wakeAt: hangsAt };
  const cut: WorkloadAction = { kind: "withdraw", step: state.name, graceMs: 0 };
  return { ...finished(state, endingAfterCut(ending, deletion), facts), beside: [cut] };
}

function finished(state: StepState, ending: Ending, facts: Facts): StepDecision<WorkloadCall> {
  const last = finishStep(state, ending, facts.now);
  return { state: last, store: "urgent", ...stopAndRelease(last, facts) };
}

function carryOn(stored: StepState, state: StepState, facts: Facts): StepDecision<WorkloadCall> {
  const { plan, now, workloads, replies, underway } = facts;
  const following = logsToFollow(state, facts);
  const stopped = newlyStopped(stored, state);
  // Each new workload is news, and one write after the last create tells it all. Only a stop cannot wait for that.
  const isCreating = underway?.task === "createWorkloads";
  if (isCreating && underway.withdrawnAt === undefined && !state.ending && stopped.length === 0)
    return { state, beside: following };

  const uncreated = state.attempts.filter(
    ({ name, uid, verdict }) => !uid && !verdict && !workloads.observed.has(name),
  );
  const hasTried = replies.createsRefused !== undefined;
  const create: WorkloadAction | undefined =
    uncreated.length > 0 && !hasTried
      ? { kind: "createWorkloads", step: state.name, attempts: uncreated, plan }
      : undefined;
  const call = underway
    ? undefined
    : (create ?? readEvents(state, facts) ?? readResults(state, facts) ?? readLogTails(state, facts));
  const withdraws = isCreating && (state.ending !== undefined || stopped.some(({ uid }) => !uid));
  const awaitedUntil = (underway?.withdrawnAt ?? (withdraws ? now : 0)) + CREATE_GRACE_MS.open;
  const stops = stopAndRelease(state, facts);
  const waitingSince = earliest(uncreated.map(({ createdAt }) => createdAt)) ?? now;
  return {
    state,
    store: uncreated.length > 0 || state.ending ? "urgent" : "background",
    beside: [...(withdraws ? [withdrawCreates(state)] : []), ...following, ...stops.beside],
    after: [...(call ? [call] : []), ...stops.after],
    wakeAt: earliest([
      hasTried ? retryAt(waitingSince, now) : undefined,
      awaitedUntil > now ? awaitedUntil : undefined,
      stops.wakeAt,
    ]),
  };
}

/** Attempts keep their places in the list. */
function newlyStopped(stored: StepState, { attempts }: StepState): Attempt[] {
  return attempts.filter(({ verdict }, place) => verdict === "stopped" && stored.attempts[place]?.verdict !== verdict);
}

function readEvents(state: StepState, { plan, now }: Facts): WorkloadAction | undefined {
  const attempts = awaitingEvents(state, now);
  return attempts.length > 0 ? { kind: "readEvents", step: state.name, attempts, plan } : undefined;
}

function readResults(state: StepState, { plan, deletion }: Facts): WorkloadAction | undefined {
  const attempts = state.attempts
    .filter((attempt) => attempt.endedAt !== undefined && awaitsResults(attempt, state, plan))
    // After a deletion no handler runs.
    .filter(({ verdict }) => !deletion || verdict === "succeeded")
    .slice(0, RESULTS_AT_ONCE);
  if (attempts.length === 0) return undefined;
  return { kind: "readResults", step: state.name, attempts, plan, interrupted: deletion !== undefined };
}

/** A deletion does not wait for them. */
function readLogTails(state: StepState, { plan, deletion }: Facts): WorkloadAction | undefined {
  const attempts = deletion ? [] : awaitingTails(state, plan);
  return attempts.length > 0 ? { kind: "readLogTails", step: state.name, attempts, plan } : undefined;
}

/** The attempts whose pods hold something that is not stored yet. */
function withUnstoredFiles(state: StepState, plan: WorkloadPlan): Attempt[] {
  if (state.finish) return [];
  const toSave = attemptToSave(state, plan);
  return state.attempts.filter((attempt) => attempt === toSave || awaitsResults(attempt, state, plan));
}

/** Someone is deleting such a pod, and with it the log that holds its files. */
function logsToFollow(state: StepState, { plan, workloads }: Facts): WorkloadAction[] {
  return withUnstoredFiles(state, plan).flatMap(({ name }) => {
    const [pod] = workloads.observed.get(name)?.pods ?? [];
    return pod?.metadata.deletionTimestamp ? [{ kind: "followLog", pod }] : [];
  });
}

/** Stops the workloads whose verdicts call for that, and lets go of those that have nothing more to tell. */
function stopAndRelease(
  state: StepState,
  facts: Facts,
): { beside: WorkloadAction[]; after: WorkloadAction[]; wakeAt?: Instant } {
  const { plan, now, workloads, underway } = facts;
  // A create that is under way may be a second try. It is harmless only while the first one's workload has the name.
  const isCreating = underway?.task === "createWorkloads";
  const kept = new Set([...withUnstoredFiles(state, plan), ...(state.finish ? [] : awaitingTails(state, plan))]);
  const [beside, after]: [WorkloadAction[], WorkloadAction[]] = [[], []];
  const waits: (Instant | undefined)[] = [];
  for (const attempt of state.attempts) {
    const observed = workloads.observed.get(attempt.name);
    if (!observed) continue;
    const { workload, observation } = observed;
    const stop = mustStop(attempt, observation) ? stopOf(observed, plan, now) : undefined;
    if (stop?.kind === "wait") waits.push(stop.until);
    // A kubelet that hears of the annotation within moments of its own report passes it on a second sooner.
    else if (stop) (stop.kind === "tellCollector" ? beside : after).push({ kind: "stopWorkload", workload, stop });
    if (attempt.endedAt !== undefined && !kept.has(attempt) && !isCreating) after.push(...releaseOf(workload));
  }
  return { beside, after, wakeAt: earliest(waits) };
}
