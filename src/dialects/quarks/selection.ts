/** Which QuarksJobs are ours. Operators with different monitored IDs can share a cluster. */
import { namespaces } from "../../kube/objects.js";
import type { DialectSettings } from "../settings.js";
import { policyIndexes } from "../shared/namespace-policy.js";
import type { Watch, World } from "../world.js";
import { ACCOUNT_LABEL, MONITORED_LABEL, type QuarksJob } from "./resource.js";

export const namespaceWatch: Watch = {
  resource: namespaces,
  labelSelector: `${MONITORED_LABEL},${ACCOUNT_LABEL}`,
  indexes: policyIndexes,
};

/** The ID of the operator that the object's namespace asks for, if it asks for any. */
function monitorOf({ metadata }: QuarksJob, world: World): string | undefined {
  return world.get(namespaces, { namespace: "", name: metadata.namespace })?.metadata.labels?.[MONITORED_LABEL];
}

export function isMonitored(object: QuarksJob, { monitoredId }: DialectSettings, world: World): boolean {
  return isOurs(monitorOf(object, world), monitoredId);
}

/** A run under way is seen through when its namespace loses the labels, unless another operator takes it on. */
export function operatorOf(object: QuarksJob, world: World): string | undefined {
  return monitorOf(object, world) ?? object.status?.errand?.monitoredId;
}

export function isOurs(id: string | undefined, ours: string | undefined): boolean {
  return id !== undefined && id === (ours ?? id);
}
