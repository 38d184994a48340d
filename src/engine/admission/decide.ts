/** Whether a queued run starts, waits or ends. */

import type { Freeze, Frozen } from "../../model/freeze.js";
import { sameJson } from "../../model/json.js";
import type { Policy } from "../../model/policy.js";
import type { Reason } from "../../model/result.js";
import { clip } from "../../model/result.js";
import type { Claim, Ending } from "../../model/run.js";
import { earliest, type Instant, SECOND } from "../../model/time.js";
import type { TriggerInputs } from "../../model/trigger-inputs.js";
import { decideProgress, type Planned } from "../run/decide.js";
import {
  adoptionOf,
  adoptionRetryAt,
  finishing,
  type LocalFacts,
  type RunDecision,
  type RunFacts,
} from "../run/decision.js";
import { IN_DOUBT_MS, PATIENCE_MS, retryAt } from "../run/patience.js";
import { finish } from "../run/progress.js";
import { stopJob } from "../run/stopping.js";
import { NO_WORKLOADS } from "../run/workload.js";
import { COPY_OF_RUN } from "../triggers/cursors.js";
import { inputsDigest, knownOnly, rolledOut, servesTheSame } from "../triggers/revision.js";
import { hasNewEntries, refusalOf, tally, whyUnapprovable, whyUnapproved } from "./approval.js";
import { areAmong, gatesToPass, whyDeadlocked, withLoans } from "./children.js";
import { admit, jobsReplacedBy, overflow, whyOvertaken } from "./gates.js";
import { type Place, placeAs, turnOf } from "./place.js";
import { FROZEN, freezeAt } from "./policies.js";
import { cancellation, notYetDue, queueLimit } from "./waiting.js";

export interface AdmissionFacts extends RunFacts {
  readonly reading: Freeze<Frozen<unknown> & Planned>;
  /** What the run would serve of its definition's triggers if it started now. */
  readonly inputs?: TriggerInputs;
  /** Why its definition's upstreams hold it back. */
  readonly hold?: Reason;
  /** It was made for a `once` key that no longer needs a run. */
  readonly needless?: boolean;
  /** Those that apply to it. Undefined while that cannot be told yet. */
  readonly policies: readonly Policy[] | undefined;
  /** Why it cannot be told, if that is for want of a right. */
  readonly policiesUnknown?: Reason;
}

type Snapshot = AdmissionFacts & LocalFacts;

const RECHECK_RESERVATION_MS = 15 * SECOND;
const ALREADY_SERVED: Reason = { reason: "AlreadyServed", message: "Its key no longer needs a run" };
const GATES_EDITED: Reason = {
  reason: "Readmitting",
  message: "Its limits or locks changed while it was being started",
};

export function decideAdmission(given: Snapshot): RunDecision {
  const snapshot = { ...given, controls: withLoans(given.controls, given.queueAt) };
  const { run, controls, reading, replies } = snapshot;
  if (!controls.approval && !run.state.approval) return decide(snapshot);
  const entries = controls.approval?.entries.length ?? 0;
  const probe = replies.approvalProbe?.entries === entries ? replies.approvalProbe : undefined;
  if (!probe && hasNewEntries(run, controls.approval)) return { stages: [[{ kind: "probeApprovals", entries }]] };
  const proposal = reading.kind === "ok" ? reading.value.proposal : undefined;
  const approval = controls.approval && tally(run, controls.approval, proposal, probe?.isEnforced ?? false);
  return decide({ ...snapshot, run: { ...run, state: { ...run.state, approval } } });
}

/** Where the install lacks something, a request or a slot fails, so that someone hears. A change waits, or it would be used up. */
export function unmetReading({ run, now }: RunFacts, why: Reason, recheckMs: number): Freeze<never> {
  return run.trigger.sequence === undefined ? { kind: "invalid", why } : { kind: "wait", why, until: now + recheckMs };
}

