import type { WatchEvent } from "../api.js";
import type { KubeObject } from "../objects.js";
import { isOlder, newest } from "../objects.js";
import { keyOf, type Store } from "./store.js";

/** At least this many of the latest tombstones are kept, and at most twice as many. */
const tombstonesKept = 10_000;

/** How much was known at the moment before a read was sent. The answer cannot be older, unless etcd was restored. */
export interface Watermark {
  readonly version: string;
  readonly forgotten: number;
}

/**
 * Merges one list-watch with the replies to our own requests, so that no object in the store moves back in time.
 * No I/O.
 */
export class VersionMerger<T extends KubeObject> {
  readonly #store: Store<T>;
  readonly #namespace: string | undefined;
  readonly #trim: (object: T) => T | undefined;
  /** Every change up to this version has been delivered, deletions included, so an older reply is no news. */
  #delivered = "";
  #newestReply = "";
  /** The version of each reply that the watch has yet to reach. */
  readonly #ahead = new Map<string, string>();
  #listing: { version: string; seen: Set<string> } | undefined;
  #forgotten = 0;
  /** By UID, how many were forgotten before it. */
  #tombstones = new Map<string, number>();
  #olderTombstones = new Map<string, number>();

  constructor(store: Store<T>, namespace: string | undefined, trim: (object: T) => T | undefined) {
    this.#store = store;
    this.#namespace = namespace;
    this.#trim = trim;
  }

  get watermark(): Watermark {
    return { version: newest(this.#delivered, this.#newestReply), forgotten: this.#forgotten };
  }

  /** Whether an object that was read after `mark` has lost a change that we knew of by then, or is back from deletion. */
  wentBack(object: T, mark: Watermark): boolean {
    const { uid, resourceVersion } = object.metadata;
    if ((this.#tombstoneOf(uid) ?? Infinity) < mark.forgotten) return !isGone(object);
    const cached = this.#versionAt(keyOf(object.metadata));
    return isOlder(resourceVersion, cached) && !isOlder(mark.version, cached);
  }

  /** Drops all that would keep the next snapshot from being believed. */
  rewind(): void {
    this.#delivered = "";
    this.#newestReply = "";
    this.#ahead.clear();
    this.#tombstones.clear();
    this.#olderTombstones.clear();
  }

  /** Takes one page of the snapshot at `version`. */
  page(items: readonly T[], version: string): void {
    if (isOlder(version, this.#delivered)) this.rewind();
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
    const version = object.metadata.resourceVersion;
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
    const version = object.metadata.resourceVersion;
    const listed = this.#listing?.seen.has(key) ? this.#listing.version : "";
    const known = [this.#delivered, listed, this.#ahead.get(key) ?? "", this.#versionAt(key)].reduce(newest);
    if (!isOlder(known, version)) return;
    this.#ahead.set(key, version);
    this.#newestReply = newest(this.#newestReply, version);
    this.#put(key, object);
  }

  forget({ metadata }: KubeObject): void {
    if (this.#tombstones.size >= tombstonesKept) {
      this.#olderTombstones = this.#tombstones;
      this.#tombstones = new Map();
    }
    this.#tombstones.set(metadata.uid, this.#forgotten++);
    const key = keyOf(metadata);
    if (this.#store.objects.get(key)?.metadata.uid === metadata.uid) this.#store.set(key, undefined);
  }

  /** Notes that the server has told us about `key` as of `version`. False if a reply has told us something later. */
  #reach(key: string, version: string): boolean {
    if (isOlder(version, this.#ahead.get(key) ?? "")) return false;
    this.#ahead.delete(key);
    return true;
  }

  #advance(version: string): void {
    this.#delivered = newest(this.#delivered, version);
    for (const key of this.#ahead.keys()) {
      // The watch passed this reply without echoing it, so it is outside the selectors and nothing would update it.
      if (this.#reach(key, version)) this.#store.set(key, undefined);
    }
  }

  #put(key: string, object: T | undefined): void {
    const uid = object?.metadata.uid ?? "";
    if (!object || this.#tombstoneOf(uid) !== undefined) {
      this.#store.set(key, undefined);
      return;
    }
    const cached = this.#store.objects.get(key)?.metadata;
    if (cached?.uid === uid && cached.resourceVersion === object.metadata.resourceVersion) return;
    this.#store.set(key, this.#trim(object));
  }

  #versionAt(key: string): string {
    return this.#store.objects.get(key)?.metadata.resourceVersion ?? "";
  }

  #tombstoneOf(uid: string): number | undefined {
    return this.#tombstones.get(uid) ?? this.#olderTombstones.get(uid);
  }
}

/** The write that removes a deleted object's last finalizer is answered with the object, although it is gone. */
function isGone({ metadata }: KubeObject): boolean {
  return metadata.deletionGracePeriodSeconds === 0 && !!metadata.deletionTimestamp && !metadata.finalizers?.length;
}
