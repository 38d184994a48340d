import type { Readable } from "node:stream";
import type { Call, CallOptions } from "./client/transport.js";
import type { Address, KubeObject, Manifest, Resource } from "./objects.js";

export type { CallOptions };

/**
 * What the operator needs of the Kubernetes API. `Client` speaks it over HTTP, and the simulator in memory.
 * A refusal is an `ApiError`; after any other error, a write's outcome is unknown.
 */
export interface Api {
  get<T extends KubeObject>(resource: Resource<T>, at: Address, options?: CallOptions): Promise<T | undefined>;
  /** One consistent, current snapshot, a page at a time. */
  pages<T extends KubeObject>(resource: Resource<T>, options?: ListOptions): AsyncIterable<Page<T>>;
  /** One watch request: it resolves when the server ends it or it stalls. For a lasting watch, use an `Informer`. */
  watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void>;
  create<T extends KubeObject>(resource: Resource<T>, manifest: Manifest<T>, options?: CreateOptions): Promise<T>;
  replace<T extends KubeObject>(resource: Resource<T>, object: T, options?: CallOptions): Promise<T>;
  patch<T extends KubeObject>(resource: Resource<T>, at: Address, patch: object, options?: PatchOptions): Promise<T>;
  /** Returns the object if the server answers with one. One that is gone, or has another UID, is no error. */
  delete<T extends KubeObject>(resource: Resource<T>, at: Address, options?: DeleteOptions): Promise<T | undefined>;
  logs(at: Address, options: LogOptions): Promise<Readable>;
  /** Any other path that answers in JSON. */
  request<T = unknown>(call: Call): Promise<T>;
}

export interface Selection {
  /** Absent for all namespaces. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Objects then have nothing but `apiVersion`, `kind` and `metadata`, whatever their type says. */
  readonly metadataOnly?: boolean;
}

export interface ListOptions extends Selection, CallOptions {
  /** `resourceVersion=0`: one page from the API server's watch cache, which may lag behind etcd. */
  readonly fromWatchCache?: boolean;
  readonly pageSize?: number;
}

export interface Page<T> {
  readonly items: T[];
  /** The same for all pages of one list. */
  readonly resourceVersion: string;
}

export interface WatchOptions extends Selection {
  /** Without one, the watch begins with an `ADDED` event for each object that exists. */
  readonly resourceVersion?: string;
  /** A watch that is silent for this long ends. The server sends a bookmark about once a minute. */
  readonly stallMs?: number;
  readonly signal?: AbortSignal;
}

/** A bookmark's object holds only a `resourceVersion`. */
export interface WatchEvent<T> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: T;
}

export interface CreateOptions extends CallOptions {
  readonly dryRun?: boolean;
  /** Refuses unknown fields. */
  readonly strict?: boolean;
}

export interface PatchOptions extends CallOptions {
  readonly subresource?: "status";
  /** An `apply` takes over the fields it names from any other manager. */
  readonly type?: "merge" | "json" | "apply";
  /** Who owns the fields that it sets. */
  readonly fieldManager?: string;
  /** Spares the server its search for unknown fields, of which it would only warn. */
  readonly lenient?: boolean;
  /** Refuses unknown fields. */
  readonly strict?: boolean;
  readonly dryRun?: boolean;
}

export interface DeleteOptions extends CallOptions {
  readonly uid?: string;
  readonly propagation?: "Background" | "Foreground" | "Orphan";
  readonly gracePeriodSeconds?: number;
}

export interface LogOptions {
  readonly container: string;
  readonly follow?: boolean;
  readonly previous?: boolean;
  readonly tailLines?: number;
  readonly limitBytes?: number;
  /** Begins each line with its time. */
  readonly timestamps?: boolean;
  /** RFC 3339, in whole seconds. */
  readonly sinceTime?: string;
  readonly signal?: AbortSignal;
}
