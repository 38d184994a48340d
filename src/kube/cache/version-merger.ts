import type { WatchEvent } from "../api.js";
import type { KubeObject } from "../objects.js";
import { keyOf, type Store } from "./store.js";

/** At least this many of the latest tombstones are kept, and at most twice as many. */
const tombstonesKept = 10_000;

/**
 * Merges one list-watch with the replies to our own requests, so that no object in the store moves back in time.
 * No I/O.
 */
export class VersionMerger<T extends KubeObject> {
  readonly #store: Store<T>;
  readonly #namespace: string | undefined;
  readonly #trim: (object: T) => T | undefined;
  /** Every change up to this version has been delivered, deletions included, so an older reply is no news. */
  #delivered = 0;
  /** The version of each reply that the watch has yet to reach. */
  readonly #ahead = new Map<string, number>();
  #listing: { version: number; seen: Set<string> } | undefined;
  #tombstones = new Set<string>();
  #olderTombstones = new Set<string>();

  constructor(store: Store<T>, namespace: string | undefined, trim: (object: T) => T | undefined) {
    this.#store = store;
    this.#namespace = namespace;
    this.#trim = trim;
  }

  /** Takes one page of the snapshot at `resourceVersion`. */
  page(items: readonly T[], resourceVersion: string): void {
    const version = Number(resourceVersion);
    if (version < this.#delivered) this.#rewind();
    if (this.#listing?.version !== version) this.#listing = { version, seen: new Set() };
    const { seen } = this.#listing;
    for (const object of items) {
      const key = keyOf(object.metadata);
      seen.add(key);
      if (this.#reach(key, version)) this.#put(key, object);
    }
  }

  /** After the last page: what the snapshot lacks was deleted, unless we have seen it since. */
  listed(): void {
    if (!this.#listing) return;
    const { version, seen } = this.#listing;
    this.#listing = undefined;
    this.#advance(version);
    for (const [key, { metadata }] of this.#store.objects) {
      if (this.#namespace !== undefined && metadata.namespace !== this.#namespace) continue;
      if (!seen.has(key) && !this.#ahead.has(key)) this.#store.set(key, undefined);
    }
  }

  event({ type, object }: WatchEvent<T>): void {
    const version = versionOf(object);
    if (type === "BOOKMARK") {
      this.#advance(version);
      return;
    }
    this.#delivered = version;
    const key = keyOf(object.metadata);
    if (this.#reach(key, version)) this.#put(key, type === "DELETED" ? undefined : object);
  }

  observe(object: T): void {
    if (isGone(object)) {
      this.forget(object);
      return;
    }
    const key = keyOf(object.metadata);
    const cached = this.#store.objects.get(key);
    const listed = this.#listing?.seen.has(key) ? this.#listing.version : 0;
    const known = Math.max(this.#delivered, listed, this.#ahead.get(key) ?? 0, cached ? versionOf(cached) : 0);
    if (versionOf(object) <= known) return;
    this.#ahead.set(key, versionOf(object));
    this.#put(key, object);
  }

  forget({ metadata }: KubeObject): void {
    if (this.#tombstones.size >= tombstonesKept) {
      this.#olderTombstones = this.#tombstones;
      this.#tombstones = new Set();
    }
    this.#tombstones.add(metadata.uid);
    const key = keyOf(metadata);
    if (this.#store.objects.get(key)?.metadata.uid === metadata.uid) this.#store.set(key, undefined);
  }

  /** Notes that the server has told us about `key` as of `version`. False if a reply has told us something later. */
  #reach(key: string, version: number): boolean {
    if ((this.#ahead.get(key) ?? 0) > version) return false;
    this.#ahead.delete(key);
    return true;
  }

  #advance(version: number): void {
    this.#delivered = Math.max(this.#delivered, version);
    for (const key of this.#ahead.keys()) {
      // The watch passed this reply without echoing it, so it is outside the selectors and nothing would update it.
      if (this.#reach(key, version)) this.#store.set(key, undefined);
    }
  }

  #put(key: string, object: T | undefined): void {
    const uid = object?.metadata.uid ?? "";
    if (!object || this.#tombstones.has(uid) || this.#olderTombstones.has(uid)) {
      this.#store.set(key, undefined);
      return;
    }
    const cached = this.#store.objects.get(key)?.metadata;
    if (cached?.uid === uid && cached.resourceVersion === object.metadata.resourceVersion) return;
    this.#store.set(key, this.#trim(object));
  }

  /** A current snapshot older than what we were told means that the cluster was restored from a backup. */
  #rewind(): void {
    this.#delivered = 0;
    this.#ahead.clear();
    this.#tombstones.clear();
    this.#olderTombstones.clear();
  }
}

function versionOf(object: KubeObject): number {
  return Number(object.metadata.resourceVersion);
}

/** The write that removes a deleted object's last finalizer is answered with the object, although it is gone. */
function isGone({ metadata }: KubeObject): boolean {
  return metadata.deletionGracePeriodSeconds === 0 && !!metadata.deletionTimestamp && !metadata.finalizers?.length;
}
