import type { Address, KubeObject, Resource } from "../../kube/objects.js";
import type { Instant } from "../../model/time.js";

/**
 * The cluster as a dialect sees it: synchronous, read-only, and never older than our own writes.
 *
 * Each read is recorded, and the reader is asked again when what it read changes. A Secret or ConfigMap that is
 * not loaded yet reads as absent; that answer is thrown away and the question repeated, so readers must be pure.
 */
export interface ClusterReader {
  readonly now: Instant;
  get<T extends KubeObject>(resource: Resource<T>, at: Address): T | undefined;
  /** Secrets and ConfigMaps are listed as metadata, without annotations. */
  list<T extends KubeObject>(resource: Resource<T>, index: string, key: string): T[];
  /** The same objects, but a change of status alone does not wake the reader. Use it where readers are many. */
  readonly specs: ClusterReader;
  /** Names the key of `digest`. */
  readonly keyId: string;
  /** A keyed hash, safe to store even of a weak password. */
  digest(text: string): string;
  /** What collectors seal outputs to. */
  readonly publicKey: string;
}

export type Indexes<T extends KubeObject> = Readonly<Record<string, { keysOf(object: T): readonly string[] }>>;

/** Every watch has this index: the UID of the object's controller. */
export const BY_OWNER = "owner";

/** A set of objects that a dialect needs to read. */
export interface Watch<T extends KubeObject = KubeObject> {
  readonly resource: Resource<T>;
  readonly labelSelector?: string;
  /** Namespaces to read besides those the operator serves. */
  readonly alsoIn?: readonly string[];
  /** The dialect is served even if it may not list these, and then sees none. Read them with `list` only. */
  readonly optional?: boolean;
  readonly indexes?: Indexes<T>;
  /** Drops what is never read, to save memory. Undefined keeps the object out altogether. */
  trim?(object: T): T | undefined;
}
