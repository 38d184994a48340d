import type { Dialect } from "../dialects/contract/dialect.js";
import { cooldownAfter } from "../engine/deferral.js";
import { jobSettled } from "../engine/observe/job.js";
import { podEnded } from "../engine/observe/pod.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import { type Address, controllerOf, isA, jobs, type KubeObject, pods, type Resource } from "../kube/objects.js";
import type { Pacer } from "../kube/queue/pacer.js";
import { WorkQueue, type WorkResult } from "../kube/queue/work-queue.js";
import { warning } from "../model/event.js";
import { FINALIZER, hasOurFinalizer } from "../model/marks.js";
import type { Measurement } from "../model/measurement.js";
import { policyOfGate } from "../model/policy.js";
import type { Reason } from "../model/result.js";
import { unsupportedFormat } from "../model/stored/status.js";
import { earliest, type Instant } from "../model/time.js";
import type { Harvester } from "../outputs/harvester.js";
import { Cache, onlyStatusChanged } from "../runtime/cache.js";
import type { Scope } from "../runtime/scope.js";
import type { Source } from "../runtime/sources.js";
import { TrackedReader } from "../runtime/tracked-reader.js";
import { Writer } from "../runtime/writer.js";
import { backlogGauge, reconciled, reconcilesFailed, servingGauge } from "../telemetry/instruments.js";
import { ApprovalGuard } from "./approval-guard.js";
import type { RunObject } from "./archive.js";
import type { ReconcileContext, Reconciler, RestoreContext, RunAdmission } from "./context.js";
import { type ClusterGates, GateQueues } from "./gate-queues.js";
import { OperatorRights } from "./operator-rights.js";
import { InFlight } from "./run/in-flight.js";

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
interface Routine {
  readonly resource: Resource;
  readonly reconcilers: readonly Reconciler[];
}

