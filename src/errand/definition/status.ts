import type { Errand } from "../../api/errand/resources.js";
import type { ErrandStatus } from "../../api/errand/status.js";
import type { DefinitionView, TriggerOutcome } from "../../dialects/contract/definitions.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { formatDuration } from "../../model/duration.js";
import { type Event, normal, warning } from "../../model/event.js";
import { own } from "../../model/json.js";
import { relayed } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { isActive, isQueued } from "../../model/run.js";
import { encodeMemory } from "../../model/stored/memory.js";
import { statusMemory } from "../../model/stored/status.js";
import { formatOptional, type Instant, parseTime } from "../../model/time.js";
import { inputLabel } from "../../workload/inputs.js";
import { conditionIn, conditionsOf } from "../conditions.js";
import { resourceOf } from "../outputs/data.js";
import { millisecondsOf, targetsOf } from "../run/work.js";
import { announcedUpTo } from "./alarm-channels.js";
import { warningOf } from "./warnings.js";

export function renderErrand(errand: Errand, view: DefinitionView, cluster: ClusterReader): ErrandStatus {
  const { memory, standing, runs } = view;
  const { readiness, nextSlot, overdue } = standing;
  const { lastRun } = memory;
  const condition = conditionsOf(errand, cluster.now);
  const inState = (type: string, state: typeof readiness.state): ReturnType<typeof condition> =>
    readiness.state === state
      ? condition(type, true, readiness.why)
      : condition(type, false, { ...readiness.why, message: "" });
  const period = formatDuration(millisecondsOf(errand.spec.overdueAfter) ?? 0);
  const lateness: Reason = overdue
    ? { reason: "Overdue", message: `Nothing has succeeded for ${period}` }
    : { reason: isSuspended(errand, cluster.now) ? "Suspended" : "OnTime", message: "" };
  const mistake = warningOf(errand, view, cluster);
  const deleted = deletedOutputs(errand, view, cluster);
  return {
    observedGeneration: errand.metadata.generation ?? 0,
    conditions: [
      condition("Ready", readiness.state === "ready", withReservations(errand, view, cluster)),
      inState("Reconciling", "reconciling"),
      inState("Stalled", "stalled"),
      ...(overdue === undefined ? [] : [condition("Overdue", overdue, lateness)]),
      ...(mistake ? [condition("Warning", true, mistake)] : []),
      ...(deleted ? [condition("OutputDeleted", true, deleted)] : []),
    ],
    lastRun: lastRun && {
      name: lastRun.name,
      phase: lastRun.phase,
      reason: lastRun.reason,
      cause: lastRun.cause,
      startTime: formatOptional(lastRun.startedAt),
      finishTime: formatOptional(lastRun.finishedAt),
    },
    lastSuccessTime: formatOptional(memory.lastSuccessAt),
    lastScheduleTime: formatOptional(memory.lastSlot),
    nextScheduleTime: formatOptional(nextSlot),
    active: runs.filter(isActive).length,
    queued: runs.filter(isQueued).length,
    missed: memory.missed ?? 0,
    publicKey: errand.spec.parameters?.some(({ type }) => type === "secret") ? cluster.publicKey : undefined,
    memory: statusMemory.encode({
      ...encodeMemory(memory),
      readinessAbout: readiness.about,
      failing: isFailing(errand, view),
      announced: announcedUpTo(errand, view),
    }),
  };
}

/** These leave it Ready, so that they block no deploy. A deploy tool shows only this message, so it must tell of them. */
function withReservations(errand: Errand, { standing }: DefinitionView, cluster: ClusterReader): Reason {
  const { readiness, overdue, result } = standing;
  if (readiness.state !== "ready" || readiness.about) return readiness.why;
  const reservations = [
    isSuspended(errand, cluster.now) && "its triggers are suspended",
    overdue && "it is overdue",
    result === "Failed" && "its last run failed",
  ].filter(Boolean);
  const { reason, message } = readiness.why;
  return { reason, message: reservations.length > 0 ? `${message}, but ${reservations.join(" and ")}` : message };
}

export function isSuspended({ spec: { triggers } }: Errand, now: Instant): boolean {
  return triggers.suspend || now < (parseTime(triggers.suspendUntil) ?? 0);
}

/** A run has failed since the last success. It is stored only where someone is to be told of the recovery. */
function isFailing({ spec, status }: Errand, { standing: { result } }: DefinitionView): true | undefined {
  if (!spec.notify?.some(({ events }) => events?.includes("Recovered")) || result === "Succeeded") return undefined;
  return result === "Failed" || status?.memory?.failing;
}

function deletedOutputs({ metadata, spec }: Errand, view: DefinitionView, cluster: ClusterReader): Reason | undefined {
  const labels = targetsOf(spec)
    .filter(({ kind, name }) => own(view.memory.outputs, `${kind}/${name}`) !== undefined)
    .filter((target) => !cluster.exists(resourceOf(target), { namespace: metadata.namespace, name: target.name }))
    .map(inputLabel);
  const message = `Deleted since a run wrote it: ${labels.join(", ")}. Ask for a run to write it again`;
  return labels.length > 0 ? { reason: "OutputDeleted", message } : undefined;
}

export function errandEvents(before: Errand, after: Errand, outcomes: readonly TriggerOutcome[]): Event[] {
  const raised = ["Stalled", "Overdue", "OutputDeleted"].flatMap((type) => {
    const [was, is] = [conditionIn(before, type), conditionIn(after, type)];
    return is?.status === "True" && (was?.status !== "True" || was.message !== is.message)
      ? warning(relayed(type), is.message)
      : [];
  });
  const { failing, lastSuccessAt } = after.status?.memory ?? {};
  const hasRecovered =
    before.status?.memory?.failing && !failing && lastSuccessAt !== before.status.memory.lastSuccessAt;
  const recovery = hasRecovered ? [normal("Recovered", "A run has succeeded after a failure")] : [];
  return [...outcomes.flatMap(eventOf), ...raised, ...recovery];
}

function missed(count: number, cause: string | undefined): Event {
  return warning("Missed", `Scheduled slots missed: ${count}${cause ? `. ${cause}` : ""}`);
}

function eventOf(outcome: TriggerOutcome): Event | Event[] {
  switch (outcome.kind) {
    case "spawned":
      // The run's own `Started` event gives the cause.
      return [];
    case "skipped":
      return [
        warning(outcome.why.reason, outcome.why.message),
        ...(outcome.trigger.slot === undefined ? [] : [missed(1, outcome.why.message)]),
      ];
    case "missed":
      return missed(outcome.count, outcome.obstacle);
    case "keyLost":
      return warning(
        "KeyLost",
        "The operator has new keys, so it takes the present inputs as served; ask for a run if they are not",
      );
  }
}
