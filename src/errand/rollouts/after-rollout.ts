/** The workloads that `triggers.afterRollout` names. */

import type { Errand } from "../../api/errand/resources.js";
import { finishedRollout, ROLLING, type Rolling } from "../../engine/observe/rollout.js";
import { identityOf } from "../../kube/objects.js";
import type { ClusterReader, Watch } from "../../model/cluster-reader.js";
import type { Reason } from "../../model/result.js";
import { type WorkloadRef, workloadLabel } from "../../model/rollout.js";
import { NOT_ROLLED_OUT } from "../../model/trigger-inputs.js";

const BY_NAME = "name";

/** A workload as it is cached: its identity, and the name of the rollout that it has finished. */
type CachedWorkload = Rolling & { readonly finishedRollout?: string };

export const rolloutWatches: readonly Watch<CachedWorkload>[] = Object.values(ROLLING).map((resource) => ({
  resource,
  optional: true,
  indexes: { [BY_NAME]: { keysOf: ({ metadata }) => [`${metadata.namespace}/${metadata.name}`] } },
  trim: (workload): CachedWorkload => ({ finishedRollout: finishedRollout(workload), ...identityOf(workload) }),
}));

function find({ kind, name }: WorkloadRef, namespace: string, cluster: ClusterReader): CachedWorkload | undefined {
  return cluster.list(ROLLING[kind], BY_NAME, `${namespace}/${name}`)[0];
}

/** Leaves out those that cannot be seen. */
export function rolloutsOf({ metadata: { namespace }, spec }: Errand, cluster: ClusterReader): Record<string, string> {
  const seen = (spec.triggers.afterRollout ?? []).filter(({ kind }) => cluster.sees(ROLLING[kind], namespace));
  const templateOf = (ref: WorkloadRef): string => find(ref, namespace, cluster)?.finishedRollout ?? NOT_ROLLED_OUT;
  return Object.fromEntries(seen.map((ref) => [workloadLabel(ref), templateOf(ref)]));
}

export function whyUnwatched({ metadata: { namespace }, spec }: Errand, cluster: ClusterReader): Reason | undefined {
  const unseen = spec.triggers.afterRollout?.find(({ kind }) => !cluster.sees(ROLLING[kind], namespace));
  if (!unseen) return undefined;
  const message = `spec.triggers.afterRollout: the operator does not watch ${unseen.kind}s. Set rollouts.afterRollout in its chart`;
  return { reason: "CannotWatch", message };
}

export function missingWorkloads({ metadata: { namespace }, spec }: Errand, cluster: ClusterReader): Reason[] {
  return (spec.triggers.afterRollout ?? []).flatMap((ref, position) => {
    if (!cluster.sees(ROLLING[ref.kind], namespace) || find(ref, namespace, cluster)) return [];
    const message = `spec.triggers.afterRollout[${position}]: there is no ${workloadLabel(ref)} in this namespace. Create it, or correct the name`;
    return { reason: "WorkloadNotFound", message };
  });
}
