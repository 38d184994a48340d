/** For triggers that compare the present with what the last run saw: `once`, `onChange`, `after` and requests. */

import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Revision, TriggerInputs } from "../../model/trigger-inputs.js";

export interface StateTriggers<O> {
  /** Digests of the definition's work and inputs. */
  revision(object: O, cluster: ClusterReader): Revision;
  /** For a definition with `afterRollout`. */
  rollouts?(object: O, cluster: ClusterReader): TriggerInputs["rollouts"];
  readonly chains?: {
    /** The definitions that must settle before this one's triggers fire. */
    upstreams(object: O, cluster: ClusterReader): O[];
    /** At least all the definitions of a namespace that have upstreams. */
    followers(namespace: string, cluster: ClusterReader): O[];
  };
}
