/** A start that the last leader sent can land after this one has given the run's gates to others. */
import { clip } from "../../model/result.js";
import { attemptsOf } from "../../model/run.js";
import { earliest } from "../../model/time.js";
import { decideProgress, interruptionOf, type ProgressFacts, runLimit } from "../run/decide.js";
import type { LocalFacts, RunDecision } from "../run/decision.js";
import { RECHECK_MS } from "../run/patience.js";
import { gatesToPass, withLoans } from "./children.js";
import { admit } from "./gates.js";
import { placeAs, turnOf } from "./place.js";

type Snapshot = ProgressFacts & LocalFacts;

/** A started run that this process did not admit passes its gates again before it makes a workload. */
export function decideStarted(snapshot: Snapshot): RunDecision {
  if (!isLateStart(snapshot)) return decideProgress(snapshot);
  const { run, replies } = snapshot;
  const controls = withLoans(snapshot.controls, snapshot.queueAt);
  const [place, turn] = [placeAs("ready", { ...snapshot, controls }), turnOf(snapshot)];
  // It has started, so it is too late to skip it.
  const gates = place.gates
    .filter(({ key, whenFull }) => place.keys.includes(key) && whenFull !== "ignore")
    .map((gate) => ({ ...gate, whenFull: "wait" as const }));
  const queued = { ...place, gates, turn };
  const passed = controls.ancestors
    ? gatesToPass({ ...queued, gates: gates.map(({ lentFor: _, ...gate }) => gate) }, snapshot.queueAt)
    : gates;
  const admission = admit({ ...queued, gates: passed }, snapshot.queueAt, false);
  if (admission.kind !== "wait" || interruptionOf(snapshot, place).interrupt) return decideProgress(snapshot);
  const state = { ...run.state, why: clip(admission.why) };
  return {
    place: admission.inTurn ? { ...place, turn } : place,
    stages: (replies.statusDenied ?? replies.statusRefused) ? [] : [[{ kind: "storeState", state, urgent: false }]],
    wakeAt: earliest([controls.cancelAt, runLimit(snapshot)?.at, controls.ancestors && snapshot.now + RECHECK_MS]),
  };
}

function isLateStart({ place, run, observed, expected }: Snapshot): boolean {
  if (!place || place.state === "holding" || observed.size + expected.size > 0) return false;
  const attempts = attemptsOf(run.state).filter(({ resumed }) => !resumed);
  return attempts.length === 0 || attempts.some(({ uid, verdict }) => !uid && !verdict);
}