/** Serves one dialect: it turns changes into keys, and keys into reconciles. */
export class Controller {
  readonly #shared: Omit<RestoreContext, "id">;
  readonly #scope: Scope;
  readonly #routines: ReadonlyMap<string, Routine>;
  readonly #queue: WorkQueue;
  readonly #harvester: Harvester;
  /** By key, for the objects that are being reconciled or have anything under way. */
  readonly #inFlight = new Map<string, InFlight>();
  /** Keys in namespaces that have left the scope, whose finalizers must go. */
  readonly #abandoned = new Set<string>();
  /** Keys whose objects have gone since their last reconcile began. */
  readonly #vanished = new Set<string>();
  /** The last version reported of each object whose stored state has a later format, by UID. */
  readonly #unsupported = new Map<string, string>();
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
    const cache = new Cache(client, sources, wake, pacer);
    const admission = {
      queues: new GateQueues((id) => this.#urge(id), clusterGates),
      logicalClock,
      policies,
      approvalGuard: new ApprovalGuard(client, clock, wake),
      rights: new OperatorRights(client, clock),
    };
    this.#shared = { ...services, dialect, cache, writer: new Writer(client, cache, clock), admission, wake };
    this.#harvester = harvester;
    this.#scope = scope;
    this.#routines = routinesOf(reconcilers);
    this.#queue = new WorkQueue({
      concurrency: CONCURRENCY,
      clock,
      pacer,
      spare: SPARE_WORKERS,
      laneOf: (id) => id.slice(0, id.lastIndexOf("/")),
      work: (id) => this.#work(id),
      onError: (id, error, failures) => {
        // Losing a race with another writer is routine.
        const level = hasStatus(error, 404, 409) && failures < 5 ? "debug" : "warn";
        services.log[level]({ object: id, error: messageOf(error), failures }, "reconcile failed; trying again");
        if (level === "warn") services.observer.measured([reconcilesFailed(dialect.name, 1)]);
      },
    });
    for (const { resource } of this.#routines.values()) {
      cache.informerOf(resource).subscribe((before, after) => this.#changed(resource, before, after));
    }
    scope.subscribe((namespace) => this.#rescope(namespace));
    const resource = dialect.policies?.resource;
    if (resource)
      clusterGates.onChange = (key) => wake(idOf(resource, { namespace: "", name: policyOfGate(key) ?? "" }));
  }

  *gauges(): Iterable<Measurement> {
    const { dialect, cache, keys, clock } = this.#shared;
    yield backlogGauge(dialect.name, this.#queue.depth);
    for (const part of this.#scope.parts) yield servingGauge(dialect.name, part, this.#upSince.has(part));
    const cluster = TrackedReader.glance(cache, keys, clock);
    for (const { routine, object } of this.#objects(undefined)) {
      if (!this.#scope.includes(object.metadata.namespace)) continue;
      try {
        for (const { gauges } of routine.reconcilers) yield* gauges?.(object, cluster) ?? [];
      } catch {
        // An object that cannot be read must not spoil the scrape. Its reconcile reports the error.
      }
    }
  }

  /** Restores a part of the scope, to be served from `start` on. Call it once the caches are filled for that part. */
  open(part: string | undefined): void {
    this.#takeUp(part);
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

  /** For news that may stop a run: a cancel, a deletion or a run that replaces it. */
  #urge(id: string): void {
    this.#wake(id);
    this.#inFlight.get(id)?.interrupt();
  }

  #changed(resource: Resource, before: KubeObject | undefined, after: KubeObject | undefined): void {
    const object = after ?? before;
    if (!object) return;
    const { dialect, admission } = this.#shared;
    const id = idOf(resource, object.metadata);
    if (!isWorkload(resource)) {
      if (!after) {
        this.#vanished.add(id);
        this.#unsupported.delete(object.metadata.uid);
        this.#forget(resource, object);
        this.#archiveDeleted(id, resource, object);
      }
      if (before && after && onlyStatusChanged(before, after)) this.#wake(id);
      else this.#urge(id);
      return;
    }
    if (after && isLive(after)) admission.queues.occupy(after, 1);
    if (before && isLive(before)) admission.queues.occupy(before, -1);
    const owner = controllerOf(object);
    // Its own reconcile only asks whether a run is left to release it, and its status has no bearing on that.
    const isHeld = hasOurFinalizer(after);
    if (hasOurFinalizer(before) !== isHeld || (isHeld && before && controllerOf(before)?.uid !== owner?.uid))
      this.#wake(id);
    if (owner?.kind === dialect.runs.resource.kind && owner.apiVersion !== jobs.apiVersion) {
      this.#wake(idOf(dialect.runs.resource, { namespace: object.metadata.namespace, name: owner.name }));
    }
  }

  /** No reconcile follows a deletion, and not every run has a finalizer. */
  #archiveDeleted(id: string, resource: Resource, object: KubeObject): void {
    const { namespace } = object.metadata;
    if (!this.#upSince.has(this.#scope.partOf(namespace)) || !this.#scope.includes(namespace)) return;
    const last = this.#forArchive(resource, object);
    if (last) this.#shared.archive?.deleted({ id, ...this.#shared }, last);
  }

  #forArchive(resource: Resource, object: KubeObject | undefined): RunObject | undefined {
    const { archive, dialect, cache, keys, clock } = this.#shared;
    if (!archive || !object || resource !== dialect.runs.resource || unsupportedFormat(object)) return undefined;
    const run = dialect.runs.read(object, TrackedReader.glance(cache, keys, clock));
    return run && { object, run };
  }

  #forget(resource: Resource, object: KubeObject): void {
    for (const { forget } of this.#routines.get(nameOf(resource))?.reconcilers ?? []) forget?.(object);
  }

  async #work(id: string): Promise<WorkResult> {
    const { cache, keys, clock, wake, admission, observer, dialect } = this.#shared;
    const { routine: name, ...at } = parse(id);
    const routine = this.#routines.get(name);
    if (!routine) return {};
    const began = clock.elapsed();
    const inFlight = this.#inFlight.get(id) ?? new InFlight(id, clock, wake, admission.queues, this.#harvester);
    this.#inFlight.set(id, inFlight);
    const reader = new TrackedReader(cache, keys, clock, id, at.namespace);
    try {
      // The spread comes last: on Node 20, adding fields after one is many times slower.
      return await inFlight.reconcile(() => this.#reconcile({ id, reader, inFlight, ...this.#shared }, routine, at));
    } finally {
      reader.end();
      if (inFlight.isEmpty) this.#inFlight.delete(id);
      observer.measured([reconciled(dialect.name, routine.resource.kind, clock.elapsed() - began)]);
    }
  }

  async #reconcile(context: ReconcileContext, { resource, reconcilers }: Routine, at: Address): Promise<WorkResult> {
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
    if (!clusterScoped && !this.#scope.includes(at.namespace)) return this.#abandon(context, resource, at);
    const results: (WorkResult | undefined)[] = [];
    for (const reconciler of reconcilers) {
      const object = cache.get(resource, at);
      if (!object) continue;
      const why = unsupportedFormat(object);
      if (why) return this.#setAside(context, resource, object, why);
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

  /** For an object stored in a later format: gives up its place at its gates, and reports each version once. */
  async #setAside(context: ReconcileContext, resource: Resource, object: KubeObject, why: Reason): Promise<WorkResult> {
    const { id, dialect, reader, inFlight, recorder, log } = context;
    const { uid, resourceVersion } = object.metadata;
    inFlight.release();
    this.#forget(resource, object);
    const { definitions } = dialect;
    const isOurs = definitions?.resource !== resource || (await reader.ask((it) => definitions.read(object, it)));
    if (!isOurs || this.#unsupported.get(uid) === resourceVersion) return {};
    this.#unsupported.set(uid, resourceVersion);
    log.warn({ object: id, error: why.message }, "cannot read the object's stored state");
    recorder.record(object, [warning(why.reason, why.message)]);
    return {};
  }

  /** Those in one namespace or in all, and the cluster-scoped ones. */
  *#objects(namespace: string | undefined): Generator<{ routine: Routine; object: KubeObject; id: string }> {
    for (const routine of this.#routines.values()) {
      for (const object of this.#shared.cache.informerOf(routine.resource).all()) {
        if (namespace !== undefined && ![namespace, ""].includes(object.metadata.namespace)) continue;
        yield { routine, object, id: idOf(routine.resource, object.metadata) };
      }
    }
  }

  /** Restores and queues each object. It is synchronous, so none is reconciled before all are restored. */
  #takeUp(namespace: string | undefined): void {
    const { cache, keys, clock, log } = this.#shared;
    const cluster = TrackedReader.glance(cache, keys, clock);
    for (const { routine, object, id } of this.#objects(namespace)) {
      this.#wake(id);
      if (!this.#scope.includes(object.metadata.namespace) || unsupportedFormat(object)) continue;
      for (const { restore } of routine.reconcilers) {
        try {
          restore?.({ id, ...this.#shared }, object, cluster);
        } catch (error) {
          log.warn({ object: id, error: messageOf(error) }, "cannot read the object");
        }
      }
    }
  }

  #rescope(namespace: string): void {
    if (!this.#upSince.has(this.#scope.partOf(namespace))) return;
    if (!this.#scope.includes(namespace)) for (const { id } of this.#objects(namespace)) this.#abandoned.add(id);
    this.#takeUp(namespace);
  }

  /** Removes our finalizer once, and only where we saw the namespace leave: another install may serve it now. */
  async #abandon(
    { id, cache, writer, inFlight, archive }: ReconcileContext,
    resource: Resource,
    at: Address,
  ): Promise<WorkResult> {
    inFlight.steps.cut();
    inFlight.dryRuns.cut();
    inFlight.release();
    const last = this.#forArchive(resource, cache.get(resource, at));
    if (last) archive?.abandon(last);
    // A write that is under way may yet add the finalizer.
    if (inFlight.writes.underway > 0) return {};
    const object = this.#abandoned.has(id) && cache.get(resource, at);
    if (object && !unsupportedFormat(object)) await writer.dropFinalizer(resource, object, FINALIZER);
    this.#abandoned.delete(id);
    return {};
  }
}

function routinesOf(reconcilers: readonly Reconciler[]): Map<string, Routine> {
  const routineOf = ({ resource }: Reconciler): [string, Routine] => [
    nameOf(resource),
    { resource, reconcilers: reconcilers.filter((each) => each.resource === resource) },
  ];
  return new Map(reconcilers.map(routineOf));
}

function isWorkload(resource: Resource): boolean {
  return resource === pods || resource === jobs;
}

function isLive(workload: KubeObject): boolean {
  return isA(pods, workload) ? !podEnded(workload) : isA(jobs, workload) && !jobSettled(workload);
}

function nameOf({ plural, apiVersion, alias = plural }: Resource): string {
  return `${alias}.${apiVersion.split("/")[0]}`;
}

function idOf(resource: Resource, { namespace, name }: Address): string {
  return `${nameOf(resource)}/${namespace}/${name}`;
}

function parse(id: string): Address & { routine: string } {
  const [routine = "", namespace = "", name = ""] = id.split("/");
  return { routine, namespace, name };
}
