/** Which QuarksJobs are ours. Operators with different monitored IDs can share a cluster. */

import { ACCOUNT_LABEL, MONITORED_LABEL, type QuarksJob } from "../../api/quarks/resources.js";
import { namespaces } from "../../kube/objects.js";
import type { ClusterReader, Watch } from "../../model/cluster-reader.js";
import { statusErrand } from "../../model/stored/status.js";
import { policyIndexes } from "../../workload/namespace-policy.js";
import type { PodSettings } from "../../workload/pod-settings.js";

export const namespaceWatch: Watch = {
  resource: namespaces,
  labelSelector: `${MONITORED_LABEL},${ACCOUNT_LABEL}`,
  indexes: policyIndexes,
};

/** The ID of the operator that the object's namespace asks for, if it asks for any. */
function monitorOf({ metadata }: QuarksJob, cluster: ClusterReader): string | undefined {
  return cluster.get(namespaces, { namespace: "", name: metadata.namespace })?.metadata.labels?.[MONITORED_LABEL];
}

export function isMonitored(object: QuarksJob, { monitoredId }: QuarksSettings, cluster: ClusterReader): boolean {
  return isOurs(monitorOf(object, cluster), monitoredId);
}

/** A run under way is seen through when its namespace loses the labels, unless another operator takes it on. */
export function operatorOf(object: QuarksJob, cluster: ClusterReader): string | undefined {
  return monitorOf(object, cluster) ?? statusErrand.decodeOrSkip(object)?.monitoredId;
}

export function isOurs(id: string | undefined, ours: string | undefined): boolean {
  return id !== undefined && id === (ours ?? id);
}

/** Named after the operator's flags. */
export interface QuarksSettings extends PodSettings {
  /** QuarksJobs are served in the namespaces labelled with this ID. Without one, as for a viewer, any ID will do. */
  readonly monitoredId?: string;
  /** For how many milliseconds a QuarksJob's first trigger waits for later ones. */
  readonly mergeWindow?: number;
}
