import { controllerOf, type KubeObject } from "../../kube/objects.js";
import { sameJson } from "../../model/json.js";
import { GATES_ANNOTATION } from "../../model/marks.js";
import { MINUTE } from "../../model/time.js";
import { type GateQueue, positionOf, unblocked } from "./gates.js";
import type { Place } from "./place.js";

/** Longer than the API server works on any request. */
const RESERVATION_MS = 2 * MINUTE;

interface QueueEntry extends Place {
  /** Its key in the work queue. */
  readonly id: string;
}

class Queue implements GateQueue {
  readonly holders = new Set<QueueEntry>();
  readonly waiters: QueueEntry[] = [];
  /** The runs that have live workloads, by UID. */
  readonly occupants = new Map<string, { name: string; workloads: number }>();

  orphanedWorkloads(): string[] {
    const holding = new Set([...this.holders].map(({ uid }) => uid));
    return [...this.occupants].flatMap(([uid, { name }]) => (holding.has(uid) ? [] : name));
  }

  get empty(): boolean {
    return this.holders.size + this.waiters.length + this.occupants.size === 0;
  }
}

const NOBODY = new Queue();

/**
 * Who holds and who waits at each gate. It is rebuilt from the runs at start-up, and is ahead of them by the
 * admissions being written. All of it is synchronous, so two runs can never both see the last free place.
 */
export class GateQueues {
  readonly #entries = new Map<string, QueueEntry>();
  readonly #queues = new Map<string, Queue>();
  readonly #reservedUntil = new Map<string, number>();
  readonly #wake: (id: string) => void;

  constructor(wake: (id: string) => void) {
    this.#wake = wake;
  }

  placeOf(id: string): Place | undefined {
    return this.#entries.get(id);
  }

  in(namespace: string): (key: string) => GateQueue {
    return (key) => this.#queues.get(`${namespace}/${key}`) ?? NOBODY;
  }

  /** `elapsed` is the monotonic time, from which a reservation runs. */
  place(id: string, place: Place, elapsed: number): void {
    const entry = { ...place, id };
    const present = this.#entries.get(id);
    // A run that goes on waiting under its reservation passes the same place back, which must not renew it.
    if (place.reservedFor && place !== present) this.#reservedUntil.set(id, elapsed + RESERVATION_MS);
    if (present && sameJson(present, entry)) return;
    this.#remove(id);
    this.#entries.set(id, entry);
    for (const key of entry.keys) {
      this.#change(entry.namespace, key, entry, ({ holders, waiters }) => {
        if (entry.state === "holding") holders.add(entry);
        else waiters.splice(positionOf(entry, waiters), 0, entry);
      });
    }
  }

  /** Sends a run that is still queued back to wait once its start can no longer land. */
  expireReservation(id: string, resourceVersion: string, elapsed: number): void {
    const entry = this.#entries.get(id);
    if (entry?.state !== "holding") return;
    if (entry.reservedFor === resourceVersion && (this.#reservedUntil.get(id) ?? 0) > elapsed) return;
    this.place(id, { ...entry, state: "unexamined", reservedFor: undefined }, elapsed);
  }

  leave(id: string): void {
    this.#reservedUntil.delete(id);
    this.#remove(id);
  }

  #remove(id: string): void {
    const entry = this.#entries.get(id);
    if (!entry) return;
    this.#entries.delete(id);
    for (const key of entry.keys) {
      this.#change(entry.namespace, key, entry, ({ holders, waiters }) => {
        if (!holders.delete(entry)) waiters.splice(waiters.indexOf(entry, positionOf(entry, waiters)), 1);
      });
    }
  }

  /** Counts a live workload in or out. It fills its gates even after its run has been removed by force. */
  occupy(workload: KubeObject, change: 1 | -1): void {
    const { uid, name } = controllerOf(workload) ?? workload.metadata;
    for (const key of workload.metadata.annotations?.[GATES_ANNOTATION]?.split(",") ?? []) {
      this.#change(workload.metadata.namespace, key, undefined, ({ occupants }) => {
        const workloads = (occupants.get(uid)?.workloads ?? 0) + change;
        if (workloads > 0) occupants.set(uid, { name, workloads });
        else occupants.delete(uid);
      });
    }
  }

  #change(namespace: string, key: string, mover: QueueEntry | undefined, edit: (line: Queue) => void): void {
    const line = this.#queues.get(`${namespace}/${key}`) ?? new Queue();
    edit(line);
    if (line.empty) this.#queues.delete(`${namespace}/${key}`);
    else this.#queues.set(`${namespace}/${key}`, line);
    for (const { id } of affected(line, key, mover)) if (id !== mover?.id) this.#wake(id);
  }
}

/** Those whose answer may have changed: the ones that could start, and the one that names the mover as next ahead. */
function affected({ holders, waiters }: Queue, key: string, mover: QueueEntry | undefined): QueueEntry[] {
  const gateOf = (entry: QueueEntry | undefined): QueueEntry["gates"][number] | undefined =>
    entry?.gates.find((gate) => gate.key === key);
  if (mover?.state === "ready" && gateOf(mover)?.whenFull === "replace") return [...holders, ...waiters];
  const limit = gateOf(waiters[0])?.limit;
  if (limit === undefined || limit === Number.POSITIVE_INFINITY) return [];
  const front = unblocked(waiters, 0, 1, Math.max(limit - holders.size, 0) + 1);
  return mover ? [...front, ...unblocked(waiters, positionOf(mover, waiters), 1, 2)] : front;
}
