/** A child at its gates. Its ancestors hold theirs until it has ended, so it must never wait for one of them. */
import { sameJson } from "../../model/json.js";
import { type Controls, type Gate, loanKey } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import { byTurn, compareQueued, isClosed, positionOf, type QueueAt, type QueuedRun } from "./gates.js";

/** A gate without a limit. Its queue lists the runs that wait somewhere below an ancestor. */
function descendantsKey(ancestor: string): string {
  return `descendants/${ancestor}`;
}

/** Adds a second way through each gate that an ancestor holds: the nearest one's place, for one descendant at a time. */
export function withLoans(controls: Controls, queueAt: QueueAt): Controls {
  const { gates, ancestors } = controls;
  if (!ancestors) return controls;
  const holds = (ancestor: string, key: string): boolean =>
    [...queueAt(key).holders].some(({ uid }) => uid === ancestor);
  const loans = gates.flatMap(({ key, label, reason, limit }): Gate | [] => {
    if (limit === Number.POSITIVE_INFINITY) return [];
    let loan: string | undefined;
    for (const ancestor of ancestors.toReversed())
      if (holds(ancestor, key) || (loan && holds(ancestor, loan))) loan = loanKey(ancestor, key);
    return loan ? { key: loan, label, reason, limit: 1, whenFull: "wait", lentFor: key } : [];
  });
  const lines = ancestors.map(
    (uid): Gate => ({
      key: descendantsKey(uid),
      label: "",
      reason: "Queued",
      limit: Number.POSITIVE_INFINITY,
      whenFull: "wait",
    }),
  );
  return { ...controls, gates: [...gates, ...loans, ...lines] };
}

function ownAmong(gates: readonly Gate[]): Gate[] {
  return gates.filter(({ lentFor, key }) => lentFor === undefined && !key.startsWith(descendantsKey("")));
}

/** Whether the gates that a child has passed are still, one for one, its gates or their loans. */
export function areAmong(passed: readonly Gate[], gates: readonly Gate[]): boolean {
  const isKept = (gate: Gate): boolean => gates.some((each) => sameJson({ ...each, whenFull: gate.whenFull }, gate));
  return passed.length === ownAmong(gates).length && passed.every(isKept);
}

/** One of each gate and its loan: the loan, unless only the gate is open, or both are closed and the gate has turns. */
function chosen({ gates }: QueuedRun, isOpen: (gate: Gate) => boolean): Gate[] {
  return ownAmong(gates).map((gate) => {
    const loan = gates.find(({ lentFor }) => lentFor === gate.key);
    return loan && (isOpen(loan) || !(gate.clusterWide || isOpen(gate))) ? loan : gate;
  });
}

/**
 * The gates that a child is to pass. It stays behind only those waiters that can start now, since any other may be
 * waiting for one of its ancestors.
 */
export function gatesToPass(child: QueuedRun, queueAt: QueueAt): Gate[] {
  const canStart = (waiter: QueuedRun, clusterWide: Gate["clusterWide"]): boolean => {
    const isOpen = (gate: Gate): boolean => !isClosed(gate, waiter, queueAt(gate.key, waiter.namespace));
    // One that has a turn at a cluster-wide gate has passed its others.
    return chosen(waiter, isOpen).every((gate) => (clusterWide && !gate.clusterWide) || isOpen(gate));
  };
  const isOpen = (gate: Gate): boolean => {
    const { holders, orphanedWorkloads, contenders } = queueAt(gate.key);
    const ahead = positionOf(gate.clusterWide ? byTurn(child) : child, contenders);
    let free = gate.limit - holders.size - orphanedWorkloads.size;
    for (let place = 0; place < ahead && free > 0 && free <= ahead - place; place++) {
      const waiter = contenders[place];
      if (waiter && canStart(waiter, gate.clusterWide)) free--;
    }
    return free > 0;
  };
  return chosen(child, isOpen).map((gate) => (isOpen(gate) ? { ...gate, whenFull: "ignore" } : gate));
}

/** Why a waiting child must fail: it is the youngest of some children that can never start, for each other's ancestors. */
export function whyDeadlocked(child: QueuedRun, queueAt: QueueAt): Reason | undefined {
  const free = new Set<string>();
  for (;;) {
    const known = free.size;
    /** Each counts as stuck while it is being looked at, which is how a cycle shows. */
    const stuck = new Map<string, QueuedRun>();
    let isOnCycle = false;
    const isBarred = ({ key, limit }: Gate, { namespace }: QueuedRun): boolean => {
      const { holders } = queueAt(key, namespace);
      return limit > 0 && holders.size >= limit && [...holders].filter(neverEnds).length >= limit;
    };
    const neverEnds = ({ uid, namespace }: QueuedRun): boolean =>
      queueAt(descendantsKey(uid), namespace).contenders.findLast(isStuck) !== undefined || isAncestor(uid);
    // The child may not be in the queues yet.
    const isAncestor = (uid: string): boolean =>
      child.gates.some(({ key }) => key === descendantsKey(uid)) && isStuck(child);
    const barredGateOf = (waiter: QueuedRun): Gate | undefined =>
      waiter.gates.find((gate) => {
        const loan = waiter.gates.find(({ lentFor }) => lentFor === gate.key);
        return gate.lentFor === undefined && (!loan || isBarred(loan, waiter)) && isBarred(gate, waiter);
      });
    const isStuck = (waiter: QueuedRun): boolean => {
      if (free.has(waiter.uid)) return false;
      isOnCycle ||= waiter.uid === child.uid;
      if (stuck.has(waiter.uid)) return true;
      stuck.set(waiter.uid, waiter);
      if (!barredGateOf(waiter)) free.add(waiter.uid);
      return !free.has(waiter.uid);
    };
    stuck.set(child.uid, child);
    const gate = barredGateOf(child);
    if (!gate) return undefined;
    // Some answers may rest on a waiter that has since turned out to be free.
    if (free.size > known) continue;
    if (!isOnCycle || [...stuck.values()].some((other) => compareQueued(other, child) > 0)) return undefined;
    const cure = "Have the parent take it too, so that it has all that it needs from the start";
    return {
      reason: "Deadlock",
      message: `It waits for ${gate.label}, whose holder waits for a run above it. ${cure}`,
    };
  }
}
