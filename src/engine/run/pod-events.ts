/** Holds an attempt's success back until the Events of its pods show that nothing stopped them. */
import { isA, jobs, type KubeEvent } from "../../kube/objects.js";
import type { WorkloadPlan } from "../../model/plan.js";
import type { Reason, Result } from "../../model/result.js";
import type { Attempt, AttemptNotes, StepState } from "../../model/run.js";
import { type Instant, MINUTE, SECOND } from "../../model/time.js";
import type { Observation } from "../observe/observation.js";
import { observePod } from "../observe/pod.js";
import { stopInEvents } from "../observe/pod-events.js";
import type { ObservedWorkload } from "./workload.js";

/** A kubelet sends Events apart from the pod's status, so they can come later. */
const EVENT_DELAY_MS = 3 * SECOND;
/** Events last an hour by default, and a Job may run for longer after one of its pods has ended. */
const JOB_INTERVAL_MS = 20 * MINUTE;
/** How long Events that cannot be read keep a cancel or a timeout waiting. */
const PATIENCE_MS = 30 * SECOND;
/** How much of a Job's name the API server keeps in the names of its pods. */
const POD_PREFIX_LENGTH = 58;

/** The Events of pods, as read for these attempts once they were due. */
export interface EventsRead {
  readonly attempts: readonly string[];
  readonly events: Result<readonly KubeEvent[]>;
}

export interface EventFacts {
  readonly observed: ObservedWorkload;
  readonly read?: EventsRead;
}

/** The attempts whose pods' Events are to be read now. */
export function awaitingEvents({ attempts }: StepState, now: Instant): Attempt[] {
  return attempts.filter(({ notes }) => notes?.events && notes.events.dueAt <= now);
}

/** Corrects what a workload shows by what its Events do, or by their not having been read. */
export function withEvents(
  { name, verdict, notes }: Attempt,
  seen: Observation,
  { observed, read }: EventFacts,
  plan: WorkloadPlan,
  now: Instant,
): Observation {
  if (!plan.checksEvents || verdict || (seen.verdict && seen.verdict !== "succeeded")) return seen;
  const stored = notes?.events;
  const answer = stored && stored.dueAt <= now && read?.attempts.includes(name) ? read.events : undefined;
  const why = answer?.kind === "ok" ? stopOf(observed, seen, answer.value, plan) : undefined;
  if (why) return { ...seen, verdict: "lost", why, confirmBy: undefined };
  if (!seen.verdict) {
    const isRunningJob = plan.kind === "Job" && seen.startedAt !== undefined;
    return isRunningJob ? { ...seen, events: stored && !answer ? stored : { dueAt: now + JOB_INTERVAL_MS } } : seen;
  }
  if (stored?.exitedAt !== undefined && answer?.kind === "ok") return seen;
  const exitedAt = stored?.exitedAt ?? now;
  const events: AttemptNotes["events"] =
    stored?.exitedAt !== undefined && !answer
      ? stored
      : { dueAt: now + EVENT_DELAY_MS, exitedAt, failure: answer?.kind === "invalid" ? answer.why : undefined };
  const waiting: Reason = {
    reason: "CheckingEvents",
    message: `${plan.kind} ${name} has ended; checking that nothing stopped it`,
  };
  const confirmBy = exitedAt + PATIENCE_MS;
  return { ...seen, verdict: undefined, ended: false, why: events.failure ?? waiting, confirmBy, events };
}

function stopOf(
  { workload, pods }: ObservedWorkload,
  seen: Observation,
  events: readonly KubeEvent[],
  { taskContainers }: WorkloadPlan,
): Reason | undefined {
  const eventsOf = (uid?: string): KubeEvent[] => events.filter(({ involvedObject }) => involvedObject.uid === uid);
  const exited = isA(jobs, workload)
    ? pods.filter((pod) => observePod(pod, taskContainers).verdict === "succeeded")
    : pods;
  const why = exited.map((pod) => stopInEvents(eventsOf(pod.metadata.uid), pod, taskContainers)).find(Boolean);
  if (why || !isA(jobs, workload)) return why;
  // Of the pods that are gone, the Job has counted no more as failures than it says.
  const prefix = `${workload.metadata.name}-`.slice(0, POD_PREFIX_LENGTH);
  const gone = new Set(events.flatMap(({ involvedObject: { name, uid } }) => (name?.startsWith(prefix) ? [uid] : [])));
  for (const { metadata } of pods) gone.delete(metadata.uid);
  const stops = [...gone].flatMap((uid) => stopInEvents(eventsOf(uid), undefined, taskContainers) ?? []);
  const failures = (workload.status?.failed ?? 0) - pods.filter(({ status }) => status?.phase === "Failed").length;
  return seen.unwitnessed && stops.length > failures ? stops[0] : undefined;
}