/** The order of these checks is the order of precedence. */
function decide(snapshot: Snapshot): RunDecision {
  const { reading, run, object, controls, now, replies } = snapshot;
  const deleted = object.metadata.deletionTimestamp !== undefined;

  const { amendDenied, statusDenied } = replies;
  if (statusDenied) {
    // It cannot even say that it waits. Later runs may pass, unless an earlier start of its own can still land.
    const isInDoubt = now < (statusDenied.unansweredAt ?? Number.NEGATIVE_INFINITY) + IN_DOUBT_MS;
    const place = isInDoubt && snapshot.place?.reservedFor ? snapshot.place : placeAs("blocked", snapshot);
    return { place, stages: [], wakeAt: retryAt(statusDenied.since, now) };
  }
  const refusal = replies.statusRefused ?? replies.amendRefused;
  if (refusal) return end(snapshot, { outcome: "Failed", why: refusal });
  if (reading.kind === "patchFirst" && !deleted && !amendDenied)
    return { stages: [[{ kind: "amend", write: reading.write }]] };
  // Unlike any other run that ends unstarted, it serves no trigger.
  if (reading.kind === "skip" && reading.why.reason === COPY_OF_RUN.reason)
    return finishing(snapshot, finish(run.state, { outcome: "Skipped", why: reading.why }, now, snapshot.logicalTime));
  const calledOff = cancellation(controls, deleted, now) ?? (controls.approval && refusalOf(controls.approval, now));
  if (calledOff) return end(snapshot, calledOff);
  if (reading.kind === "invalid") return end(snapshot, { outcome: "Failed", why: reading.why });
  if (reading.kind === "skip") return end(snapshot, { outcome: "Skipped", why: reading.why });
  if (amendDenied) {
    const isLasting = now >= amendDenied.since + PATIENCE_MS.amendment;
    if (isLasting) return end(snapshot, { outcome: "Failed", why: amendDenied });
    return waitAside(snapshot, amendDenied, retryAt(amendDenied.since, now));
  }
  if (reading.kind === "ignore" || reading.kind === "patchFirst") return { stages: [[{ kind: "releaseGates" }]] };
  if (snapshot.needless) return end(snapshot, { outcome: "Skipped", why: ALREADY_SERVED });
  const unapprovable = whyUnapprovable(run);
  if (unapprovable) return end(snapshot, { outcome: "Failed", why: unapprovable });
  if (replies.adoptionRefused) return end(snapshot, { outcome: "Failed", why: replies.adoptionRefused });

  if (snapshot.policiesUnknown) return waitAside(snapshot, snapshot.policiesUnknown);
  if (!snapshot.policies) return { stages: [] };
  const policies = controls.overridesFreeze ? [] : snapshot.policies;
  const frozenSlot = run.trigger.slot === undefined ? undefined : freezeAt(policies, run.trigger.slot);
  if (frozenSlot) return end(snapshot, { outcome: "Skipped", why: frozenSlot.why });
  const unapproved = reading.kind === "ok" && run.state.approval && whyUnapproved(run.state.approval);
  if (unapproved) return waitAside(snapshot, unapproved);
  const freeze = freezeAt(policies, now);
  if (freeze) return waitAside(snapshot, freeze.why, freeze.until);

  const early = notYetDue(run, now) ?? snapshot.hold;
  if (reading.kind === "wait") return waitAside(snapshot, early ?? reading.why, reading.until);
  if (early) return waitAside(snapshot, early);

  if (snapshot.place?.reservedFor) {
    // The start that is in doubt holds the old gates. Storing any other status makes sure that it cannot land.
    const { gates } = snapshot.place;
    return (controls.ancestors ? areAmong : sameJson)(gates, controls.gates)
      ? start({ ...snapshot, controls: { ...controls, gates } }, reading.value)
      : waitAside(snapshot, GATES_EDITED);
  }
  const place = placeAs("ready", snapshot);
  const turn = turnOf(snapshot);
  const gates = controls.ancestors ? gatesToPass({ ...place, turn }, snapshot.queueAt) : controls.gates;
  const admission = admit({ ...place, gates, turn }, snapshot.queueAt, isNew(snapshot));
  if (admission.kind === "skip") return end(snapshot, { outcome: "Skipped", why: admission.why }, place);
  if (admission.kind === "start") return start({ ...snapshot, controls: { ...controls, gates } }, reading.value, turn);
  const deadlock = controls.ancestors && whyDeadlocked(place, snapshot.queueAt);
  if (deadlock) return end(snapshot, { outcome: "Failed", why: deadlock }, place);
  // What lets a child pass, or closes a cycle, can happen at gates whose queues it is not in.
  const recheckAt = controls.ancestors && retryAt(run.createdAt - SECOND, now);
  const waiting = wait(snapshot, admission.why, admission.inTurn ? { ...place, turn } : place, recheckAt);
  const stops = jobsReplacedBy(place, snapshot.queueAt)
    .map((workload) => ({ kind: "stopWorkload", workload, stop: stopJob(workload) }) as const)
    .filter(({ stop }) => stop.kind !== "wait");
  return stops.length > 0 ? { ...waiting, stages: [stops, ...waiting.stages] } : waiting;
}

