/** For a dialect whose runs store what their pods wrote. `Plan.collect` says when. */
import type { Pod } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Collected } from "../../model/output.js";
import type { ResultsLeft, Run } from "../../model/run.js";
import type { Save } from "../../model/save.js";

export interface Outputs<O, Work> {
  /** The writes that store the output. Here `cluster` reads from the API server, not from the cache. */
  save(object: O, run: Run<Work>, work: Work, output: CollectedOutput, cluster: ClusterReader): Save;
  /** The results that an attempt has left, for a plan that has `results`. */
  results?(names: readonly string[], collected: Collected): ResultsLeft;
}

/** What the collector of a step's last pod sent. */
export interface CollectedOutput {
  readonly step?: string;
  readonly pod: Pod;
  readonly collected: Collected;
  readonly succeeded: boolean;
}
