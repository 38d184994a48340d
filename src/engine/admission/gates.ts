import type { Job } from "../../kube/objects.js";
import type { Gate } from "../../model/plan.js";
import type { ReasonName } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import type { Ending } from "../../model/run.js";

/** A run at its gates. */
export interface QueuedRun {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  /** Creation time, or the slot of a backfill, then a tie-break. Every gate uses this one order, which rules out deadlock. */
  readonly rank: readonly [number, number];
  readonly gates: readonly Gate[];
  /**
   * A `blocked` run waits for something else, such as an input, so later runs may pass it.
   * An `unexamined` one keeps its turn, but replaces nobody until it is known to be `ready`.
   */
  readonly state: "unexamined" | "blocked" | "ready" | "holding";
  /** Its place in the one order of all cluster-wide gates. It has one while only those keep it waiting. */
  readonly turn?: number;
  /** A backfill comes after every other run, and none is skipped because of it. */
  readonly isBackfill?: true;
}

export interface GateQueue {
  readonly holders: ReadonlySet<QueuedRun>;
  /** In order. */
  readonly waiters: readonly QueuedRun[];
  /** The waiters that are not blocked. */
  readonly contenders: readonly QueuedRun[];
  /** The waiters that are ready, and replace others at this gate. */
  readonly replacers: readonly QueuedRun[];
  /** Live workloads of runs that are no longer holders, as those runs' names by UID. They fill the gate all the same. */
  readonly orphanedWorkloads: ReadonlyMap<string, string>;
  /** The live Jobs among those workloads that no run made, such as a CronJob's after a takeover, by UID. */
  readonly inheritedJobs: ReadonlyMap<string, Job>;
}

export type Admission =
  | { readonly kind: "start" }
  /** With `inTurn`, only cluster-wide gates keep it waiting. */
  | { readonly kind: "wait"; readonly why: Reason; readonly inTurn?: true }
  | { readonly kind: "skip"; readonly why: Reason };

/** By default in the namespace of the run that is being decided on. */
export type QueueAt = (key: string, namespace?: string) => GateQueue;

export function compareQueued(a: QueuedRun, b: QueuedRun): number {
  if (a.isBackfill !== b.isBackfill) return a.isBackfill ? 1 : -1;
  return a.rank[0] - b.rank[0] || a.rank[1] - b.rank[1] || (a.name < b.name ? -1 : Number(a.name > b.name));
}

