/** What a started run does next. Each choice is stored before it is acted on, so a crash repeats only the act. */
import { FINALIZER, hasOurFinalizer } from "../../model/marks.js";
import type { Plan } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Attempt, AttemptId, Ending, RunState } from "../../model/run.js";
import { earliest, type Instant } from "../../model/time.js";
import { replacement } from "../admission/gates.js";
import { placeAs } from "../admission/place.js";
import { cancellation } from "../admission/waiting.js";
import {
  type Action,
  adoptionOf,
  adoptionRetryAt,
  finishing,
  type LocalFacts,
  type RunDecision,
  type RunFacts,
} from "./decision.js";
import { type Expected, withExpected } from "./expectations.js";
import { attemptToSave, endingAfter, endingAfterCut } from "./outputs.js";
import { CREATE_GRACE_MS, type Denial, PATIENCE_MS, RECHECK_MS, retryAt, saveHangsAt } from "./patience.js";
import { advance, clip, conclusion, finish, refuse } from "./progress.js";
import { mustStop, stopOf } from "./stopping.js";
import { type ObservedWorkload, resourceOf } from "./workload.js";

const WITHDRAW_CREATES: Action = { kind: "withdraw", graceMs: CREATE_GRACE_MS.gates };

/** What follows from a run's frozen work. */
export interface Planned {
  readonly plan: Plan;
  readonly nameOf: (id: AttemptId) => string;
}

/** The workloads of a run's attempts, by attempt name. */
export interface Workloads {
  readonly observed: ReadonlyMap<string, ObservedWorkload>;
  /** A direct read found none. An absence from the cache alone proves nothing. */
  readonly gone: ReadonlySet<string>;
  /** One exists that the watch does not show, as when its labels were removed. */
  readonly unwatched: boolean;
  readonly expected: Expected;
}

export const NO_WORKLOADS: Workloads = { observed: new Map(), gone: new Set(), unwatched: false, expected: new Map() };

export interface ProgressFacts extends RunFacts, Planned, Workloads {}

type Snapshot = ProgressFacts & LocalFacts;

export function decideProgress(snapshot: Snapshot): RunDecision {
  const { run, object, controls, now, plan, nameOf, observed, gone, replies } = snapshot;
  const place = placeAs("holding", snapshot);
  const deleted = object.metadata.deletionTimestamp !== undefined;
  const known = withExpected(run.state, snapshot.expected);
  const interrupt = cancellation(controls, deleted, now) ?? replacement(place, snapshot.queueAt);
  const awaitsCreates = now < createsAwaitedUntil(snapshot);
  const { state, wakeAt } = advance(replies.createsRefused ? refuse(known, replies.createsRefused) : known, {
    now,
    plan,
    nameOf,
    interrupt: interrupt ?? (replies.adoptionRefused && { outcome: "Failed", why: replies.adoptionRefused }),
    sighting: ({ name, uid }) => (gone.has(name) && (uid || !awaitsCreates) ? "gone" : observed.get(name)?.observation),
  });
  if (replies.statusDenied) return withoutStatus(snapshot, state, replies.statusDenied);
  const ending = conclusion(state);
  const next = ending ? conclude(snapshot, state, ending, interrupt) : carryOn(snapshot, state);
  if (replies.statusRefused) return { place, ...withLeastStatus(snapshot, state, next, replies.statusRefused) };
  const cancelAt = (controls.cancelAt ?? 0) > now ? controls.cancelAt : undefined;
  const recheckAt = snapshot.unwatched ? now + RECHECK_MS : undefined;
  return { place, stages: next.stages, wakeAt: earliest([wakeAt, next.wakeAt, cancelAt, recheckAt]) };
}

/** Until then, that a workload does not exist yet says nothing of whether it will. */
function createsAwaitedUntil({ underway }: Snapshot): Instant {
  if (underway?.task !== "createWorkloads") return Number.NEGATIVE_INFINITY;
  return (underway.withdrawnAt ?? Number.POSITIVE_INFINITY) + CREATE_GRACE_MS.open;
}

/** Nothing can be stored, so nothing is done. But a run that has nothing left to do keeps no other waiting. */
function withoutStatus(snapshot: Snapshot, state: RunState, { since }: Denial): RunDecision {
  const { plan, now, underway } = snapshot;
  const mayYetSave = attemptToSave(state, plan) && now < since + PATIENCE_MS.status;
  const isOver = conclusion(state) && !underway && !mayYetSave;
  return { place: placeAs(isOver ? "blocked" : "holding", snapshot), stages: [], wakeAt: retryAt(since, now) };
}

/** Finishes the run without its work and its attempts. Its cleanup stops what still runs, which fills its gates till then. */
function withLeastStatus(snapshot: Snapshot, state: RunState, { stages }: RunDecision, why: Reason): RunDecision {
  const [finished] = stages
    .flat()
    .flatMap((action) => (action.kind === "storeState" && action.state.finish ? action.state : []));
  const last = finished ?? finish(state, { outcome: "Failed", why }, snapshot.now, snapshot.ticket);
  return finishing(snapshot, { ...last, work: undefined, attempts: [] });
}

