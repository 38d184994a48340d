/** Metadata that the operator adds to a run, in place of a mutating webhook. */
import type { ObjectMeta } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";

export interface Adoption<O> {
  /** Removed once the run has finished and its definition has recorded that; with `deleted`, only on deletion. */
  readonly finalizer: { readonly name: string; readonly until: "recorded" | "deleted" };
  /** The labels, annotations and owners that the run lacks, as a merge patch. */
  missingMetadata(object: O, cluster: ClusterReader): ObjectMeta | undefined;
}
