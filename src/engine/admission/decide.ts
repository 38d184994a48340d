/** Whether a queued run starts, waits or ends. */

import type { Freeze, Frozen } from "../../model/freeze.js";
import { sameJson } from "../../model/json.js";
import type { Reason } from "../../model/result.js";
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
import { clip, finish } from "../run/progress.js";
import { NO_WORKLOADS } from "../run/workload.js";
import { knownOnly, servesTheSame } from "../triggers/revision.js";
import { admit, overflow } from "./gates.js";
import { type Place, placeAs } from "./place.js";
import { cancellation, notYetDue, queueLimit } from "./waiting.js";

export interface AdmissionFacts extends RunFacts {
  readonly reading: Freeze<Frozen<unknown> & Planned>;
  /** What the run would serve of its definition's triggers if it started now. */
  readonly basis?: TriggerInputs;
  /** Why its definition's upstreams hold it back. */
  readonly hold?: Reason;
  /** It was made for a `once` key that no longer needs a run. */
  readonly needless?: boolean;
}

type Snapshot = AdmissionFacts & LocalFacts;

const RECHECK_RESERVATION_MS = 15 * SECOND;
const ALREADY_SERVED: Reason = { reason: "AlreadyServed", message: "Its key no longer needs a run" };
const GATES_EDITED: Reason = {
  reason: "Readmitting",
  message: "Its limits or locks changed while it was being started",
};

/** The order of these checks is the order of precedence. */
export function decideAdmission(snapshot: Snapshot): RunDecision {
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
  const canceled = cancellation(controls, deleted, now);
  if (canceled) return end(snapshot, canceled);
  if (reading.kind === "invalid") return end(snapshot, { outcome: "Failed", why: reading.why });
  if (amendDenied) {
    const isLasting = now >= amendDenied.since + PATIENCE_MS.amendment;
    if (isLasting) return end(snapshot, { outcome: "Failed", why: amendDenied });
    return waitAside(snapshot, amendDenied, retryAt(amendDenied.since, now));
  }
  if (reading.kind === "ignore" || reading.kind === "patchFirst") return { stages: [[{ kind: "releaseGates" }]] };
  if (snapshot.needless) return end(snapshot, { outcome: "Skipped", why: ALREADY_SERVED });
  if (replies.adoptionRefused) return end(snapshot, { outcome: "Failed", why: replies.adoptionRefused });

  const early = notYetDue(run, now) ?? snapshot.hold;
  if (reading.kind === "wait") return waitAside(snapshot, early ?? reading.why, reading.until);
  if (early) return waitAside(snapshot, early);

  if (snapshot.place?.reservedFor) {
    // The start that is in doubt holds the old gates. Storing any other status makes sure that it cannot land.
    return sameJson(snapshot.place.gates, controls.gates)
      ? start(snapshot, reading.value)
      : waitAside(snapshot, GATES_EDITED);
  }
  const place = placeAs("ready", snapshot);
  const admission = admit(place, snapshot.queueAt, isNew(snapshot));
  if (admission.kind === "skip") return end(snapshot, { outcome: "Skipped", why: admission.why }, place);
  return admission.kind === "wait" ? wait(snapshot, admission.why, place) : start(snapshot, reading.value);
}

/** It has never been told to wait. */
function isNew({ run }: Snapshot): boolean {
  return run.state.why === undefined;
}

function claimOf({ basis, ticket }: Snapshot): Claim | undefined {
  return basis && { ticket, basis: { ...basis, revision: knownOnly(basis.revision) } };
}

/** One write freezes the work, takes the gates and names the first attempts. */
function start(snapshot: Snapshot, frozen: Frozen<unknown> & Planned): RunDecision {
  const { work, counts, headStart, doneFor, plan, nameOf } = frozen;
  const { run, now, ticket, object, basis } = snapshot;
  const place = placeAs("holding", snapshot);
  const isCurrent = !doneFor || (basis && servesTheSame(doneFor, basis));
  const claim = counts && isCurrent ? claimOf(snapshot) : undefined;
  const begun = { arrival: place.arrival, start: { at: now, ticket, gates: place.keys }, work, claim };
  const state = { ...run.state, ...headStart, ...begun };
  const { stages, wakeAt } = decideProgress({ ...snapshot, run: { ...run, state }, plan, nameOf, ...NO_WORKLOADS });
  return { place: { ...place, reservedFor: object.metadata.resourceVersion }, stages, wakeAt };
}

/** A run made for a trigger serves it even by ending unstarted; otherwise a canceled one would be made again at once. */
function end(snapshot: Snapshot, ending: Ending, place?: Place): RunDecision {
  const { run, now, ticket } = snapshot;
  const claim = run.trigger.sequence === undefined ? undefined : claimOf(snapshot);
  return { place, ...finishing(snapshot, finish({ ...run.state, claim }, ending, now, ticket)) };
}

/** Waits for something other than a gate, and lets later runs pass unless its own start is still in doubt. */
function waitAside(snapshot: Snapshot, why: Reason, until?: Instant): RunDecision {
  if (snapshot.place?.reservedFor)
    return wait(snapshot, why, snapshot.place, earliest([until, snapshot.now + RECHECK_RESERVATION_MS]));
  const place = placeAs("blocked", snapshot);
  const crowded = isNew(snapshot) ? overflow(place, snapshot.queueAt) : undefined;
  return crowded ? end(snapshot, { outcome: "Skipped", why: crowded }, place) : wait(snapshot, why, place, until);
}

function wait(snapshot: Snapshot, why: Reason, place: Place, until?: Instant): RunDecision {
  const { run, controls, now } = snapshot;
  const limit = queueLimit(run, controls, why);
  if (limit && limit.at <= now) return end(snapshot, limit.ending, place);
  const state = { ...run.state, why: clip(why), arrival: place.arrival };
  const { startAfter = 0 } = run;
  return {
    place,
    stages: [[{ kind: "storeState", state, urgent: false }], adoptionOf(snapshot, false)],
    wakeAt: earliest([
      limit?.at,
      controls.cancelAt,
      startAfter > now ? startAfter : undefined,
      until,
      adoptionRetryAt(snapshot),
    ]),
  };
}