/** It has never been told to wait. */
function isNew({ run }: Snapshot): boolean {
  return run.state.why === undefined;
}

function claimOf({ inputs, logicalTime, run }: Snapshot): Claim | undefined {
  const rollouts = inputs?.rollouts && { ...run.trigger.rollouts, ...rolledOut(inputs) };
  return inputs && { logicalTime, inputs: { ...inputs, revision: knownOnly(inputs.revision), rollouts } };
}

/** One write freezes the work, takes the gates and names the first attempts. */
function start(snapshot: Snapshot, frozen: Frozen<unknown> & Planned, turn?: number): RunDecision {
  const { work, counts, headStart, doneFor, pipeline, nameOf } = frozen;
  const { run, now, logicalTime, object, inputs } = snapshot;
  const place = placeAs("holding", snapshot);
  const isCurrent = !doneFor || (inputs && servesTheSame(doneFor, inputs));
  const claim = counts && isCurrent ? claimOf(snapshot) : undefined;
  const begun = { arrival: place.arrival, start: { at: now, logicalTime, gates: place.keys }, work, claim };
  const startedOn = claim ? undefined : (headStart?.startedOn ?? (inputs && inputsDigest(inputs)));
  const state = { ...run.state, ...headStart, ...begun, startedOn };
  const { stages, wakeAt } = decideProgress({ ...snapshot, run: { ...run, state }, pipeline, nameOf, ...NO_WORKLOADS });
  return { place: { ...place, turn, reservedFor: object.metadata.resourceVersion }, stages, wakeAt };
}

/** A run made for a trigger serves it even by ending unstarted; otherwise a canceled one would be made again at once. */
function end(snapshot: Snapshot, ending: Ending, place?: Place): RunDecision {
  const { run, now, logicalTime } = snapshot;
  const claim = run.trigger.sequence === undefined ? undefined : claimOf(snapshot);
  return { place, ...finishing(snapshot, finish({ ...run.state, claim }, ending, now, logicalTime)) };
}

/** Waits for something other than a gate, and lets later runs pass unless its own start is still in doubt. */
function waitAside(snapshot: Snapshot, why: Reason, until?: Instant): RunDecision {
  if (snapshot.place?.reservedFor)
    return wait(snapshot, why, snapshot.place, earliest([until, snapshot.now + RECHECK_RESERVATION_MS]));
  const place = placeAs("blocked", snapshot);
  const crowded =
    whyOvertaken(place, snapshot.queueAt) ?? (isNew(snapshot) ? overflow(place, snapshot.queueAt) : undefined);
  return crowded ? end(snapshot, { outcome: "Skipped", why: crowded }, place) : wait(snapshot, why, place, until);
}

function wait(snapshot: Snapshot, why: Reason, place: Place, until?: Instant): RunDecision {
  const { run, controls, now } = snapshot;
  const thawedAt = run.state.why?.reason === FROZEN && why.reason !== FROZEN ? now : run.state.thawedAt;
  const limit = why.reason === FROZEN ? undefined : queueLimit(run, controls, why, thawedAt);
  if (limit && limit.at <= now) return end(snapshot, limit.ending, place);
  const state = { ...run.state, why: clip(why), arrival: place.arrival, thawedAt };
  const { startAfter = 0 } = run;
  return {
    place,
    stages: [[{ kind: "storeState", state, urgent: false }], adoptionOf(snapshot, false)],
    wakeAt: earliest([
      limit?.at,
      controls.cancelAt,
      controls.approval?.expiresAt,
      startAfter > now ? startAfter : undefined,
      until,
      adoptionRetryAt(snapshot),
    ]),
  };
}
