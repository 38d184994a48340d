/** The seam between the one engine and the APIs that it serves. Everything behind it is pure. */
import type { Address, KubeObject, Resource } from "../../kube/objects.js";
import type { ClusterReader, Indexes, Watch } from "../../model/cluster-reader.js";
import type { Event } from "../../model/event.js";
import type { Policy } from "../../model/policy.js";
import type { Instant } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import type { DefinitionDialect } from "./definitions.js";
import type { RunDialect } from "./runs.js";

export interface Dialect {
  readonly name: string;
  /** One for each resource that the dialect reads, its own kinds included. Secrets and ConfigMaps need none. */
  readonly watches: readonly Watch[];
  /** If this has the same resource as `definitions`, each definition holds its run in its own status. */
  readonly runs: RunDialect;

  readonly definitions?: DefinitionDialect;
  readonly config?: ConfigWatch;
  readonly upkeep?: readonly Upkeep[];
  readonly policies?: PolicyDialect;
  readonly predecessor?: Predecessor;
}

/** Additions to the watch on the metadata of Secrets and ConfigMaps, which all dialects share. */
export interface ConfigWatch {
  readonly indexes?: Indexes<KubeObject>;
  /** Namespaces to read besides those served. By kind, because the right to list Secrets is the right to read them. */
  readonly alsoIn?: { readonly [kind: string]: readonly string[] };
}

/** The operator that served a dialect's kinds before. They are not served while it runs, or under its CRDs. */
export interface Predecessor {
  readonly name: string;
  readonly lease?: Address;
}

/**
 * Housekeeping that follows from stored state alone, such as deleting a Job that has succeeded.
 * For each object of the resource, it is done after the object's run is reconciled and before its triggers are.
 */
export interface Upkeep<O extends KubeObject = KubeObject> {
  readonly resource: Resource<O>;
  review(
    object: O,
    cluster: ClusterReader,
  ): {
    readonly writes: readonly Write[];
    /** Recorded once the writes are done, if there were any. */
    readonly events?: readonly Event[];
    /** Says how the object stands. It is recorded when it differs from the last. */
    readonly notice?: Event;
    /** The object's whole status, stored after the writes. */
    readonly status?: unknown;
  };
  /** Events for a write that the API server refused. */
  refused?(object: O, message: string): readonly Event[];
}

/** For the dialect whose API has policies. They apply to the runs of every dialect. */
export interface PolicyDialect<O extends KubeObject = KubeObject> {
  /** Cluster-scoped. */
  readonly resource: Resource<O>;
  read(object: O): Policy;
  /** The object's whole status, with the entries of other installs as they are. */
  render(object: O, usage: PolicyUsage, now: Instant): unknown;
}

export interface PolicyUsage {
  /** The system namespace of the install that counts. */
  readonly install: string;
  readonly active: number;
  readonly queued: number;
}