/** How many of `waiters` come before `queued`. */
export function positionOf(queued: QueuedRun, waiters: readonly QueuedRun[]): number {
  let [low, high] = [0, waiters.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const other = waiters[middle];
    if (other && compareQueued(other, queued) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Where those of `waiters` begin that come after `queued`. */
export function positionAfter(queued: QueuedRun, waiters: readonly QueuedRun[]): number {
  const position = positionOf(queued, waiters);
  const there = waiters[position];
  return there && compareQueued(there, queued) === 0 ? position + 1 : position;
}

/** The run as it stands at cluster-wide gates. */
export function byTurn<Q extends QueuedRun>(queued: Q): Q {
  return { ...queued, rank: [queued.turn ?? Number.MAX_SAFE_INTEGER, queued.rank[1]] };
}

/**
 * A run takes all its gates at once or none. `isNew` means it has not been told to wait before. Cluster-wide gates come
 * last, or the runs that queue behind one errand's limit would keep all others from free places.
 */
export function admit(queued: QueuedRun, queueAt: QueueAt, isNew: boolean): Admission {
  const closed = queued.gates.filter((gate) => isClosed(gate, queued, queueAt(gate.key)));
  const first = closed.find(({ clusterWide }) => !clusterWide) ?? closed[0];
  if (!first) return { kind: "start" };

  // Other tenants' runs are not named.
  const describe = ({ label, key, clusterWide }: Gate): string =>
    clusterWide ? label : `${label}, ${obstacleAt(queued, queueAt(key))}`;
  for (const gate of closed.filter(({ whenFull }) => whenFull === "skip")) {
    const reason = reasonToSkip(gate, queued, queueAt(gate.key));
    if (reason) return { kind: "skip", why: { reason, message: `Skipped rather than wait for ${describe(gate)}` } };
  }
  const why = supersession(queued, queueAt) ?? (isNew ? overflow(queued, queueAt) : undefined);
  if (why) return { kind: "skip", why };
  return {
    kind: "wait",
    why: { reason: first.reason, message: `Waiting for ${describe(first)}` },
    inTurn: first.clusterWide,
  };
}

export function isClosed(
  gate: Gate,
  queued: QueuedRun,
  { holders, orphanedWorkloads, contenders }: GateQueue,
): boolean {
  const taken =
    holders.size + orphanedWorkloads.size + positionOf(gate.clusterWide ? byTurn(queued) : queued, contenders);
  return gate.whenFull !== "ignore" && taken >= gate.limit;
}

/** Undefined if the gate would be open but for backfills. */
function reasonToSkip(gate: Gate, queued: QueuedRun, queue: GateQueue): ReasonName | undefined {
  const active = [...queue.holders].filter(({ isBackfill }) => !isBackfill).length + queue.orphanedWorkloads.size;
  if (active >= gate.limit) return gate.reason;
  const isBehind = active + positionOf(queued, queue.contenders) >= gate.limit;
  return isBehind ? (gate.reasonBehindWaiters ?? gate.reason) : undefined;
}

function obstacleAt(queued: QueuedRun, { holders, orphanedWorkloads, contenders }: GateQueue): string {
  // Naming only the neighbour keeps the message true as the line moves, so a long queue is not rewritten.
  const ahead = contenders[positionOf(queued, contenders) - 1];
  if (ahead) return `behind ${ahead.name}`;
  // In a fixed order, or a restart would reword the status.
  const names = [
    ...[...holders].sort(compareQueued).map(({ name }) => name),
    ...[...orphanedWorkloads.values()].sort(),
  ];
  return `held by ${names.slice(0, 3).join(", ")}${names.length > 3 ? " and others" : ""}`;
}

/** Those about to start do not count, or the answer would depend on who is reconciled first. */
function isCrowded({ key, maxWaiting }: Gate, queued: QueuedRun, queueAt: QueueAt): boolean {
  const { waiters } = queueAt(key);
  const place = positionOf(queued, waiters);
  if (maxWaiting === undefined || place < maxWaiting) return false;
  const waits = (other: QueuedRun | undefined): boolean | undefined =>
    other?.state === "blocked" || other?.gates.some((gate) => isClosed(gate, other, queueAt(gate.key)));
  let waiting = 0;
  for (let i = place - 1; i >= 0 && waiting < maxWaiting; i--) if (waits(waiters[i])) waiting++;
  return waiting >= maxWaiting;
}

/** Why a new run that cannot start may not wait either. */
export function overflow(queued: QueuedRun, queueAt: QueueAt): Reason | undefined {
  const full = queued.gates.find((gate) => isCrowded(gate, queued, queueAt));
  return (
    full && { reason: "QueueFull", message: `Skipped because at most ${full.maxWaiting} may wait for ${full.label}` }
  );
}

/** A waiter that would be replaced as soon as it started gives up its turn. */
function supersession(queued: QueuedRun, queueAt: QueueAt): Reason | undefined {
  for (const { key, limit, whenFull, keepsPlace } of queued.gates) {
    if (whenFull !== "replace" || keepsPlace) continue;
    const { replacers } = queueAt(key);
    const replacer = limit > 0 ? replacers[positionAfter(queued, replacers) + limit - 1] : undefined;
    if (replacer) return replacedBy(replacer);
  }
  return undefined;
}

/** Why a run that waits for something other than a gate gives way to a later one. */
export function whyOvertaken(queued: QueuedRun, queueAt: QueueAt): Reason | undefined {
  const gate = queued.gates.find(({ keepsNewest }) => keepsNewest);
  const waiters = gate ? queueAt(gate.key).waiters : [];
  const later = waiters[positionAfter(queued, waiters)];
  return later && replacedBy(later);
}

function replacedBy({ name }: QueuedRun): Reason {
  return { reason: "Replaced", message: `Replaced by ${name} before it started` };
}

/** Whether a holder must end to make room for a later run. The oldest go first. */
export function replacement(holder: QueuedRun, queueAt: QueueAt): Ending | undefined {
  for (const { key, limit, whenFull } of holder.gates) {
    if (whenFull !== "replace") continue;
    const { holders, replacers } = queueAt(key);
    const later = replacers.length - positionAfter(holder, replacers);
    const replacer = later > 0 ? replacers.at(-1) : undefined;
    if (replacer && later + [...holders].filter((other) => compareQueued(other, holder) > 0).length >= limit) {
      return { outcome: "Canceled", why: { reason: "Replaced", message: `Replaced by ${replacer.name}` } };
    }
  }
  return undefined;
}

/** The Jobs that a waiting run replaces itself, since they have no run that would make room. */
export function jobsReplacedBy(queued: QueuedRun, queueAt: QueueAt): Job[] {
  return queued.gates
    .filter((gate) => gate.whenFull === "replace" && isClosed(gate, queued, queueAt(gate.key)))
    .flatMap(({ key }) => [...queueAt(key).inheritedJobs.values()]);
}
