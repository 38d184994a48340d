/** Keeps the members of ErrandSets. They are ordinary Errands, so nothing else in the operator knows of sets. */
import type { Logger } from "pino";
import { type ErrandSet, errandSets, errands } from "../api/errand/resources.js";
import type { Api } from "../kube/api.js";
import type { Feed } from "../kube/cache/feed.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import { type KubeObject, namespaces } from "../kube/objects.js";
import type { Pacer } from "../kube/queue/pacer.js";
import { WorkQueue, type WorkResult } from "../kube/queue/work-queue.js";
import type { Watch } from "../model/cluster-reader.js";
import { sameJson } from "../model/json.js";
import { FINALIZER, hasOurFinalizer } from "../model/marks.js";
import type { Write } from "../model/write.js";
import { followAvailability } from "../runtime/availability.js";
import { Cache, onlyStatusChanged } from "../runtime/cache.js";
import { isDenied, isInvalid, namespaceIsTerminating } from "../runtime/refusals.js";
import type { Scope } from "../runtime/scope.js";
import { fill, type Source } from "../runtime/sources.js";
import { BOOKKEEPING, Writer } from "../runtime/writer.js";
import { withMarks } from "../workload/trim.js";
import { awaitsRecord, decideMember, type SetTarget } from "./member.js";
import { nextChange, recordMembers, renderSet } from "./status.js";

/** An edit of a large set must leave the API server to the runs that are starting. */
const CONCURRENCY = 8;
/** A status is made from all members, so a burst of their changes is counted once. */
const STATUS_COOLDOWN_MS = 250;
/** Slows a fight with a webhook or a tool that changes a member back. */
const PATCH_COOLDOWN_MS = 200;

export const SET_WATCHES: readonly Watch[] = [
  { resource: errandSets, trim: (set) => withMarks(set, []) },
  { resource: namespaces, trim: (namespace) => withMarks(namespace, Object.keys(namespace.metadata.labels ?? {})) },
];

export interface SetControllerOptions {
  readonly client: Api;
  readonly clock: Clock;
  readonly pacer: Pacer;
  readonly log: Logger;
  readonly systemNamespace: string;
}

/** Its keys are `SET/NAMESPACE` for a member, and `SET/` for the set's status. */
export class SetController {
  readonly #cache: Cache;
  readonly #writer: Writer;
  readonly #queue: WorkQueue;
  /** By key, why the API server refused a member's last write. */
  readonly #refusals = new Map<string, string>();
  #isAvailable = false;

