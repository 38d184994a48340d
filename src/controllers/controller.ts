import type { Dialect } from "../dialects/contract/dialect.js";
import { lacksOwnGates } from "../engine/admission/place.js";
import { cooldownAfter } from "../engine/deferral.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import type { Address, KubeObject, Resource } from "../kube/objects.js";
import type { Pacer } from "../kube/queue/pacer.js";
import { WorkQueue, type WorkResult } from "../kube/queue/work-queue.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import type { Measurement } from "../model/measurement.js";
import { policyOfGate } from "../model/policy.js";
import { unsupportedFormat } from "../model/stored/status.js";
import { earliest, type Instant } from "../model/time.js";
import type { Harvester } from "../outputs/harvester.js";
import { Cache, onlyStatusChanged } from "../runtime/cache.js";
import type { Scope } from "../runtime/scope.js";
import type { Source } from "../runtime/sources.js";
import { TrackedReader, untracked } from "../runtime/tracked-reader.js";
import { Writer } from "../runtime/writer.js";
import { backlogGauge, reconciled, reconcilesFailed, servingGauge } from "../telemetry/instruments.js";
import { ApprovalGuard } from "./approval-guard.js";
import {
  idOf,
  kindOf,
  type ObjectContext,
  type ReconcileContext,
  type Reconciler,
  type RunAdmission,
} from "./context.js";
import { type ClusterGates, GateQueues } from "./gate-queues.js";
import { OperatorRights } from "./operator-rights.js";
import { InFlight } from "./run/in-flight.js";
import { Unserved } from "./unserved.js";

/** High, because the client bounds and orders the requests; a worker that waits for it costs little. */
const CONCURRENCY = 2048;
/** Should they all wait, each kind in each namespace still gets one. */
const SPARE_WORKERS = 2048;

/** What all dialects share during one term as leader. */
export interface Services
  extends Pick<ReconcileContext, "client" | "clock" | "log" | "keys" | "recorder" | "observer" | "archive">,
    Pick<RunAdmission, "logicalClock" | "policies"> {
  /** Shares the event loop among namespaces. */
  readonly pacer: Pacer;
  readonly harvester: Harvester;
  readonly clusterGates: ClusterGates;
}

/** The reconcilers of one resource, in order. */
interface Kind {
  readonly resource: Resource;
  readonly reconcilers: readonly Reconciler[];
}

interface Entry {
  readonly kind: Kind;
  readonly object: KubeObject;
  /** Its key in the work queue. */
  readonly id: string;
}

/** Serves one dialect: it turns changes into keys, and keys into reconciles. */
export class Controller {
  readonly #shared: Omit<ObjectContext, "id">;
  readonly #scope: Scope;
  readonly #kinds: ReadonlyMap<string, Kind>;
  readonly #queue: WorkQueue;
  readonly #harvester: Harvester;
  /** By key, for the objects that are being reconciled or have anything under way. */
  readonly #inFlight = new Map<string, InFlight>();
  readonly #unserved = new Unserved();
  /** Keys whose objects have gone since their last reconcile began. */
  readonly #vanished = new Set<string>();
  /** The parts of the scope that are served, and since when. */
  readonly #upSince = new Map<string | undefined, Instant>();

