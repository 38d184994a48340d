import type { Api, CallOptions, Selection } from "../api.js";
import { type Clock, systemClock } from "../clock.js";
import type { Address, KubeObject, Resource } from "../objects.js";
import type { Feed } from "./feed.js";
import { Reflector } from "./reflector.js";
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
  /** Told when etcd turns out to have been restored. The cache then goes back too, and lists everything again. */
  readonly onRestored?: () => void;
  /** A watch that is silent for this long is replaced. */
  readonly stallMs?: number;
  readonly pageSize?: number;
  /** For a cache that is read once. A second list could be older than the first, and pass for a restore. */
  readonly fromWatchCache?: boolean;
  readonly clock?: Clock;
}

/** A cache of one resource that follows the server. Subscribers see the latest state, but not always every step. */
export class Informer<T extends KubeObject> {
  readonly #client: Api;
  readonly #resource: Resource<T>;
  readonly #options: InformerOptions<T>;
  readonly #store: Store<T>;
  readonly #reflectors = new Map<string | undefined, Reflector<T>>();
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
    const { labelSelector, fieldSelector, metadataOnly, pageSize, fromWatchCache } = options;
    for (const namespace of (resource.clusterScoped ? undefined : options.namespaces) ?? [undefined]) {
      const reflector = new Reflector(client, resource, new VersionMerger(this.#store, namespace, admit), {
        selection: { namespace, labelSelector, fieldSelector, metadataOnly, pageSize, fromWatchCache },
        stallMs: options.stallMs,
        clock: options.clock ?? systemClock,
        onError: (error) => options.onError?.(error),
        onRestored: () => options.onRestored?.(),
      });
      this.#reflectors.set(namespace, reflector);
    }
  }

  /** Resolves once the cache is filled, and follows the server until `signal` aborts. Rejects if that comes first. */
  async start(signal: AbortSignal): Promise<void> {
    const filled = [...this.#reflectors.values()].map(
      (reflector) =>
        new Promise<void>((resolve, reject) => {
          reflector.run(signal, resolve).then(() => reject(signal.reason), reject);
        }),
    );
    await Promise.all(filled);
  }

  /** The list-watches that cover these namespaces. Undefined stands for the whole cluster. */
  feedsOf(...namespaces: readonly (string | undefined)[]): Feed[] {
    return [...new Set([undefined, ...namespaces])].flatMap((namespace) => this.#reflectors.get(namespace) ?? []);
  }

  get feeds(): Feed[] {
    return [...this.#reflectors.values()];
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

  /** Asks the API server, and learns from the answer. Throws if the answer shows that etcd was restored. */
  async read(at: Address, options?: CallOptions): Promise<T | undefined> {
    const reflector = this.#reflectorOf(at);
    if (!reflector) return this.#client.get(this.#resource, at, options);
    const { merger } = reflector;
    const [cached, mark] = [this.get(at), merger.watermark];
    const object = await this.#client.get(this.#resource, at, options);
    if (object && merger.wentBack(object, mark)) throw reflector.restored();
    if (object) merger.observe(object);
    else if (cached) merger.forget(cached);
    return object;
  }

  /** Takes the reply to a write, unless the cache knows better. Never pass a dry run's. */
  observe(object: T): void {
    this.#reflectorOf(object.metadata)?.merger.observe(object);
  }

  /** Drops an object that is known to be gone. Late news of it is ignored. */
  forget(object: KubeObject): void {
    this.#reflectorOf(object.metadata)?.merger.forget(object);
  }

  #reflectorOf({ namespace }: Address): Reflector<T> | undefined {
    return this.#reflectors.get(undefined) ?? this.#reflectors.get(namespace);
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
}

/** Annotations go too: `last-applied-configuration` holds a whole Secret in clear. */
function bareMetadata<T extends KubeObject>(object: T): T {
  const bare = { ...object, metadata: { ...object.metadata, annotations: undefined } };
  for (const field of Object.keys(bare)) {
    if (field !== "apiVersion" && field !== "kind" && field !== "metadata") Reflect.deleteProperty(bare, field);
  }
  return bare;
}