  /** `sources` are those of `SET_WATCHES`. The watch on Errands is the native dialect's, which starts it. */
  constructor(
    private readonly options: SetControllerOptions,
    private readonly sources: readonly Source[],
    errandSource: Source,
    private readonly scope: Scope,
  ) {
    const { client, clock, pacer, log } = options;
    this.#cache = new Cache(client, [...sources, { ...errandSource, indexes: {} }], () => undefined, pacer);
    this.#writer = new Writer(client, this.#cache, clock);
    this.#queue = new WorkQueue({
      concurrency: CONCURRENCY,
      spare: CONCURRENCY,
      clock,
      pacer,
      laneOf: (key) => (key.endsWith("/") ? "" : key.slice(0, key.indexOf("/"))),
      work: (key) => this.#work(key),
      onError: (key, error, failures) => {
        const isRoutine = (hasStatus(error, 404, 409) && failures < 5) || this.#refusals.has(key);
        log[isRoutine ? "debug" : "warn"](
          { errandSet: key, error: messageOf(error), failures },
          "reconcile failed; trying again",
        );
      },
    });
    this.#cache.informerOf(errandSets).subscribe((before, after) => {
      const name = (after ?? before)?.metadata.name ?? "";
      if (isStatusNews(before, after)) this.#queue.add(`${name}/`);
      else this.#wakeSet(name);
    });
    this.#cache
      .informerOf(namespaces)
      .subscribe((before, after) => this.#wakeIn((after ?? before)?.metadata.name ?? ""));
    scope.subscribe((namespace) => this.#wakeIn(namespace));
    errandSource.informer.subscribe((before, after) => {
      const { namespace = "", name = "" } = (after ?? before)?.metadata ?? {};
      if (!this.#setNamed(name) && !hasOurFinalizer(after)) return;
      if (!isStatusNews(before, after)) this.#queue.add(`${name}/${namespace}`);
      this.#queue.add(`${name}/`);
    });
    for (const feed of errandSource.informer.feeds) feed.subscribe(() => this.#wakeAll());
  }

  async start(signal: AbortSignal): Promise<void> {
    const required = [...this.sources.flatMap(({ informer }) => informer.feeds), ...this.scope.feeds];
    const available = (): void => {
      this.#isAvailable = true;
      this.#wakeAll();
    };
    const refused = ({ resource, refusal }: Feed): void => {
      this.#isAvailable = false;
      const message = `not serving ErrandSets: cannot watch ${resource.plural}; set sets.enabled=true in the chart, or pass --sets off`;
      this.options.log.error({ error: messageOf(refusal) }, message);
    };
    const optional = this.#cache.informerOf(errands).feeds;
    this.#queue.start();
    await Promise.all([
      fill(this.sources, signal),
      followAvailability({ required, optional }, { available, refused }, signal),
    ]);
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  #setNamed(name: string): ErrandSet | undefined {
    return this.#cache.get(errandSets, { namespace: "", name });
  }

  #namesOf(resource: typeof errandSets | typeof namespaces): string[] {
    return [...this.#cache.informerOf(resource).all()].map(({ metadata }) => metadata.name);
  }

  #wakeAll(): void {
    for (const name of this.#namesOf(errandSets)) this.#wakeSet(name);
    // Their sets may have gone while no operator ran.
    for (const errand of this.#cache.informerOf(errands).all()) this.#wakeIfFinalized(errand);
  }

  #wakeIfFinalized(errand: KubeObject | undefined): void {
    if (errand && hasOurFinalizer(errand)) this.#queue.add(`${errand.metadata.name}/${errand.metadata.namespace}`);
  }

  #wakeSet(name: string): void {
    for (const namespace of [...this.#namesOf(namespaces), ""]) this.#queue.add(`${name}/${namespace}`);
  }

  #wakeIn(namespace: string): void {
    for (const name of this.#namesOf(errandSets)) for (const at of [namespace, ""]) this.#queue.add(`${name}/${at}`);
  }

  #targetOf(name: string, namespaceName: string): SetTarget | undefined {
    const namespace = this.#cache.get(namespaces, { namespace: "", name: namespaceName });
    if (!namespace || !this.scope.includes(namespaceName)) return undefined;
    return { namespace, errand: this.#cache.get(errands, { namespace: namespaceName, name }) };
  }

  async #work(key: string): Promise<WorkResult> {
    if (!this.#isAvailable) return {};
    const [name = "", namespace = ""] = key.split("/");
    const set = this.#setNamed(name);
    if (!namespace) return set ? this.#report(set) : {};
    const target = this.#targetOf(name, namespace);
    if (target?.errand && !awaitsRecord(set, target))
      await this.#writer.dropFinalizer(errands, target.errand, FINALIZER);
    const write = await this.#writeFor(name, namespace);
    try {
      if (write) await this.#writer.perform(write, write.kind === "create" ? undefined : BOOKKEEPING);
    } catch (error) {
      if (namespaceIsTerminating(error)) return {};
      if (write?.kind === "create" && hasStatus(error, 409)) await this.#cache.read(errands, { namespace, name });
      if (isDenied(error) || isInvalid(error)) this.#noteRefusal(name, key, error.message);
      throw error;
    }
    this.#noteRefusal(name, key, undefined);
    return write?.kind === "patch" ? { cooldownMs: PATCH_COOLDOWN_MS } : {};
  }

  async #writeFor(name: string, namespace: string): Promise<Write | undefined> {
    const decide = (): Write | undefined => {
      const [set, target] = [this.#setNamed(name), this.#targetOf(name, namespace)];
      return set && target && decideMember(set, target);
    };
    const write = decide();
    if (write?.kind !== "create") return write;
    // The member may be missing because its set was just deleted, or its namespace replaced. The reads update the cache.
    const [set] = await Promise.all([
      this.#cache.read(errandSets, { namespace: "", name }),
      this.#cache.read(namespaces, { namespace: "", name: namespace }),
    ]);
    return set && decide();
  }

  #noteRefusal(set: string, key: string, refusal: string | undefined): void {
    if (this.#refusals.get(key) === refusal) return;
    if (refusal === undefined) this.#refusals.delete(key);
    else this.#refusals.set(key, refusal);
    this.#queue.add(`${set}/`);
  }

  async #report(set: ErrandSet): Promise<WorkResult> {
    if (set.metadata.deletionTimestamp) return {};
    const { clock, systemNamespace } = this.options;
    const { name } = set.metadata;
    const all = [...this.#cache.informerOf(namespaces).all()].map(({ metadata }) => metadata);
    const targets = all.flatMap((namespace) => {
      const target = this.#targetOf(name, namespace.name);
      return target ? { ...target, refusal: this.#refusals.get(`${name}/${namespace.name}`) } : [];
    });
    const status = {
      ...renderSet(set, systemNamespace, targets, clock.now()),
      createdIn: recordMembers(set, systemNamespace, targets, new Set(all.map(({ uid }) => uid))),
    };
    await this.#writer.setStatus(errandSets, set, status, { ...BOOKKEEPING, inPart: true });
    for (const { errand } of targets) this.#wakeIfFinalized(errand);
    return { wakeAt: nextChange(targets, clock.now()), cooldownMs: STATUS_COOLDOWN_MS };
  }
}

function isStatusNews(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  if (!before || !after || before.metadata.uid !== after.metadata.uid) return false;
  return onlyStatusChanged(before, after) && sameJson(before.metadata.ownerReferences, after.metadata.ownerReferences);
}
