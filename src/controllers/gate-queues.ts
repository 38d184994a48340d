import { byTurn, type GateQueue, positionAfter, positionOf, type QueueAt } from "../engine/admission/gates.js";
import type { Place } from "../engine/admission/place.js";
import { IN_DOUBT_MS } from "../engine/run/patience.js";
import { controllerOf, isA, type Job, jobs, type KubeObject } from "../kube/objects.js";
import { sameJson } from "../model/json.js";
import { GATES_ANNOTATION } from "../model/marks.js";
import { policyOfGate } from "../model/policy.js";

interface QueueEntry extends Place {
  /** Its key in the work queue. */
  readonly id: string;
  readonly wake: () => void;
}

/** One gate's queue, with the lists that a decision looks at kept sorted, so that no decision walks it. */
class Queue implements GateQueue {
  readonly holders = new Set<QueueEntry>();
  readonly waiters: QueueEntry[] = [];
  readonly contenders: QueueEntry[] = [];
  readonly replacers: QueueEntry[] = [];
  readonly orphanedWorkloads = new Map<string, string>();
  readonly inheritedJobs = new Map<string, Job>();
  readonly #holding = new Set<string>();
  /** The runs that have live workloads, by UID. */
  readonly #occupants = new Map<string, { name: string; workloads: number }>();

  constructor(private readonly key: string) {}

  get empty(): boolean {
    return this.holders.size + this.waiters.length + this.#occupants.size === 0;
  }

  add(entry: QueueEntry): void {
    for (const list of this.#listsOf(entry)) list.splice(positionOf(entry, list), 0, entry);
    if (entry.state !== "holding") return;
    this.holders.add(entry);
    this.#holding.add(entry.uid);
    this.#review(entry.uid);
  }

  remove(entry: QueueEntry): void {
    for (const list of this.#listsOf(entry)) list.splice(list.indexOf(entry, positionOf(entry, list)), 1);
    if (!this.holders.delete(entry)) return;
    this.#holding.delete(entry.uid);
    this.#review(entry.uid);
  }

  occupy(workload: KubeObject, change: 1 | -1): void {
    const owner = controllerOf(workload);
    if (isA(jobs, workload) && (!owner || owner.kind === "CronJob")) this.#inherit(workload, change);
    const { uid, name } = owner ?? workload.metadata;
    const workloads = (this.#occupants.get(uid)?.workloads ?? 0) + change;
    if (workloads > 0) this.#occupants.set(uid, { name, workloads });
    else this.#occupants.delete(uid);
    this.#review(uid);
  }

  /** Those whose answer may have changed: who could start or be replaced, and who is next behind `changed`. */
  affectedBy(changed: QueueEntry | undefined): QueueEntry[] {
    const { holders, contenders, replacers } = this;
    const overtaken = this.#gateOf(changed)?.keepsNewest ? this.waiters : [];
    const replaced = changed && this.#replaces(changed) ? [...holders, ...replacers] : overtaken;
    const limit = this.#gateOf(this.waiters[0])?.limit ?? Number.POSITIVE_INFINITY;
    if (limit === Number.POSITIVE_INFINITY) return replaced;
    const front = contenders.slice(0, Math.max(limit - holders.size, 0) + 1);
    const next = changed && contenders[positionAfter(changed, contenders)];
    return [...replaced, ...front, ...(next ? [next] : [])];
  }

  /** A Job's new version is counted in before its old one is counted out. */
  #inherit(job: Job, change: 1 | -1): void {
    const { uid } = job.metadata;
    if (change > 0) this.inheritedJobs.set(uid, job);
    else if (this.inheritedJobs.get(uid) === job) this.inheritedJobs.delete(uid);
  }

  #gateOf(entry: QueueEntry | undefined): QueueEntry["gates"][number] | undefined {
    return entry?.gates.find(({ key }) => key === this.key);
  }

  #replaces(entry: QueueEntry): boolean {
    return entry.state === "ready" && this.#gateOf(entry)?.whenFull === "replace";
  }

  #listsOf(entry: QueueEntry): QueueEntry[][] {
    if (entry.state === "holding") return [];
    if (entry.state === "blocked") return [this.waiters];
    return [this.waiters, this.contenders, ...(this.#replaces(entry) ? [this.replacers] : [])];
  }

  #review(uid: string): void {
    const occupant = this.#holding.has(uid) ? undefined : this.#occupants.get(uid);
    if (occupant) this.orphanedWorkloads.set(uid, occupant.name);
    else this.orphanedWorkloads.delete(uid);
  }
}

const NOBODY = new Queue("");

/** The queues at cluster-wide gates, which all dialects share. Namespaces take turns there. */
export class ClusterGates {
  readonly queues = new Map<string, Queue>();
  /** Told of each change to a queue. */
  onChange: (key: string) => void = () => undefined;
  /** The last turn given to each namespace that is still ahead of `#served`. */
  readonly #lastTurns = new Map<string, number>();
  #served = 0;

