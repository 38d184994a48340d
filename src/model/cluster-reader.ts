import type { Address, ConfigMap, KubeObject, Resource, Secret } from "../kube/objects.js";
import type { Instant } from "./time.js";

/**
 * The cluster as a dialect sees it: synchronous, read-only, and never older than our own writes.
 *
 * Each read is recorded, and the reader is asked again when what it read changes. A Secret or ConfigMap that is
 * not loaded yet reads as absent; that answer is thrown away and the question repeated, so readers must be pure.
 */
export interface ClusterReader {
  readonly now: Instant;
  /** A Secret or ConfigMap comes whole, and may have to be fetched each time. Prefer `extract`. */
  get<T extends KubeObject>(resource: Resource<T>, at: Address): T | undefined;
  /** Secrets and ConfigMaps are listed as metadata, without annotations. */
  list<T extends KubeObject>(resource: Resource<T>, index: string, key: string): T[];
  /** Fetches nothing, even for a Secret or ConfigMap. */
  exists(resource: Resource, at: Address): boolean;
  /** Whether an optional watch shows what there is in the namespace. */
  sees(resource: Resource, namespace: string): boolean;
  /** Of a cluster-scoped kind: whether it has ever been listed, or does not exist. Undefined if that is not known. */
  listingOf(resource: Resource): "listed" | "absent" | undefined;
  /** Undefined if the object does not exist. It is computed once for each version and argument. */
  extract<A, V>(
    resource: Resource<Secret | ConfigMap>,
    at: Address,
    what: Extraction<A, V>,
    argument: A,
  ): V | undefined;
  /** It is computed again only when something that it read changes, and wakes the reader only if it then differs. */
  derive<V>(what: Derivation<V>, at: Address): V;
  /** The same objects, but a change of status alone does not wake the reader. Use it where readers are many. */
  readonly specs: ClusterReader;
  /** Names the key of `digest`. */
  readonly keyId: string;
  /** A keyed hash, safe to store even of a weak password. */
  digest(text: string): string;
  /** What collectors seal outputs to. */
  readonly publicKey: string;
}

/** A pure function whose answers the reader keeps, under keys of its own, so that many who ask cost as much as one. */
interface Memo<V> {
  /** No two functions of a dialect share one. */
  readonly name: string;
  readonly answers: WeakMap<object, { readonly value: V }>;
}

/** Takes the little that is needed from a Secret or ConfigMap, whose content is then dropped. */
export interface Extraction<A, V> extends Memo<V> {
  /** `argument` must be JSON. */
  compute(config: Secret | ConfigMap, argument: A, digest: (text: string) => string): V;
}

export function extraction<A, V>(name: string, compute: Extraction<A, V>["compute"]): Extraction<A, V> {
  return { name, compute, answers: new WeakMap() };
}

/** An answer about the cluster that many readers share. It must not rest on itself, however indirectly. */
export interface Derivation<V> extends Memo<V> {
  compute(at: Address, cluster: ClusterReader): V;
  /** When time alone changes the answer. */
  expiresAt?(value: V): Instant | undefined;
}

export function derivation<V>(name: string, compute: Derivation<V>["compute"]): Derivation<V> {
  return { name, compute, answers: new WeakMap() };
}

export type Indexes<T extends KubeObject> = Readonly<Record<string, { keysOf(object: T): readonly string[] }>>;

/** Every watch has this index: the UID of the object's controller. */
export const BY_OWNER = "owner";

/** A set of objects that a dialect needs to read. */
export interface Watch<T extends KubeObject = KubeObject> {
  readonly resource: Resource<T>;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Namespaces to read besides those the operator serves. */
  readonly alsoIn?: readonly string[];
  /** The dialect is served even if it cannot list these, and then sees none. Read them with `list` only. */
  readonly optional?: boolean;
  readonly indexes?: Indexes<T>;
  /** Drops what is never read, to save memory. Undefined keeps the object out altogether. */
  trim?(object: T): T | undefined;
}
