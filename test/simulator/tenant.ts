/** One namespace, with its users and the judges of what happens in it. */
import { Checker, unrest } from "../faults/rig/checker.js";
import { isRun, outcomeOf, titleOf } from "../faults/rig/kinds.js";
import type { Json } from "../support/cluster.js";
import type { ApiServer, Deletion } from "./cluster/api-server.js";
import type { Change } from "./cluster/etcd.js";
import type { Execution } from "./cluster/node.js";
import { type Kind, NAMESPACES } from "./cluster/resources.js";
import { MONITORED_ID } from "./deployment.js";
import type { History } from "./history.js";
import type { Actions, Random } from "./random.js";
import type { Scheduler } from "./scheduler.js";

/** States promises from the docs, and calls `tenant.fail` when one is broken. */
export interface Judge {
  /** Each change in the namespace, in order. Not called after a restore. */
  observe?(change: Change): void;
  /** Each task as it starts. */
  started?(execution: Execution): void;
  /** Now and then once faults have stopped, with the time of their last effect. Not called after a restore. */
  waiting?(calmSince: number): void;
  /** Once all is at rest. Not called after a restore. */
  verify?(): unknown;
  /** Once all is at rest, even after a restore. */
  converged?(): void;
}

export interface User extends Judge {
  readonly actions: Actions;
  /** A factor for the pauses between its actions. */
  readonly pauses?: number;
  /** When faults stop: ends whatever would go on for ever. */
  leave?(): void;
}

/** Applies its objects, and says what its user does with them. */
export type Workload = (tenant: Tenant) => User;

export interface Setting {
  readonly server: ApiServer;
  readonly scheduler: Scheduler;
  readonly storm: { readonly restored: boolean; readonly skewMs: number; readonly isFaultless: boolean };
  readonly network: { readonly troubledUntil: number };
  readonly history: History;
  /** The pairs of features that have met. */
  readonly pairs: Set<string>;
  /** What the command line asks to make frequent. */
  readonly stressed: readonly string[];
  readonly trigger: () => void;
  readonly fail: (violation: string) => void;
}

export class Tenant {
  readonly executions: Execution[] = [];
  readonly judges: Judge[] = [];
  /** Errands whose runs may wait for ever, provided that they say why. */
  readonly blocked = new Set<string>();
  /** Runs that the API server made after the operator had given up on the request. Each may repeat a trigger. */
  lateRuns = 0;
  /** Until when time alone brings work. */
  busyUntil = 0;
  private readonly checker = new Checker();
  readonly server: ApiServer;
  private serial = 0;

  constructor(
    readonly namespace: string,
    readonly random: Random,
    readonly setting: Setting,
  ) {
    this.server = setting.server.as({ author: "user" });
    const labels = {
      "quarks.cloudfoundry.org/monitored": MONITORED_ID,
      "quarks.cloudfoundry.org/qjob-service-account": "default",
    };
    this.server.create({ ...NAMESPACES, metadata: { name: namespace, labels } });
  }

  get now(): number {
    return this.setting.scheduler.now;
  }

  get clockJumped(): boolean {
    return this.setting.storm.skewMs > 0;
  }

  /** A number that is new to the namespace. */
  next(): number {
    return ++this.serial;
  }

  /** Counts something that calls for a run. */
  trigger(): void {
    this.setting.trigger();
  }

  /** Puts what a user does in the trace. */
  tell(deed: string): void {
    this.setting.history.note(`${this.namespace}/ ${deed}`);
  }

  fail(promise: string, object: Json, what: string): void {
    this.setting.fail(`${promise}: ${titleOf(object)} ${what}`);
  }

  get(kind: Kind, name: string): Json {
    return this.server.get(kind, { namespace: this.namespace, name });
  }

  list(kind: Kind, labelSelector?: string): Json[] {
    return this.server.list(kind, { namespace: this.namespace, labelSelector });
  }

  /** Creates the object, or replaces all of it but its metadata and status. */
  apply(manifest: Json): Json {
    const present = this.get(manifest, manifest.metadata.name);
    if (present) return this.server.replace({ ...manifest, metadata: present.metadata });
    return this.server.create({ ...manifest, metadata: { ...manifest.metadata, namespace: this.namespace } });
  }

  /** Creates an object of the whole cluster, which goes with the namespace. Returns a function that reads it. */
  share(manifest: Json): () => Json {
    const name = `${this.namespace}-${this.next()}`;
    const { uid } = this.server.get(NAMESPACES, { name: this.namespace }).metadata;
    const ownerReferences = [{ ...NAMESPACES, name: this.namespace, uid }];
    this.server.create({ ...manifest, metadata: { name, ownerReferences } });
    return () => this.server.get(manifest, { name });
  }

  /** Does nothing without an object, as when a choice was made among none. */
  patch(object: Json, patch: Json): void {
    if (object) this.server.patch(object, object.metadata, patch);
  }

  delete(object: Json, options?: Deletion): void {
    if (object) this.server.delete(object, object.metadata, options);
  }

  close(): void {
    this.server.delete(NAMESPACES, { name: this.namespace });
  }

  observe(change: Change): void {
    if (this.setting.storm.restored) return;
    const { before, after, version, origin } = change;
    if (!before && origin.late) {
      this.checker.excuseLateCreate(after.metadata.uid);
      if (isRun(after)) this.lateRuns++;
    }
    this.checker.observe(before, after, version, origin.sentAt);
    for (const judge of this.judges) judge.observe?.(change);
  }

  started(execution: Execution): void {
    this.executions.push(execution);
    for (const judge of this.judges) judge.started?.(execution);
  }

  lookAtTheTime(calmSince: number): void {
    if (!this.setting.storm.restored) for (const judge of this.judges) judge.waiting?.(calmSince);
  }

  /** What keeps the namespace's objects from being at rest. */
  unrest(objects: readonly Json[]): string[] {
    const waits = (object: Json): boolean =>
      this.blocked.has(object.spec?.errand) && object.status.reason && !outcomeOf(object);
    return objects.flatMap((object) => {
      const { kind, metadata, status } = object;
      if (waits(object) || (kind === "Pod" && object.spec.schedulingGates)) return [];
      if (status?.outbox) return `${titleOf(object)} has notifications that were not sent`;
      if (kind === "Errand" && status.observedGeneration !== metadata.generation) {
        return `P2: ${titleOf(object)} has an edit that was not noticed`;
      }
      return unrest([object]);
    });
  }

  async verify(): Promise<void> {
    for (const judge of this.judges) judge.converged?.();
    if (this.setting.storm.restored) return;
    for (const judge of this.judges) await judge.verify?.();
    this.audit();
  }

  /** Reports what the checker has found. */
  audit(): void {
    for (const violation of this.checker.violations()) this.setting.fail(violation);
  }
}
