/** Objects by kind, one version counter for all of them, and the history that watches read. */
import type { Json } from "../../support/cluster.js";
import { ApiError } from "../product.js";
import type { Kind, Resource } from "./resources.js";

/** Who asked for a write. */
export interface Origin {
  readonly author: string;
  /** Set for the operator: the store's version when the request left. */
  readonly sentAt?: number;
  /** The request was carried out after its sender had given up on it. */
  readonly late?: boolean;
}

/** `before` is undefined for a creation, and `after` for a removal. */
export interface Change {
  readonly before: Json;
  readonly after: Json;
  /** As a watch shows it. */
  readonly object: Json;
  readonly version: number;
  readonly origin: Origin;
}

export type Listener = (change: Change) => void;

const HISTORY = 200;

export class Collection {
  /** By `namespace/name`. */
  objects = new Map<string, Json>();
  readonly watchers = new Set<Listener>();
  history: Change[] = [];
  /** Changes up to this version are no longer in the history. */
  compacted = 0;

  constructor(readonly resource: Resource) {}
}

export class Etcd {
  version = 1;
  readonly collections: readonly Collection[];
  private readonly listeners: Listener[] = [];
  private readonly byKind = new Map<string, Collection[]>();

  constructor(resources: readonly Resource[]) {
    this.collections = resources.map((resource) => new Collection(resource));
    for (const collection of this.collections) {
      const { kind } = collection.resource;
      this.byKind.set(kind, [...(this.byKind.get(kind) ?? []), collection]);
    }
  }

  of({ apiVersion, kind }: Kind): Collection {
    const collection = this.byKind.get(kind)?.find(({ resource }) => resource.apiVersion === apiVersion);
    if (!collection)
      throw new ApiError(404, { reason: "NotFound", message: `the simulator has no ${kind} in ${apiVersion}` });
    return collection;
  }

  *all(): Iterable<Json> {
    for (const { objects } of this.collections) yield* objects.values();
  }

  /** Hears of every change at once. It must not write. */
  subscribe(listener: Listener): void {
    this.listeners.push(listener);
  }

  /** Stores `next` in place of `before` or, without it, removes `before`. */
  commit(before: Json, next: Json, origin: Origin): Json {
    const version = ++this.version;
    const { metadata } = next ?? before;
    const object = Object.freeze({
      ...(next ?? before),
      metadata: Object.freeze({ ...metadata, resourceVersion: String(version) }),
    });
    const collection = this.of(object);
    const change = { before, after: next && object, object, version, origin };
    // Events are many, and nothing reads them back.
    if (object.kind !== "Event") {
      if (next) collection.objects.set(keyOf(metadata), object);
      else collection.objects.delete(keyOf(metadata));
      if (collection.history.push(change) > 2 * HISTORY) {
        collection.compacted = collection.history.splice(0, HISTORY)[HISTORY - 1].version;
      }
    }
    for (const watcher of collection.watchers) watcher(change);
    for (const listener of this.listeners) listener(change);
    return object;
  }

  /** Returns a function that puts everything back as it is now, the version counter included. */
  snapshot(): () => void {
    const { version } = this;
    const saved = this.collections.map(({ objects }) => new Map(objects));
    return () => {
      this.version = version;
      for (const [place, collection] of this.collections.entries()) {
        Object.assign(collection, { objects: saved[place], history: [], compacted: version });
      }
    };
  }
}

export function keyOf({ namespace = "", name }: Json): string {
  return `${namespace}/${name}`;
}
