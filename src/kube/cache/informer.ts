import type { Api, ListOptions, Selection } from "../api.js";
import { backoffMs, pause } from "../backoff.js";
import { type Clock, systemClock } from "../clock.js";
import { hasStatus } from "../errors.js";
import type { Address, KubeObject, Resource } from "../objects.js";
import { type Indexes, keyOf, type Listener, Store } from "./store.js";
import { VersionMerger } from "./version-merger.js";

export interface InformerOptions<T> extends Omit<Selection, "namespace"> {
  /** One list-watch for each. Absent for the whole cluster. */
  readonly namespaces?: readonly string[];
  /** Slims an object, or keeps it out of the cache. It must leave the name, UID and `resourceVersion`. */
  readonly trim?: (object: T) => T | undefined;
  readonly indexes?: Indexes<T>;
  /** Told of each failed list or watch, which is then tried again, and of what the other callbacks throw. */
  readonly onError?: (error: unknown) => void;
  /** A watch that is silent for this long is replaced. */
  readonly stallMs?: number;
  readonly pageSize?: number;
  readonly clock?: Clock;
}

const retries = { firstMs: 100, maxMs: 10_000 };
/** A watch that ends sooner than this counts as a failure, so that a flapping server is not hammered. */
const healthyWatchMs = 1000;

/** A cache of one resource that follows the server. Subscribers see the latest state, but not always every step. */
export class Informer<T extends KubeObject> {
  readonly #client: Api;
  readonly #resource: Resource<T>;
  readonly #options: InformerOptions<T>;
  readonly #store: Store<T>;
  readonly #mergers = new Map<string | undefined, VersionMerger<T>>();
  readonly #listeners = new Set<Listener<T>>();

  constructor(client: Api, resource: Resource<T>, options: InformerOptions<T> = {}) {
    this.#client = client;
    this.#resource = resource;
    this.#options = options;
    const indexes = Object.entries(options.indexes ?? {}).map(([name, keysOf]) => [
      name,
      this.#guard(keysOf, () => []),
    ]);
    this.#store = new Store<T>(Object.fromEntries(indexes), (before, after) => this.#notify(before, after));
    const whole = (object: T): T => object;
    const trim = this.#guard(options.trim ?? whole, whole);
    const admit = options.metadataOnly ? (object: T): T | undefined => trim(bareMetadata(object)) : trim;
    for (const namespace of (resource.clusterScoped ? undefined : options.namespaces) ?? [undefined]) {
      this.#mergers.set(namespace, new VersionMerger(this.#store, namespace, admit));
    }
  }

  /** Resolves once the cache is filled, and follows the server until `signal` aborts. Rejects if that comes first. */
  async start(signal: AbortSignal): Promise<void> {
    const { labelSelector, fieldSelector, metadataOnly, pageSize } = this.#options;
    const filled = [...this.#mergers].map(([namespace, merger]) => {
      const selection = { namespace, labelSelector, fieldSelector, metadataOnly, pageSize, signal };
      return new Promise<void>((resolve, reject) => {
        this.#follow(merger, selection, resolve).then(() => reject(signal.reason), reject);
      });
    });
    await Promise.all(filled);
  }

  get size(): number {
    return this.#store.objects.size;
  }

  get(at: Address): T | undefined {
    return this.#store.objects.get(keyOf(at));
  }

  all(): Iterable<T> {
    return this.#store.objects.values();
  }

  byIndex(index: string, key: string): T[] {
    return this.#store.byIndex(index, key);
  }

  /** The listener is called right after each change. Returns a function that unsubscribes it. */
  subscribe(listener: Listener<T>): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Takes the reply to a write or a direct read, unless the cache knows better. Never pass a dry run's. */
  observe(object: T): void {
    this.#mergerOf(object)?.observe(object);
  }

  /** Drops an object that is known to be gone. Late news of it is ignored. */
  forget(object: KubeObject): void {
    this.#mergerOf(object)?.forget(object);
  }

  #mergerOf(object: KubeObject): VersionMerger<T> | undefined {
    return this.#mergers.get(undefined) ?? this.#mergers.get(object.metadata.namespace);
  }

  /** One odd object must not stop the watch for all others, nor pass for deleted. */
  #guard<R>(callback: (object: T) => R, fallback: (object: T) => R): (object: T) => R {
    return (object) => {
      try {
        return callback(object);
      } catch (error) {
        this.#options.onError?.(error);
        return fallback(object);
      }
    };
  }

  #notify(before: T | undefined, after: T | undefined): void {
    for (const listener of this.#listeners) {
      try {
        listener(before, after);
      } catch (error) {
        this.#options.onError?.(error);
      }
    }
  }

  async #follow(merger: VersionMerger<T>, selection: ListOptions, onListed: () => void): Promise<void> {
    const { signal } = selection;
    const { stallMs, onError, clock = systemClock } = this.#options;
    let resourceVersion: string | undefined;
    let failures = 0;
    while (!signal?.aborted) {
      let watchingSince = Infinity;
      try {
        resourceVersion ??= await this.#list(merger, selection);
        onListed();
        watchingSince = clock.elapsed();
        await this.#client.watch(this.#resource, { ...selection, resourceVersion, stallMs }, (event) => {
          merger.event(event);
          resourceVersion = event.object.metadata.resourceVersion;
        });
      } catch (error) {
        if (signal?.aborted) return;
        if (cannotResume(error)) resourceVersion = undefined;
        else onError?.(error);
      }
      failures = clock.elapsed() - watchingSince > healthyWatchMs ? 0 : failures + 1;
      await pause(backoffMs(retries, failures, clock), signal, clock);
    }
  }

  async #list(merger: VersionMerger<T>, selection: ListOptions): Promise<string> {
    let resourceVersion = "";
    for await (const page of this.#client.pages(this.#resource, selection)) {
      resourceVersion = page.resourceVersion;
      merger.page(page.items, resourceVersion);
    }
    merger.listed();
    return resourceVersion;
  }
}

/** The server has dropped the history after our version, or has never reached that version. */
function cannotResume(error: unknown): boolean {
  if (hasStatus(error, 504)) return error.causes.some((cause) => cause.reason === "ResourceVersionTooLarge");
  return hasStatus(error, 410);
}

/** Annotations go too: `last-applied-configuration` holds a whole Secret in clear. */
function bareMetadata<T extends KubeObject>(object: T): T {
  const bare = { ...object, metadata: { ...object.metadata, annotations: undefined } };
  for (const field of Object.keys(bare)) {
    if (field !== "apiVersion" && field !== "kind" && field !== "metadata") Reflect.deleteProperty(bare, field);
  }
  return bare;
}
