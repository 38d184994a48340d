/** What a started run does next. Each choice is stored before it is acted on, so a crash repeats only the act. */
import { FINALIZER, hasOurFinalizer } from "../../model/marks.js";
import type { Plan } from "../../model/plan.js";
import type { Attempt, AttemptId, Ending, RunState } from "../../model/run.js";
import { earliest, type Instant, SECOND } from "../../model/time.js";
import { replacement } from "../admission/gates.js";
import { placeAs } from "../admission/place.js";
import { cancellation } from "../admission/waiting.js";
import { type Action, adoptionOf, finishing, type LocalFacts, type RunDecision, type RunFacts } from "./decision.js";
import { type Expected, withExpected } from "./expectations.js";
import { attemptToSave, endingAfter } from "./outputs.js";
import { advance, clip, conclusion, finish, refuse } from "./progress.js";
import { mustStop, stopOf } from "./stopping.js";
import { type ObservedWorkload, resourceOf } from "./workload.js";

/** The longest wait before looking again at what no watch reports on. */
const RECHECK_MS = 15 * SECOND;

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
  const { state, wakeAt } = advance(replies.createsRefused ? refuse(known, replies.createsRefused) : known, {
    now,
    plan,
    nameOf,
    interrupt: cancellation(controls, deleted, now) ?? replacement(place, snapshot.queueAt),
    sighting: ({ name }) => (gone.has(name) ? "gone" : observed.get(name)?.observation),
  });
  const ending = conclusion(state);
  const next = ending ? conclude(snapshot, state, ending) : carryOn(snapshot, state);
  const cancelAt = (controls.cancelAt ?? 0) > now ? controls.cancelAt : undefined;
  const recheckAt = snapshot.unwatched ? now + RECHECK_MS : undefined;
  return { place, stages: next.stages, wakeAt: earliest([wakeAt, next.wakeAt, cancelAt, recheckAt]) };
}

/** Nothing of the run is left running. It finishes once its outputs are stored. */
function conclude(snapshot: Snapshot, state: RunState, ending: Ending): RunDecision {
  const { plan, now, ticket } = snapshot;
  const { saved, saveDelayed } = snapshot.replies;
  const attempt = attemptToSave(state, plan);
  if (!attempt) return { stages: finishing(snapshot, finish(state, ending, now, ticket)) };
  if (saved) {
    const outputs = saved.stored.length > 0 ? saved.stored : undefined;
    return { stages: finishing(snapshot, finish({ ...state, outputs }, endingAfter(ending, saved), now, ticket)) };
  }
  if (saveDelayed) {
    const store: Action = { kind: "storeState", state: { ...state, why: clip(saveDelayed) }, urgent: true };
    return { stages: [[store]], wakeAt: retryAt(attempt.endedAt ?? now, now) };
  }
  const store: Action = { kind: "storeState", state, urgent: true };
  return { stages: [[...logToFollow(snapshot, attempt), store], [{ kind: "saveOutputs", attempt, plan }]] };
}

function carryOn(snapshot: Snapshot, state: RunState): RunDecision {
  const { plan, now, observed, expected, replies } = snapshot;
  const toSave = attemptToSave(state, plan);
  const unborn = state.attempts.filter(({ name, uid, verdict }) => !uid && !verdict && !observed.has(name));
  const hasTried = replies.createsRefused !== undefined;
  const store: Action = {
    kind: "storeState",
    state,
    urgent: unborn.length > 0 || state.ending !== undefined,
    awaited: hasTried ? undefined : [...expected.values()].map(({ at }) => at),
  };
  const create: Action[] = unborn.length > 0 && !hasTried ? [{ kind: "createWorkloads", attempts: unborn, plan }] : [];
  const tending = state.attempts.map((attempt) => tend(snapshot, attempt, attempt === toSave));
  const waitingSince = earliest(unborn.map(({ createdAt }) => createdAt)) ?? now;
  return {
    stages: [
      [...(toSave ? logToFollow(snapshot, toSave) : []), store],
      // No pod waits for the run's finalizer: if the run is deleted first, its pods keep its gates until they are gone.
      [...create, ...adoptionOf(snapshot, true)],
      tending.flatMap(({ actions }) => actions),
    ],
    wakeAt: earliest([hasTried ? retryAt(waitingSince, now) : undefined, ...tending.map(({ wakeAt }) => wakeAt)]),
  };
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

/** Backs off by how long it has been failing, which needs no count of tries. */
function retryAt(since: Instant, now: Instant): Instant {
  return now + Math.min(Math.max((now - since) / 2, SECOND / 4), RECHECK_MS);
}
