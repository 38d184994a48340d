/** A step that restarts workloads. Each index is one workload, and an attempt patches it at most once. */

import type { RestartPlan } from "../../../model/plan.js";
import type { ReasonName } from "../../../model/reasons.js";
import type { Reason } from "../../../model/result.js";
import { workloadLabel } from "../../../model/rollout.js";
import type { Attempt, RestartNote, StepState } from "../../../model/run.js";
import { isOurGate } from "../../../model/scheduling-gate.js";
import { earliest, type Instant, SECOND } from "../../../model/time.js";
import type { Observation } from "../../observe/observation.js";
import {
  hasGivenUp,
  type RestartSighting,
  type Rolling,
  restartedBy,
  rolloutLeft,
  whyItWouldNotRoll,
  whySubstituted,
} from "../../observe/rollout.js";
import type { AttemptRules } from "../attempt.js";
import { CREATE_GRACE_MS, retryAt } from "../patience.js";
import { advance, conclusion, finishStep } from "../progress.js";
import type { Call, StepAction, StepDecision, StepFacts } from "./step.js";

/** Neither the workloads' pods nor, in every install, the workloads are watched. */
const LONGEST_POLL_MS = 2 * SECOND;

export type RestartCall = Call<"restartWorkloads", RestartPlan>;

export interface RestartReplies {
  /** By attempt name. */
  readonly restartsSeen?: ReadonlyMap<string, RestartSighting>;
}

export function decideRestart(
  stored: StepState,
  facts: StepFacts<RestartPlan, RestartReplies>,
): StepDecision<RestartCall> {
  if (stored.finish) return { state: stored };
  const { now, plan, nameOf, interrupt, underway } = facts;
  const { restartsSeen } = facts.replies;
  const labels = plan.restarts.map(workloadLabel);
  const sighting = (attempt: Attempt): Observation | undefined => {
    // A rollout that has begun cannot be stopped, so a stopped attempt has nothing to wait for.
    if (attempt.verdict) return { ended: true };
    const seen = restartsSeen?.get(attempt.name);
    return seen && observeRestart(attempt, labels[attempt.index] ?? "", seen, now);
  };
  const rules: AttemptRules = {
    ...plan,
    subjectOf: ({ index }) => `The restart of ${labels[index]}`,
    successMessage: `Restarted ${labels.join(", ")}`,
    onlyWatches: true,
  };
  const { state, wakeAt } = advance(stored, { now, plan: rules, nameOf, interrupt, sighting });
  const withdraw: (StepAction | RestartCall)[] = underway
    ? [{ kind: "withdraw", step: state.name, graceMs: CREATE_GRACE_MS.gates }]
    : [];
  const ending = conclusion(state);
  if (ending) return { state: finishStep(state, ending, now), store: "urgent", beside: withdraw };
  if (state.attempts.some(({ verdict, endedAt }) => verdict && endedAt === undefined))
    return { state, store: "urgent", beside: withdraw, wakeAt: now };

  const attempts = state.attempts.filter(({ verdict }) => !verdict);
  const isNews = attempts.some(({ notes }) => notes?.restart) && !stored.attempts.some(({ notes }) => notes?.restart);
  const looks = attempts.length > 0 && !underway && (!restartsSeen || isNews);
  const since = earliest(attempts.map(({ createdAt }) => createdAt));
  const pollAt = since === undefined ? undefined : Math.min(retryAt(since, now), now + LONGEST_POLL_MS);
  return {
    state,
    store: "urgent",
    after: looks ? [{ kind: "restartWorkloads", step: state.name, attempts, plan }] : [],
    wakeAt: earliest([wakeAt, restartsSeen && pollAt]),
  };
}

/** Whether the workload is still as the attempt stored it, and so has not had the attempt's patch. */
export function awaitsPatch({ notes }: Attempt, workload: Rolling): boolean {
  const note = notes?.restart;
  if (!note || note.patched || workload.metadata.uid !== note.uid || whyItWouldNotRoll(workload)) return false;
  return !isRestarted(note, workload) && !mayHaveBeenUndone(note, workload);
}

/** By this attempt, or by another errand since. */
function isRestarted({ former }: RestartNote, workload: Rolling): boolean {
  const mark = restartedBy(workload);
  return mark !== undefined && mark !== former;
}

/** A patch and its removal by someone else make two generations. */
function mayHaveBeenUndone({ generation }: RestartNote, { metadata }: Rolling): boolean {
  return (metadata.generation ?? 0) >= generation + 2;
}

function observeRestart(attempt: Attempt, label: string, seen: RestartSighting, now: Instant): Observation {
  const note = attempt.notes?.restart;
  const fail = (reason: ReasonName, rest: string): Observation => ({
    ended: true,
    verdict: "failed",
    why: { reason, message: `${label} ${rest}` },
  });
  if (seen.kind === "refused") {
    const why: Reason = { reason: "RestartRefused", message: `Cannot restart ${label}: ${seen.message}` };
    return seen.final ? { ended: true, verdict: "failed", why } : { ended: false, why, notes: attempt.notes };
  }
  if (seen.kind === "absent" && !note)
    return fail("WorkloadNotFound", "does not exist. Create it, or correct the name");
  const workload = seen.kind === "found" && !seen.workload.metadata.deletionTimestamp ? seen.workload : undefined;
  if (!workload || (note && note.uid !== workload.metadata.uid))
    return fail("WorkloadDeleted", "was deleted meanwhile");

  if (seen.kind === "found" && seen.substitute) return fail("CannotRestart", whySubstituted(seen.substitute));

  const { uid, generation = 0 } = workload.metadata;
  const isPatched = note !== undefined && isRestarted(note, workload);
  if (!isPatched) {
    const obstacle = whyItWouldNotRoll(workload);
    if (note?.patched) return fail("RestartUndone", UNDONE);
    if (note && mayHaveBeenUndone(note, workload)) return fail("RestartInDoubt", IN_DOUBT);
    if (obstacle) return fail("CannotRestart", obstacle);
    return { ended: false, notes: { restart: note ?? { uid, generation, former: restartedBy(workload) } } };
  }
  if (hasGivenUp(workload))
    return fail(
      "ProgressDeadlineExceeded",
      `${rolloutLeft(workload)}, and its deadline has passed${gateHint(workload)}`,
    );
  const oldPods = seen.kind === "found" ? seen.oldPods : undefined;
  if (oldPods === 0) return { ended: true, verdict: "succeeded", startedAt: now };
  const left = rolloutLeft(workload) ?? `has ${oldPods} of its old pods left`;
  const why: Reason = { reason: "RollingOut", message: `${label} ${left}${gateHint(workload)}` };
  return { ended: false, startedAt: now, why, notes: { restart: { ...note, patched: true } } };
}

/** A gate can hold the new pods for good, as it does if it waits for this very run. */
function gateHint(workload: Rolling): string {
  const { kind, metadata, spec } = workload;
  if (rolloutLeft(workload) === undefined || !spec?.template.spec?.schedulingGates?.some(isOurGate)) return "";
  return `. If a gate holds its new pods, see errand why ${kind.toLowerCase()}/${metadata.name}`;
}

const UNDONE =
  "has lost the annotation errand.dev/restarted-by, so old pods may stay. Have the tool that replaces it keep that annotation";
const IN_DOUBT = "was changed twice since the restart began, so it may have been restarted already. Run it again";
