import type { KubeObject } from "../../kube/objects.js";
import type { Controls } from "../../model/plan.js";
import type { Run } from "../../model/run.js";
import type { QueuedRun } from "./gates.js";

/** A run in the queues at its gates. */
export interface Place extends QueuedRun {
  readonly uid: string;
  readonly namespace: string;
  /** The gates whose queues it is in. A holder keeps those that it started with, whatever `gates` says now. */
  readonly keys: readonly string[];
  /** The first version of the run that we saw, which orders runs as the API server received them. */
  readonly arrival: number;
  /** The run's start was sent, guarded by this version of it, and may land even though no answer came. */
  readonly reservedFor?: string;
}

interface PlaceFacts {
  readonly object: KubeObject;
  readonly run: Run;
  readonly controls: Controls;
  readonly place?: Place;
}

export function placeAs(state: QueuedRun["state"], { object, run, controls, place }: PlaceFacts): Place {
  const { uid, namespace, resourceVersion } = object.metadata;
  const { gates, tieBreak } = controls;
  const arrival = run.state.arrival ?? place?.arrival ?? Number(resourceVersion);
  const keys = run.state.start?.gates ?? gates.map(({ key }) => key);
  return { uid, namespace, name: run.name, arrival, rank: [run.createdAt, tieBreak ?? arrival], gates, keys, state };
}
