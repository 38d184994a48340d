/** Housekeeping that follows from stored state alone, such as deleting a Job that has succeeded. */
import type { KubeObject, Resource } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Event } from "../../model/event.js";
import type { Write } from "../../model/write.js";

/** For each object of the resource, it is done after the object's run is reconciled and before its triggers are. */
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
