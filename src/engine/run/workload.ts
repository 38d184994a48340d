/** The pod or Job of an attempt. */
import { controllerOf, type Job, jobs, type KubeObject, type Pod, pods, type Resource } from "../../kube/objects.js";
import type { Plan } from "../../model/plan.js";
import type { Attempt } from "../../model/run.js";
import type { Observation } from "../observe/observation.js";
import type { Expected } from "./expectations.js";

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

export function resourceOf(workload: Workload | Plan["workload"]): Resource<Workload> {
  return (typeof workload === "string" ? workload : workload.kind) === "Pod" ? pods : jobs;
}

/** False for a stranger that has the attempt's name. */
export function isWorkloadOf(attempt: Attempt, run: KubeObject, workload: KubeObject): boolean {
  return attempt.uid ? workload.metadata.uid === attempt.uid : controllerOf(workload)?.uid === run.metadata.uid;
}
