import type { KubeObject } from "../../kube/objects.js";
import type { Controls } from "../../model/plan.js";
import { lentGateOf } from "../../model/plan.js";
import type { Run } from "../../model/run.js";
import type { QueuedRun } from "./gates.js";

/** A run in the queues at its gates. */
export interface Place extends QueuedRun {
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

const LAST_EXACT = 2n ** 53n;
/** There are not enough numbers for every 64-bit version, so the order starts over once in this many. */
const ARRIVALS_BEYOND = 2n ** 61n;

/**
 * A version as a number, which is how it is stored. Above 2^53, where numbers are more than 1 apart and rounding would
 * make ties, each version takes the next number that there is. Positive floats are ordered as their bits are.
 */
export function arrivalOf(resourceVersion: string): number {
  const rounded = Number(resourceVersion);
  if (rounded < LAST_EXACT) return rounded;
  const float = new DataView(new ArrayBuffer(8));
  float.setFloat64(0, Number(LAST_EXACT));
  float.setBigUint64(0, float.getBigUint64(0) + ((BigInt(resourceVersion) - LAST_EXACT) % ARRIVALS_BEYOND));
  return float.getFloat64(0);
}

export function placeAs(state: QueuedRun["state"], { object, run, controls, place }: PlaceFacts): Place {
  const { uid, namespace, resourceVersion } = object.metadata;
  const { gates, tieBreak, backfillSlot } = controls;
  const arrival = run.state.arrival ?? place?.arrival ?? arrivalOf(resourceVersion);
  const started = run.state.start?.gates;
  // A policy counts the runs that started before it applied to them too.
  const joined = gates.filter(
    ({ key, clusterWide }) => !started || (clusterWide && !started.map(lentGateOf).includes(key)),
  );
  const keys = [...(started ?? []), ...joined.map(({ key }) => key)];
  const isBackfill = backfillSlot !== undefined || undefined;
  return {
    uid,
    namespace,
    name: run.name,
    arrival,
    rank: [backfillSlot ?? run.createdAt, tieBreak ?? arrival],
    gates,
    keys,
    state,
    isBackfill,
  };
}

/** The turn that the run has at cluster-wide gates, or would get. */
export function turnOf({ place, nextTurn }: { readonly place?: Place; readonly nextTurn: number }): number {
  return place?.turn ?? nextTurn;
}

/** The place that a run takes from its stored state alone. Undefined if it keeps the one that it has, or needs none. */
export function restoredState({ state: { start, finish } }: Run, present?: Place): Place["state"] | undefined {
  // A start that was sent may yet land, although the cache shows the run as queued.
  if (finish || present?.reservedFor) return undefined;
  if (!start) return "unexamined";
  // A start that the last leader sent has landed, and the run has yet to pass its gates.
  return present && present.state !== "holding" ? undefined : "holding";
}

/** It waits at none of its definition's gates, as when that has not been seen yet. */
export function lacksOwnGates({ state, gates }: Place): boolean {
  return (state === "blocked" || state === "unexamined") && gates.every(({ clusterWide }) => clusterWide);
}