/** Nothing of the run is left running. It finishes once its outputs are stored. */
function conclude(snapshot: Snapshot, state: RunState, ending: Ending, interrupt: Ending | undefined): RunDecision {
  const { plan, now, ticket, underway } = snapshot;
  const { saved, saveDelayed } = snapshot.replies;
  const attempt = attemptToSave(state, plan);
  if (!attempt) return finishing(snapshot, finish(state, ending, now, ticket));
  if (saved) {
    const outputs = saved.stored.length > 0 ? saved.stored : undefined;
    return finishing(snapshot, finish({ ...state, outputs }, endingAfter(ending, saved), now, ticket));
  }
  if (saveDelayed) {
    const store: Action = { kind: "storeState", state: { ...state, why: clip(saveDelayed) }, urgent: true };
    return { stages: [[store]], wakeAt: retryAt(attempt.endedAt ?? now, now) };
  }
  const store: Action = { kind: "storeState", state, urgent: true };
  const storing = [...logToFollow(snapshot, attempt), store];
  if (underway?.task === "createWorkloads") return { stages: [[WITHDRAW_CREATES, ...storing]] };
  // Only a deletion gives up a save: the task's result, such as a new password, cannot be had again.
  const wish = snapshot.object.metadata.deletionTimestamp ? interrupt : undefined;
  if (!underway) {
    const save: Action = { kind: "saveOutputs", attempt, plan, interrupted: wish !== undefined };
    const hangsAt = saveHangsAt(now, snapshot.firstSave ?? { at: now, interrupted: save.interrupted });
    return { stages: [storing, [save]], wakeAt: wish ? hangsAt : undefined };
  }
  if (!wish) return { stages: [] };
  const hangsAt = saveHangsAt(underway.since, snapshot.firstSave);
  if (now < hangsAt) return { stages: [], wakeAt: hangsAt };
  const { stages, wakeAt } = finishing(snapshot, finish(state, endingAfterCut(ending, wish), now, ticket));
  return { stages: [[{ kind: "withdraw", graceMs: 0 }], ...stages], wakeAt };
}

function carryOn(snapshot: Snapshot, state: RunState): RunDecision {
  const { plan, now, observed, expected, replies, underway } = snapshot;
  const toSave = attemptToSave(state, plan);
  const following = toSave ? logToFollow(snapshot, toSave) : [];
  const adoption = adoptionOf(snapshot, true);
  const stopped = newlyStopped(snapshot.run.state, state);
  // Each new workload is news, and one write after the last create tells it all. Only a stop cannot wait for that.
  if (underway && underway.withdrawnAt === undefined && !state.ending && stopped.length === 0)
    return { stages: [[...following, ...adoption]], wakeAt: adoptionRetryAt(snapshot) };

  const unborn = state.attempts.filter(({ name, uid, verdict }) => !uid && !verdict && !observed.has(name));
  const hasTried = replies.createsRefused !== undefined;
  const store: Action = {
    kind: "storeState",
    state,
    urgent: unborn.length > 0 || state.ending !== undefined,
    awaited: hasTried ? undefined : [...expected.values()].map(({ at }) => at),
  };
  const create: Action[] =
    unborn.length > 0 && !hasTried && !underway ? [{ kind: "createWorkloads", attempts: unborn, plan }] : [];
  const withdraw = underway && (state.ending || stopped.some(({ uid }) => !uid)) ? [WITHDRAW_CREATES] : [];
  const awaitedUntil = (underway?.withdrawnAt ?? (withdraw.length > 0 ? now : 0)) + CREATE_GRACE_MS.open;
  const tending = state.attempts.map((attempt) => tend(snapshot, attempt, attempt === toSave));
  const waitingSince = earliest(unborn.map(({ createdAt }) => createdAt)) ?? now;
  return {
    stages: [
      [...withdraw, ...following, store],
      // No pod waits for the run's finalizer: if the run is deleted first, its pods keep its gates until they are gone.
      [...create, ...adoption, ...tending.flatMap(({ actions }) => actions)],
    ],
    wakeAt: earliest([
      hasTried ? retryAt(waitingSince, now) : undefined,
      awaitedUntil > now ? awaitedUntil : undefined,
      adoptionRetryAt(snapshot),
      ...tending.map(({ wakeAt }) => wakeAt),
    ]),
  };
}

/** Attempts keep their places in the list. */
function newlyStopped(stored: RunState, { attempts }: RunState): Attempt[] {
  return attempts.filter(({ verdict }, place) => verdict === "stopped" && stored.attempts[place]?.verdict !== verdict);
}

/** Stops an attempt's workload if its verdict calls for that, and lets go of one whose result is stored. */
function tend(snapshot: Snapshot, attempt: Attempt, keep: boolean): { actions: Action[]; wakeAt?: Instant } {
  const observed = snapshot.observed.get(attempt.name);
  if (!observed) return { actions: [] };
  const { workload, observation } = observed;
  const release = attempt.endedAt !== undefined && !keep ? releaseOf(workload) : [];
  if (!mustStop(attempt, observation)) return { actions: release };
  const stop = stopOf(workload, snapshot.plan, snapshot.now);
  if (stop.kind === "wait") return { actions: release, wakeAt: stop.until };
  return { actions: [{ kind: "stopWorkload", workload, stop }, ...release] };
}

export function releaseOf(workload: ObservedWorkload["workload"]): Action[] {
  if (!hasOurFinalizer(workload)) return [];
  return [{ kind: "removeFinalizer", resource: resourceOf(workload), object: workload, finalizer: FINALIZER }];
}

/** Someone is deleting the pod, and with it the log that holds its output. */
function logToFollow({ observed }: Snapshot, { name }: Attempt): Action[] {
  const [pod] = observed.get(name)?.pods ?? [];
  return pod?.metadata.deletionTimestamp ? [{ kind: "followLog", pod }] : [];
}
