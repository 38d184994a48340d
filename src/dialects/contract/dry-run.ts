/** Has the API server check a definition's pod template, which a CRD's schema cannot. */

import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Creation } from "../../model/write.js";

export interface DryRun<O> {
  /** Sent once for each generation. One for each template, and undefined if there is nothing to check. */
  probe(object: O, cluster: ClusterReader): Probe | Probe[] | undefined;
}

export interface Probe {
  readonly workload: Creation;
  /** The path in the definition that errors are reported under. */
  readonly field: string;
  /** Unknown fields are accepted. */
  readonly lenient?: boolean;
}
