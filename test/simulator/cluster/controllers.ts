/** The garbage collector, and the controllers of namespaces, Jobs and Deployments. */
import type { Json } from "../../support/cluster.js";
import type { Random } from "../random.js";
import { type Scheduler, SECOND, timestamp } from "../scheduler.js";
import { type ApiServer, FOREGROUND, hasEnded } from "./api-server.js";
import type { Change } from "./etcd.js";
import { DEPLOYMENTS, isA, JOBS, NAMESPACES, PODS } from "./resources.js";

const TRACKING = "batch.kubernetes.io/job-tracking";

/** Each looks at an object a little after it, its owner or a dependent has changed. */
export class Controllers {
  /** By the owner's UID, then by their own. */
  private readonly dependents = new Map<string, Map<string, Json>>();
  private readonly due = new Set<string>();

  constructor(
    private readonly server: ApiServer,
    private readonly scheduler: Scheduler,
    private readonly random: Random,
  ) {
    server.etcd.subscribe((change) => this.changed(change));
  }

  /** After a restore. */
  restart(): void {
    this.dependents.clear();
    for (const object of this.server.etcd.all()) this.changed({ before: undefined, after: object, object });
  }

  private changed({ before, after, object }: Pick<Change, "before" | "after" | "object">): void {
    const { uid, namespace, deletionTimestamp, ownerReferences = [] } = object.metadata;
    const ownersChanged = before?.metadata.ownerReferences !== after?.metadata.ownerReferences;
    if (ownersChanged) this.index(before, after);
    if (!after) for (const dependent of this.dependents.get(uid)?.values() ?? []) this.visitSoon(dependent);
    else if (ownersChanged || deletionTimestamp || isA(JOBS, after) || isA(DEPLOYMENTS, after)) this.visitSoon(after);
    for (const reference of ownerReferences) {
      const owner = this.ownerOf(namespace, reference);
      if (owner && (isA(JOBS, owner) || isWaiting(owner))) this.visitSoon(owner);
    }
  }

  private index(before: Json, after: Json): void {
    for (const { uid } of before?.metadata.ownerReferences ?? []) {
      this.dependents.get(uid)?.delete(before.metadata.uid);
      if (this.dependents.get(uid)?.size === 0) this.dependents.delete(uid);
    }
    for (const { uid } of after?.metadata.ownerReferences ?? []) {
      this.dependents.set(uid, (this.dependents.get(uid) ?? new Map()).set(after.metadata.uid, after));
    }
  }

  private ownerOf(namespace: string, reference: Json): Json {
    const { name } = reference;
    // The second is for an owner that is cluster-scoped.
    const owner = this.server.get(reference, { namespace, name }) ?? this.server.get(reference, { name });
    return owner?.metadata.uid === reference.uid ? owner : undefined;
  }

  private dependentsOf({ metadata }: Json): Json[] {
    return [...(this.dependents.get(metadata.uid)?.values() ?? [])].map((each) => this.server.current(each));
  }

  private visitSoon(object: Json): void {
    const { uid } = object.metadata;
    if (this.due.has(uid)) return;
    this.due.add(uid);
    this.scheduler.after(this.random.spread(2, 300), () => {
      this.due.delete(uid);
      this.visit(object);
    });
  }

  private visit(known: Json): void {
    const step = (look: (object: Json) => void): void => {
      const object = this.server.current(known);
      if (object) look.call(this, object);
    };
    if (isA(NAMESPACES, known)) step(this.empty);
    step(this.collect);
    step(this.deleteDependentsFirst);
    if (isA(JOBS, known)) step(this.runJob);
    if (isA(PODS, known)) step(this.releaseOrphan);
    if (isA(DEPLOYMENTS, known)) step(this.rollOut);
  }

  /** In two writes, and without pods. A paused Deployment stays halfway. */
  private rollOut(deployment: Json): void {
    const { metadata, spec, status } = deployment;
    const { replicas = 1, paused } = spec ?? {};
    const updatedReplicas = status?.observedGeneration === metadata.generation && !paused ? replicas : 0;
    this.server.overwrite(deployment, {
      status: { observedGeneration: metadata.generation, replicas, availableReplicas: replicas, updatedReplicas },
    });
  }

  private empty(namespace: Json): void {
    const left = [...this.server.etcd.all()].filter(({ metadata }) => metadata.namespace === namespace.metadata.name);
    if (!namespace.metadata.deletionTimestamp) return;
    for (const object of left) this.server.delete(object, object.metadata, { propagation: "Background" });
    if (left.length > 0) this.scheduler.after(5 * SECOND, () => this.visit(namespace));
    else this.server.overwrite(namespace, { status: { phase: "Emptied" } });
  }