  constructor(
    { pacer, harvester, clusterGates, logicalClock, policies, ...services }: Services,
    dialect: Dialect,
    reconcilers: readonly Reconciler[],
    sources: readonly Source[],
    scope: Scope,
  ) {
    const wake = (id: string): void => this.#wake(id);
    const { client, clock } = services;
    const cache = new Cache(client, sources, (id) => this.#wakeReader(id), pacer);
    const admission = {
      queues: new GateQueues((id) => this.#interrupt(id), clusterGates),
      logicalClock,
      policies,
      approvalGuard: new ApprovalGuard(client, clock, wake),
      rights: new OperatorRights(client, clock),
    };
    this.#shared = { ...services, dialect, cache, writer: new Writer(client, cache, clock), admission, wake };
    this.#harvester = harvester;
    this.#scope = scope;
    this.#kinds = kindsOf(reconcilers);
    this.#queue = new WorkQueue({
      concurrency: CONCURRENCY,
      clock,
      pacer,
      spare: SPARE_WORKERS,
      laneOf: (id) => id.slice(0, id.lastIndexOf("/")),
      work: (id) => this.#work(id),
      onError: (id, error, failures) => {
        // Losing a race with another writer is kind.
        const level = hasStatus(error, 404, 409) && failures < 5 ? "debug" : "warn";
        services.log[level]({ object: id, error: messageOf(error), failures }, "reconcile failed; trying again");
        if (level === "warn") services.observer.measured([reconcilesFailed(dialect.name, 1)]);
      },
    });
    for (const kind of this.#kinds.values()) {
      cache.informerOf(kind.resource).subscribe((before, after) => this.#changed(kind, before, after));
    }
    scope.subscribe((namespace) => this.#rescope(namespace));
    const resource = dialect.policies?.resource;
    if (resource)
      clusterGates.onChange = (key) => wake(idOf(resource, { namespace: "", name: policyOfGate(key) ?? "" }));
  }

  *gauges(): Iterable<Measurement> {
    const { dialect } = this.#shared;
    yield backlogGauge(dialect.name, this.#queue.depth);
    for (const part of this.#scope.parts) yield servingGauge(dialect.name, part, this.#upSince.has(part));
    const cluster = untracked(this.#shared);
    for (const { kind, object } of this.#objects(undefined)) {
      if (!this.#scope.includes(object.metadata.namespace)) continue;
      try {
        for (const { gauges } of kind.reconcilers) yield* gauges?.(object, cluster) ?? [];
      } catch {
        // An object that cannot be read must not spoil the scrape. Its reconcile reports the error.
      }
    }
  }

  /** Restores a part of the scope, to be served from `start` on. Call it once the caches are filled for that part. */
  open(part: string | undefined): void {
    this.#restore(part);
    this.#upSince.set(part, this.#shared.clock.now());
  }

  start(): void {
    this.#queue.start();
  }

  /** Leaves a part of the scope as it is, finalizers and gates included, until it is opened again. */
  close(part: string | undefined): void {
    this.#upSince.delete(part);
  }

  /** Has each definition reconciled, after a change that no watch tells of. */
  reviewDefinitions(): void {
    const { dialect, cache } = this.#shared;
    const resource = dialect.definitions?.resource;
    if (resource) for (const { metadata } of cache.informerOf(resource).all()) this.#wake(idOf(resource, metadata));
  }

  async stop(): Promise<void> {
    await this.#queue.stop();
    await Promise.all([...this.#inFlight.values()].flatMap(({ steps, writes }) => [steps.drain(), writes.drain()]));
  }

  #wake(id: string): void {
    this.#queue.add(id);
    this.#inFlight.get(id)?.outdate();
  }

  /** A run that was seen before its definition joins its gates at once, or a later run could be decided first. */
  #wakeReader(id: string): void {
    this.#wake(id);
    const place = this.#shared.admission.queues.placeOf(id);
    if (!place || !lacksOwnGates(place)) return;
    const { kind, at } = this.#parse(id);
    const object = kind && this.#shared.cache.get(kind.resource, at);
    if (object) this.#restoreObject({ kind, object, id }, untracked(this.#shared));
  }

  #parse(id: string): { kind?: Kind; at: Address } {
    const [kindName = "", namespace = "", name = ""] = id.split("/");
    return { kind: this.#kinds.get(kindName), at: { namespace, name } };
  }

  /** For news that may stop a run: a cancel, a deletion or a run that replaces it. */
  #interrupt(id: string): void {
    this.#wake(id);
    this.#inFlight.get(id)?.interrupt();
  }

  #changed({ resource, reconcilers }: Kind, before?: KubeObject, after?: KubeObject): void {
    const object = after ?? before;
    if (!object) return;
    const { namespace, uid } = object.metadata;
    const id = idOf(resource, object.metadata);
    const changed = reconcilers.find((each) => each.changed)?.changed;
    if (changed) {
      changed({ id, ...this.#shared }, before, after);
      return;
    }
    if (!after) {
      this.#vanished.add(id);
      this.#unserved.reported.delete(uid);
      const isServed = this.#upSince.has(this.#scope.partOf(namespace)) && this.#scope.includes(namespace);
      for (const { forget } of reconcilers) forget?.({ id, ...this.#shared }, object, isServed ? "deleted" : undefined);
    }
    if (before && after && onlyStatusChanged(before, after)) this.#wake(id);
    else this.#interrupt(id);
  }

  async #work(id: string): Promise<WorkResult> {
    const { clock, wake, admission, observer, dialect } = this.#shared;
    const { kind, at } = this.#parse(id);
    if (!kind) return {};
    const began = clock.elapsed();
    const inFlight = this.#inFlight.get(id) ?? new InFlight(id, clock, wake, admission.queues, this.#harvester);
    this.#inFlight.set(id, inFlight);
    const reader = new TrackedReader(this.#shared, id, at.namespace);
    try {
      // The spread comes last: on Node 20, adding fields after one is many times slower.
      return await inFlight.reconcile(() => this.#reconcile({ id, reader, inFlight, ...this.#shared }, kind, at));
    } finally {
      reader.end();
      if (inFlight.isEmpty) this.#inFlight.delete(id);
      observer.measured([reconciled(dialect.name, kind.resource.kind, clock.elapsed() - began)]);
    }
  }

  async #reconcile(context: ReconcileContext, { resource, reconcilers }: Kind, at: Address): Promise<WorkResult> {
    const { id, inFlight, cache } = context;
    // Free a deleted run's gates here, not in the delete event: a reconcile in flight could still create its pod.
    if (this.#vanished.has(id)) {
      inFlight.dryRuns.cut();
      if (!inFlight.release()) return {};
      this.#vanished.delete(id);
    }
    const { clusterScoped } = resource;
    const upSince = clusterScoped
      ? earliest(this.#upSince.values())
      : this.#upSince.get(this.#scope.partOf(at.namespace));
    if (upSince === undefined) return {};
    if (!clusterScoped && !this.#scope.includes(at.namespace)) {
      const object = cache.get(resource, at);
      if (object) for (const { forget } of reconcilers) forget?.(context, object, "deselected");
      await this.#unserved.abandon(context, resource, at);
      return {};
    }
    const results: (WorkResult | undefined)[] = [];
    for (const reconciler of reconcilers) {
      const object = cache.get(resource, at);
      if (!object) continue;
      const why = unsupportedFormat(object);
      if (why) {
        for (const { forget } of reconcilers) forget?.(context, object);
        await this.#unserved.setAside(context, resource, object, why);
        return {};
      }
      results.push(await reconciler.reconcile(context, object, upSince));
    }
    return {
      wakeAt: earliest(results.map((result) => result?.wakeAt)),
      cooldownMs: Math.max(
        cooldownAfter(inFlight.writes.underway),
        ...results.map((result) => result?.cooldownMs ?? 0),
      ),
      unsettled: inFlight.isCalling,
    };
  }

  /** Those in one namespace or in all, and the cluster-scoped ones. */
  *#objects(namespace: string | undefined): Generator<Entry> {
    for (const kind of this.#kinds.values()) {
      for (const object of this.#shared.cache.informerOf(kind.resource).all()) {
        if (namespace !== undefined && ![namespace, ""].includes(object.metadata.namespace)) continue;
        yield { kind, object, id: idOf(kind.resource, object.metadata) };
      }
    }
  }

  /** Restores and queues each object. It is synchronous, so none is reconciled before all are restored. */
  #restore(namespace: string | undefined): void {
    const cluster = untracked(this.#shared);
    for (const entry of this.#objects(namespace)) {
      this.#wake(entry.id);
      this.#restoreObject(entry, cluster);
    }
  }

  #restoreObject({ kind, object, id }: Entry, cluster: ClusterReader): void {
    if (!this.#scope.includes(object.metadata.namespace) || unsupportedFormat(object)) return;
    for (const { restore } of kind.reconcilers) {
      try {
        restore?.({ id, ...this.#shared }, object, cluster);
      } catch (error) {
        this.#shared.log.warn({ object: id, error: messageOf(error) }, "cannot read the object");
      }
    }
  }

  #rescope(namespace: string): void {
    if (!this.#upSince.has(this.#scope.partOf(namespace))) return;
    if (!this.#scope.includes(namespace))
      for (const { id } of this.#objects(namespace)) this.#unserved.deselected.add(id);
    this.#restore(namespace);
  }
}

function kindsOf(all: readonly Reconciler[]): Map<string, Kind> {
  return new Map(
    all.map(({ resource }) => [
      kindOf(resource),
      { resource, reconcilers: all.filter((each) => each.resource === resource) },
    ]),
  );
}
