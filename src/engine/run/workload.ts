/** The pod or Job of an attempt. */
import { controllerOf, type Job, jobs, type KubeObject, type Pod, pods, type Resource } from "../../kube/objects.js";
import type { WorkloadPlan } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Attempt, StepState } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { Observation } from "../observe/observation.js";

export type Workload = Pod | Job;

export interface ObservedWorkload {
  readonly workload: Workload;
  /** The workload itself if it is a pod, else its pods, newest first. */
  readonly pods: readonly Pod[];
  readonly observation: Observation;
  /** For how long this process has seen it being deleted, by the monotonic clock. */
  readonly terminatingMs?: number;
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

export function resourceOf(workload: Workload | WorkloadPlan["kind"]): Resource<Workload> {
  return (typeof workload === "string" ? workload : workload.kind) === "Pod" ? pods : jobs;
}

/** False for a stranger that has the attempt's name. */
export function isWorkloadOf(attempt: Attempt, run: KubeObject, workload: KubeObject): boolean {
  return attempt.uid ? workload.metadata.uid === attempt.uid : controllerOf(workload)?.uid === run.metadata.uid;
}

/** A workload that the API server has said it made. */
export interface Expectation {
  readonly uid: string;
  readonly at: Instant;
}

/** The launches that a run's stored state lacks, by attempt name. */
export type Expected = ReadonlyMap<string, Expectation>;

/** An attempt that has a UID is never launched again: if its workload is gone, it is lost. */
export function withExpected(step: StepState, expected: Expected): StepState {
  if (expected.size === 0 || step.finish) return step;
  const attempts = step.attempts.map((attempt) => ({
    ...attempt,
    uid: attempt.uid ?? expected.get(attempt.name)?.uid,
  }));
  return { ...step, attempts };
}

/** Corrects what a workload shows now by what it showed before. */
export function recall({ verdict, exitCode, notes }: Attempt, seen: Observation, now: Instant): Observation {
  if (verdict) return seen;
  if (seen.unwitnessed && notes?.doubt) return { ...seen, verdict: "lost", why: notes.doubt, exitCode: undefined };
  if (!seen.onlyDeleted || exitCode !== 0) return seen;
  // The exit was seen before the deletion, so the deletion did not cause it.
  if (seen.confirmBy === undefined) return { ...seen, verdict: "succeeded", why: undefined, exitCode };
  return now < seen.confirmBy ? { ...seen, verdict: undefined, why: undefined, exitCode } : seen;
}

/** Of a workload whose absence a direct read has confirmed. */
export function vanished({ name, uid, exitCode }: Attempt, kind: WorkloadPlan["kind"]): Observation {
  const why: Reason = { reason: `${kind}Deleted`, message: `${kind} ${name} was deleted before its result was read` };
  return { uid, exitCode, verdict: "lost", why, ended: true };
}
