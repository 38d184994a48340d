import type { Api, CallOptions, CreateOptions, DeleteOptions } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus } from "../kube/errors.js";
import type { Address, KubeObject, Manifest, Resource } from "../kube/objects.js";
import { ByteBudget } from "../kube/queue/byte-budget.js";
import { sameJson } from "../model/json.js";
import type { Write } from "../model/write.js";
import type { Cache } from "./cache.js";
import { changesTo } from "./status-patch.js";

/** For writes that no pod is waiting for. */
export const BOOKKEEPING: CallOptions = { priority: "background" };

interface StatusOptions extends CallOptions {
  readonly inPart?: boolean;
}

/** Every write goes through here, so that the cache is never older than what we wrote. */
export class Writer {
  /** Bounds the manifests of workloads, from their rendering to the reply. */
  readonly manifests: ByteBudget;
  readonly #locks = new Map<string, Promise<unknown>>();

  constructor(
    private readonly client: Api,
    private readonly cache: Cache,
    clock: Clock,
  ) {
    this.manifests = new ByteBudget(clock);
  }

  /** Lets writes that share a key go one at a time, in the order they came. */
  async withLock<T>(key: string, work: () => Promise<T>): Promise<T> {
    const turn = Promise.allSettled([this.#locks.get(key)]).then(work);
    this.#locks.set(key, turn);
    try {
      return await turn;
    } finally {
      if (this.#locks.get(key) === turn) this.#locks.delete(key);
    }
  }

  async create(resource: Resource, manifest: Manifest, options?: CreateOptions): Promise<KubeObject> {
    return this.#learn(resource, await this.client.create(resource, manifest, options));
  }

  /** Creates the object or, if its name is taken, gives the one that has it. The caller checks whose that is. */
  async ensure(
    resource: Resource,
    manifest: Manifest,
    options?: CreateOptions,
  ): Promise<{ object: KubeObject; created: boolean }> {
    try {
      return { object: await this.create(resource, manifest, options), created: true };
    } catch (error) {
      const { namespace = "", name = "" } = manifest.metadata;
      const object = hasStatus(error, 409) && (await this.cache.read(resource, { namespace, name }));
      if (!object) throw error;
      return { object, created: false };
    }
  }

  patch(resource: Resource, at: Address, patch: object, options?: CallOptions): Promise<KubeObject> {
    return this.#update(resource, at, this.client.patch(resource, at, patch, options));
  }

  /**
   * Replaces the status if it differs, provided that `object` has not changed since it was read. With `inPart`, which
   * needs an untrimmed status, only the changes are sent.
   */
  async setStatus(
    resource: Resource,
    object: KubeObject,
    status: unknown,
    { inPart, ...options }: StatusOptions = {},
  ): Promise<KubeObject> {
    if (sameJson(object.status, status)) return object;
    // Not a PUT: cached objects are trimmed, and whatever a PUT leaves out loses its server-side apply owner.
    const operations = [
      { op: "replace", path: "/metadata/resourceVersion", value: object.metadata.resourceVersion },
      ...changesTo(inPart ? object.status : undefined, status),
    ];
    const how = { type: "json", subresource: "status", lenient: true, ...options } as const;
    return this.#update(resource, object.metadata, this.client.patch(resource, object.metadata, operations, how));
  }

  /** Guarded by the finalizer's place rather than the version, which a pod's kubelet keeps changing. */
  async dropFinalizer(resource: Resource, { metadata }: KubeObject, finalizer: string): Promise<void> {
    const place = metadata.finalizers?.indexOf(finalizer) ?? -1;
    if (place < 0) return;
    const path = `/metadata/finalizers/${place}`;
    const operations = [
      { op: "test", path: "/metadata/uid", value: metadata.uid },
      { op: "test", path, value: finalizer },
      { op: "remove", path },
    ];
    try {
      await this.#update(
        resource,
        metadata,
        this.client.patch(resource, metadata, operations, { ...BOOKKEEPING, type: "json" }),
      );
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  async delete(resource: Resource, at: Address, options: DeleteOptions & { uid: string }): Promise<void> {
    const remains = await this.client.delete(resource, at, options);
    const cached = this.cache.watches(resource) ? this.cache.get(resource, at) : undefined;
    if (remains?.metadata.finalizers?.length || remains?.metadata.deletionGracePeriodSeconds)
      this.#learn(resource, remains);
    else if (cached?.metadata.uid === options.uid) this.cache.forget(resource, cached);
  }

  async perform(write: Write, options?: CallOptions): Promise<void> {
    if (write.kind === "create") await this.create(write.resource, write.manifest, options);
    else if (write.kind === "patch") await this.patch(write.resource, write.at, write.patch, options);
    else await this.delete(write.resource, write.at, { ...options, uid: write.uid, propagation: write.propagation });
  }

  /** Throws what `perform` would, and changes nothing. */
  async dryRun(write: Write, options?: CallOptions): Promise<void> {
    const how = { ...options, dryRun: true };
    if (write.kind === "create") await this.client.create(write.resource, write.manifest, how);
    else if (write.kind === "patch") await this.client.patch(write.resource, write.at, write.patch, how);
  }

  async #update(resource: Resource, at: Address, write: Promise<KubeObject>): Promise<KubeObject> {
    try {
      return this.#learn(resource, await write);
    } catch (error) {
      // The cache is behind. Catching up here lets the retry succeed even if the watch has stalled.
      if (hasStatus(error, 404, 409, 422)) await this.cache.read(resource, at);
      throw error;
    }
  }

  #learn(resource: Resource, object: KubeObject): KubeObject {
    this.cache.observe(resource, object);
    return object;
  }
}