  /** A namespace's runs get turns one apart, from where the queue has come to. */
  nextTurn(namespace: string): number {
    return Math.max(this.#lastTurns.get(namespace) ?? 0, this.#served) + 1;
  }

  noteTurn({ namespace, turn, state, isBackfill }: Place): void {
    if (turn === undefined || isBackfill) return;
    if (state === "holding") this.#served = Math.max(this.#served, turn);
    const last = Math.max(this.#lastTurns.get(namespace) ?? 0, turn);
    if (last > this.#served) this.#lastTurns.set(namespace, last);
    else this.#lastTurns.delete(namespace);
  }

  /** How many runs hold the gate, and how many wait only for it. */
  usage(key: string): { active: number; queued: number } {
    const { holders, orphanedWorkloads, contenders } = this.queues.get(key) ?? NOBODY;
    return { active: holders.size + orphanedWorkloads.size, queued: contenders.length };
  }
}

/**
 * Who holds and who waits at each gate. It is rebuilt from the runs at start-up, and is ahead of them by the
 * admissions being written. All of it is synchronous, so two runs can never both see the last free place.
 */
export class GateQueues {
  readonly cluster: ClusterGates;
  readonly #places = new Map<string, Place>();
  /** How each run stands in each of its queues, by the gate's key. */
  readonly #entries = new Map<string, ReadonlyMap<string, QueueEntry>>();
  readonly #queues = new Map<string, Queue>();
  readonly #reservedUntil = new Map<string, number>();

  constructor(
    private readonly wake: (id: string) => void,
    cluster = new ClusterGates(),
  ) {
    this.cluster = cluster;
  }

  placeOf(id: string): Place | undefined {
    return this.#places.get(id);
  }

  in(own: string): QueueAt {
    return (key, namespace = own) => {
      const [queues, name] = this.#homeOf(namespace, key);
      return queues.get(name) ?? NOBODY;
    };
  }

  /** `elapsed` is the monotonic time, from which a reservation runs. */
  place(id: string, place: Place, elapsed: number): void {
    const present = this.#places.get(id);
    // A run that goes on waiting under its reservation passes the same place back, which must not renew it.
    if (place.reservedFor && place !== present) this.#reservedUntil.set(id, elapsed + IN_DOUBT_MS);
    if (present && sameJson(present, place)) return;
    this.#remove(id);
    const entry = { ...place, id, wake: () => this.wake(id) };
    const entries = new Map<string, QueueEntry>();
    for (const key of place.keys) {
      if (policyOfGate(key) === undefined) entries.set(key, entry);
      else if (place.state === "holding" || place.turn !== undefined) {
        entries.set(key, byTurn(entry));
        this.cluster.noteTurn(place);
      }
    }
    this.#places.set(id, place);
    this.#entries.set(id, entries);
    for (const [key, each] of entries) this.#change(place.namespace, key, each, (queue) => queue.add(each));
  }

  /** Sends a run that is still queued back to wait once its start can no longer land. */
  expireReservation(id: string, resourceVersion: string, elapsed: number): void {
    const place = this.#places.get(id);
    if (place?.state !== "holding") return;
    if (place.reservedFor === resourceVersion && (this.#reservedUntil.get(id) ?? 0) > elapsed) return;
    this.place(id, { ...place, state: "unexamined", reservedFor: undefined }, elapsed);
  }

  leave(id: string): void {
    this.#reservedUntil.delete(id);
    this.#remove(id);
  }

  #remove(id: string): void {
    const entries = this.#entries.get(id) ?? [];
    this.#places.delete(id);
    this.#entries.delete(id);
    for (const [key, entry] of entries) this.#change(entry.namespace, key, entry, (queue) => queue.remove(entry));
  }

  /** Counts a live workload in or out. It fills its gates even after its run has been removed by force. */
  occupy(workload: KubeObject, change: 1 | -1): void {
    for (const key of workload.metadata.annotations?.[GATES_ANNOTATION]?.split(",") ?? []) {
      this.#change(workload.metadata.namespace, key, undefined, (queue) => queue.occupy(workload, change));
    }
  }

  #homeOf(namespace: string, key: string): [queues: Map<string, Queue>, name: string] {
    return policyOfGate(key) === undefined ? [this.#queues, `${namespace}/${key}`] : [this.cluster.queues, key];
  }

  #change(namespace: string, key: string, changed: QueueEntry | undefined, edit: (queue: Queue) => void): void {
    const [queues, name] = this.#homeOf(namespace, key);
    const queue = queues.get(name) ?? new Queue(key);
    edit(queue);
    if (queue.empty) queues.delete(name);
    else queues.set(name, queue);
    for (const entry of queue.affectedBy(changed)) if (entry.id !== changed?.id) entry.wake();
    if (queues === this.cluster.queues) this.cluster.onChange(key);
  }
}
