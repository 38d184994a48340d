/** What a started run does next: its steps' decisions, joined around one write of its status. */

import { awaitsApproval } from "../../model/approval.js";
import { formatDuration } from "../../model/duration.js";
import type { Pipeline } from "../../model/pipeline.js";
import type { Controls } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { AttemptId, Ending, RunState } from "../../model/run.js";
import { earliest, type Instant } from "../../model/time.js";
import { replacement } from "../admission/gates.js";
import { type Place, placeAs } from "../admission/place.js";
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
import { RUN_TIMEOUT } from "./handlers.js";
import type { Sightings } from "./kinds/index.js";
import type { StepFacts } from "./kinds/step.js";
import { type Denial, PATIENCE_MS, RECHECK_MS, retryAt } from "./patience.js";
import { decidePipeline, type PipelineDecision } from "./pipeline.js";
import { conclusion, finish } from "./progress.js";
import { givingWayTo, stuckFrom } from "./stuck.js";
import { outcomeOf } from "./summary.js";
import type { Workloads } from "./workload.js";

/** What follows from a run's frozen work. */
export interface Planned {
  readonly pipeline: Pipeline;
  readonly nameOf: (id: AttemptId) => string;
}

export interface ProgressFacts extends RunFacts, Planned, Workloads, Omit<Sightings, "replies"> {
  /** What would take the run's place if it is stuck. */
  readonly successor?: string;
}

type Snapshot = ProgressFacts & LocalFacts;

export function decideProgress(snapshot: Snapshot): RunDecision {
  const { run, controls, now, logicalTime, pipeline, nameOf, calls, replies } = snapshot;
  const place = placeAs("holding", snapshot);
  const facts = {
    pipeline,
    now,
    nameOf,
    calls,
    workloads: snapshot,
    seen: snapshot,
    ...interruptionOf(snapshot, place),
  };
  const slowAt = run.state.slow ? undefined : slowFrom(run.state, controls);
  const turnsSlow = slowAt !== undefined && slowAt <= now;
  const decided = decidePipeline(turnsSlow ? { ...run.state, slow: true } : run.state, facts);
  const { state, steps } = decided;
  if (replies.statusDenied) return withoutStatus(snapshot, decided, replies.statusDenied);

  const states = steps.map((step) => step.state);
  const ending = outcomeOf(states, state.ending);
  if (replies.statusRefused) return { place, ...withLeastStatus(snapshot, state, ending, replies.statusRefused) };
  const beside = steps.flatMap((step) => step.beside ?? []);
  if (ending) {
    const { stages, wakeAt } = finishing(snapshot, finish(state, ending, now, logicalTime));
    return { place, stages: [beside, ...stages], wakeAt };
  }
  return {
    place,
    stages: [
      [...beside, ...storeOf(snapshot, decided, turnsSlow)],
      ...withAdoption(
        snapshot,
        steps.flatMap((step) => step.after ?? []),
      ),
    ],
    wakeAt: earliest([
      ...steps.map(({ wakeAt }) => wakeAt),
      ...[controls.cancelAt, runLimit(snapshot)?.at, slowAt, replaceableFrom(snapshot)].filter((at = 0) => at > now),
      snapshot.unwatched ? now + RECHECK_MS : undefined,
      adoptionRetryAt(snapshot),
    ]),
  };
}

/**
 * A pod need not wait for the run's finalizer: if the run is deleted first, its pods keep its gates until they are gone.
 * But its request key would go with it, and the work could be done again.
 */
function withAdoption(snapshot: Snapshot, work: Action[]): Action[][] {
  const adoption = adoptionOf(snapshot, true);
  return snapshot.run.key === undefined ? [[...work, ...adoption]] : [adoption, work];
}

/** Why the run must end now, if it must. */
export function interruptionOf(snapshot: Snapshot, place: Place): Pick<StepFacts, "interrupt" | "deletion"> {
  const { object, controls, now, replies } = snapshot;
  const deleted = object.metadata.deletionTimestamp !== undefined;
  const wish =
    cancellation(controls, deleted, now) ?? replacement(place, snapshot.queueAt) ?? replacementWhileStuck(snapshot);
  const limit = runLimit(snapshot);
  const interrupt =
    wish ?? failure(replies.adoptionRefused) ?? (limit && now >= limit.at ? failure(limit.why) : undefined);
  return { interrupt, deletion: deleted ? wish : undefined };
}

