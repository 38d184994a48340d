import type { Gate } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import type { Ending } from "../../model/run.js";

/** A run at its gates. */
export interface QueuedRun {
  readonly name: string;
  /** Creation time, then a tie-break. Every gate uses this one order, which rules out deadlock. */
  readonly rank: readonly [number, number];
  readonly gates: readonly Gate[];
  /**
   * A `blocked` run waits for something else, such as an input, so later runs may pass it.
   * An `unexamined` one keeps its turn, but replaces nobody until it is known to be `ready`.
   */
  readonly state: "unexamined" | "blocked" | "ready" | "holding";
}

export interface GateQueue {
  readonly holders: ReadonlySet<QueuedRun>;
  /** In order. */
  readonly waiters: readonly QueuedRun[];
  /** Live workloads of runs that are no longer holders. They fill the gate all the same. */
  orphanedWorkloads(): readonly string[];
}

export type Admission =
  | { readonly kind: "start" }
  | { readonly kind: "wait"; readonly why: Reason }
  | { readonly kind: "skip"; readonly why: Reason };

type QueueAt = (key: string) => GateQueue;

function compareQueued(a: QueuedRun, b: QueuedRun): number {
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

/** Up to `most` of the waiters that are not blocked, nearest first, walking from `from` by `step`. */
export function unblocked<C extends QueuedRun>(waiters: readonly C[], from: number, step: 1 | -1, most: number): C[] {
  const found: C[] = [];
  for (let i = from, waiter = waiters[i]; waiter && found.length < most; i += step, waiter = waiters[i]) {
    if (waiter.state !== "blocked") found.push(waiter);
  }
  return found;
}

/** A run takes all its gates at once or none. `isNew` means it has not been told to wait before. */
export function admit(queued: QueuedRun, queueAt: QueueAt, isNew: boolean): Admission {
  const closed = queued.gates.flatMap((gate) => {
    const obstacle = obstacleAt(gate, queued, queueAt(gate.key));
    return obstacle === undefined ? [] : [{ gate, obstacle }];
  });
  const [first] = closed;
  if (!first) return { kind: "start" };

  const refusing = closed.find(({ gate }) => gate.whenFull === "skip");
  if (refusing) {
    const message = `Skipped rather than wait for ${refusing.gate.label}, ${refusing.obstacle}`;
    return { kind: "skip", why: { reason: refusing.gate.reason, message } };
  }
  const why = supersession(queued, queueAt) ?? (isNew ? overflow(queued, queueAt) : undefined);
  if (why) return { kind: "skip", why };
  return {
    kind: "wait",
    why: { reason: first.gate.reason, message: `Waiting for ${first.gate.label}, ${first.obstacle}` },
  };
}

function obstacleAt(gate: Gate, queued: QueuedRun, line: GateQueue): string | undefined {
  if (gate.whenFull === "ignore" || gate.limit === Number.POSITIVE_INFINITY) return undefined;
  const orphanedWorkloads = line.orphanedWorkloads();
  const free = gate.limit - line.holders.size - orphanedWorkloads.length;
  const ahead = unblocked(line.waiters, positionOf(queued, line.waiters) - 1, -1, Math.max(free, 1));
  if (ahead.length < free) return undefined;
  // Naming only the neighbour keeps the message true as the line moves, so a long queue is not rewritten.
  if (ahead[0]) return `behind ${ahead[0].name}`;
  // In a fixed order, or a restart would reword the status.
  const names = [...[...line.holders].sort(compareQueued).map(({ name }) => name), ...orphanedWorkloads.toSorted()];
  return `held by ${names.slice(0, 3).join(", ")}${names.length > 3 ? " and others" : ""}`;
}

/** Those about to start do not count, or the answer would depend on who is reconciled first. */
function isCrowded({ key, maxWaiting }: Gate, queued: QueuedRun, queueAt: QueueAt): boolean {
  const { waiters } = queueAt(key);
  const place = positionOf(queued, waiters);
  if (maxWaiting === undefined || place < maxWaiting) return false;
  const waits = (other: QueuedRun): boolean =>
    other.state === "blocked" || other.gates.some((gate) => obstacleAt(gate, other, queueAt(gate.key)) !== undefined);
  return waiters.slice(0, place).filter(waits).length >= maxWaiting;
}

/** Why a new run that cannot start may not wait either. */
export function overflow(queued: QueuedRun, queueAt: QueueAt): Reason | undefined {
  const full = queued.gates.find((gate) => isCrowded(gate, queued, queueAt));
  return (
    full && { reason: "QueueFull", message: `Skipped because at most ${full.maxWaiting} may wait for ${full.label}` }
  );
}

function replacersAt(key: string, waiters: readonly QueuedRun[]): QueuedRun[] {
  const replaces = (gate: Gate): boolean => gate.key === key && gate.whenFull === "replace";
  return waiters.filter(({ state, gates }) => state === "ready" && gates.some(replaces));
}

/** A waiter that would be replaced as soon as it started gives up its turn. */
function supersession(queued: QueuedRun, queueAt: QueueAt): Reason | undefined {
  for (const { key, limit, whenFull, keepsPlace } of queued.gates) {
    if (whenFull !== "replace" || keepsPlace) continue;
    const later = replacersAt(key, queueAt(key).waiters).filter((other) => compareQueued(other, queued) > 0);
    const replacer = later[limit - 1];
    if (replacer) return { reason: "Replaced", message: `Replaced by ${replacer.name} before it started` };
  }
  return undefined;
}

/** Whether a holder must end to make room for a later run. The oldest go first. */
export function replacement(holder: QueuedRun, queueAt: QueueAt): Ending | undefined {
  for (const { key, limit, whenFull } of holder.gates) {
    if (whenFull !== "replace") continue;
    const { holders, waiters } = queueAt(key);
    const replacers = replacersAt(key, waiters).filter((other) => compareQueued(other, holder) > 0);
    const newer = [...holders].filter((other) => compareQueued(other, holder) > 0).length;
    const replacer = replacers.at(-1);
    if (replacer && newer + replacers.length >= limit) {
      return { outcome: "Canceled", why: { reason: "Replaced", message: `Replaced by ${replacer.name}` } };
    }
  }
  return undefined;
}