  private collect(object: Json): void {
    const { namespace, ownerReferences = [], deletionTimestamp } = object.metadata;
    if (deletionTimestamp) return;
    const owners = ownerReferences.map((reference: Json) => this.ownerOf(namespace, reference));
    const solid = ownerReferences.filter((_: Json, place: number) => owners[place] && !isWaiting(owners[place]));
    if (solid.length === ownerReferences.length) return;
    if (solid.length > 0) {
      this.server.patch(object, object.metadata, { metadata: { ownerReferences: solid } });
      return;
    }
    const waits = owners.some(Boolean) && this.dependents.has(object.metadata.uid);
    this.server.delete(object, object.metadata, { propagation: waits ? "Foreground" : "Background" });
  }

  private deleteDependentsFirst(owner: Json): void {
    if (!isWaiting(owner)) return;
    for (const dependent of this.dependentsOf(owner)) this.collect(dependent);
    const blocks = ({ uid, blockOwnerDeletion }: Json): boolean => uid === owner.metadata.uid && blockOwnerDeletion;
    if (this.dependentsOf(owner).some(({ metadata }) => metadata.ownerReferences.some(blocks))) return;
    this.dropFinalizer(owner, FOREGROUND);
  }

  /** A Job of one completion. Each pod is kept by a finalizer until it has been counted. */
  private runJob(job: Json): void {
    const { metadata, spec, status } = job;
    const now = timestamp(this.scheduler.now);
    if (status.conditions) {
      const expiresAt = Date.parse(status.conditions[0].lastTransitionTime) + spec.ttlSecondsAfterFinished * SECOND;
      if (metadata.deletionTimestamp || Number.isNaN(expiresAt)) return;
      if (expiresAt > this.scheduler.now) this.scheduler.after(expiresAt - this.scheduler.now, () => this.visit(job));
      else this.server.delete(job, metadata, { propagation: "Foreground" });
      return;
    }
    const pod = this.dependentsOf(job).find((each) => each.metadata.finalizers?.includes(TRACKING));
    if (pod && hasEnded(pod)) {
      this.server.overwrite(job, { status: counted(job, pod, now) });
      this.dropFinalizer(pod, TRACKING);
    } else if (!pod && !spec.suspend && !metadata.deletionTimestamp && !this.isTerminating(metadata.namespace)) {
      this.server.create(podOf(job));
      this.server.overwrite(job, { status: { ...status, active: 1, startTime: status.startTime ?? now } });
    }
  }

  private releaseOrphan(pod: Json): void {
    const { namespace, finalizers, ownerReferences = [] } = pod.metadata;
    const isJob = (reference: Json): boolean => isA(JOBS, reference) && this.ownerOf(namespace, reference);
    if (finalizers?.includes(TRACKING) && !ownerReferences.some(isJob)) this.dropFinalizer(pod, TRACKING);
  }

  private isTerminating(name: string): boolean {
    return this.server.get(NAMESPACES, { name }).metadata.deletionTimestamp !== undefined;
  }

  private dropFinalizer(object: Json, finalizer: string): void {
    const finalizers = object.metadata.finalizers.filter((name: string) => name !== finalizer);
    this.server.patch(object, object.metadata, { metadata: { finalizers } });
  }
}

function isWaiting({ metadata }: Json): boolean {
  return metadata.deletionTimestamp && metadata.finalizers?.includes(FOREGROUND);
}

function podOf({ apiVersion, kind, metadata: { namespace, name, uid }, spec: { template } }: Json): Json {
  const metadata = {
    ...template.metadata,
    namespace,
    generateName: `${name}-`,
    finalizers: [...(template.metadata.finalizers ?? []), TRACKING],
    ownerReferences: [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }],
  };
  return { ...PODS, metadata, spec: template.spec };
}

/** The Job's status once the pod has ended. One that was deleted while it ran has failed, whatever its phase. */
function counted({ spec, status: { startTime, failed = 0 } }: Json, { status }: Json, now: string): Json {
  const ended = (type: string, reason: string, message: string): Json => [
    { type, status: "True", reason, message, lastTransitionTime: now },
  ];
  if (status.phase === "Succeeded" && status.observedGeneration === 1) {
    return {
      startTime,
      succeeded: 1,
      completionTime: now,
      conditions: ended("Complete", "CompletionsReached", "Reached expected number of succeeded pods"),
    };
  }
  const conditions =
    failed < spec.backoffLimit
      ? undefined
      : ended("Failed", "BackoffLimitExceeded", "Job has reached the specified backoff limit");
  return { startTime, failed: failed + 1, conditions };
}