function replaceableFrom(snapshot: Snapshot): Instant | undefined {
  return snapshot.successor === undefined ? undefined : stuckFrom(snapshot.run.state, snapshot);
}

function replacementWhileStuck(snapshot: Snapshot): Ending | undefined {
  const { successor, now } = snapshot;
  return successor && now >= (replaceableFrom(snapshot) ?? Number.POSITIVE_INFINITY)
    ? givingWayTo(successor)
    : undefined;
}

function failure(why: Reason | undefined): Ending | undefined {
  return why && { outcome: "Failed", why };
}

function slowFrom({ start }: RunState, { warnAfterMs }: Controls): Instant | undefined {
  return start && warnAfterMs !== undefined ? start.at + warnAfterMs : undefined;
}

export function runLimit({ run, pipeline: { runMs } }: Snapshot): { at: Instant; why: Reason } | undefined {
  const { start, steps } = run.state;
  if (!start || runMs === undefined || steps.some(awaitsApproval)) return undefined;
  const why: Reason = { reason: RUN_TIMEOUT, message: `The run took longer than ${formatDuration(runMs)}` };
  return { at: start.at + runMs + waitedMs(steps), why };
}

/** For how long any step has waited for approval. Waits that overlap count once. */
function waitedMs(steps: RunState["steps"]): number {
  const waits = steps.flatMap(({ approval, start, finish }) =>
    approval && start ? { from: start.at, to: approval.grantedAt ?? finish?.at ?? 0 } : [],
  );
  let [total, counted] = [0, 0];
  for (const { from, to } of waits.sort((a, b) => a.from - b.from)) {
    total += Math.max(to - Math.max(from, counted), 0);
    counted = Math.max(counted, to);
  }
  return total;
}

/** One write for all steps, as urgent as the most urgent needs it. */
function storeOf({ expected, calls }: Snapshot, { state, steps }: PipelineDecision, isDue: boolean): Action[] {
  const wishes = steps.flatMap(({ store }) => store ?? []);
  if (wishes.length === 0 && !isDue) return [];
  // A workload that is not in the cache brings no news.
  const isUnheard = [...calls.values()].some(({ replies }) => replies.createsRefused);
  const awaited = isUnheard ? undefined : [...expected.values()].map(({ at }) => at);
  return [{ kind: "storeState", state, urgent: wishes.includes("urgent"), awaited }];
}

/** Nothing can be stored, so nothing is done. But a run that has nothing left to do keeps no other waiting. */
function withoutStatus(snapshot: Snapshot, { steps }: PipelineDecision, denial: Denial): RunDecision {
  const { run, now, calls, pipeline } = snapshot;
  const isPatient = now < denial.since + PATIENCE_MS.status;
  const isOver = pipeline.steps.every(({ name }, place) => {
    const { state, hasOutputs } = steps[place] ?? {};
    if (!state || run.state.steps[place]?.finish) return true;
    const mayYetSave = isPatient && hasOutputs;
    return (state.finish ?? conclusion(state)) && !calls.get(name)?.underway && !mayYetSave;
  });
  return { place: placeAs(isOver ? "blocked" : "holding", snapshot), stages: [], wakeAt: retryAt(denial.since, now) };
}

/**
 * Finishes the run without its work, attempts and results, so one that has results fails. Its cleanup stops what still
 * runs, which fills its gates till then.
 */
function withLeastStatus(snapshot: Snapshot, state: RunState, ending: Ending | undefined, why: Reason): RunDecision {
  const last = finish(
    state,
    (!state.results && ending) || { outcome: "Failed", why },
    snapshot.now,
    snapshot.logicalTime,
  );
  return finishing(snapshot, { ...last, work: undefined, steps: [], results: undefined });
}
