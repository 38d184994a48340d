/** The Jobs and pods of a QuarksJob, whichever operator made them. */

import { NAME_LABEL, type QuarksJob } from "../../../api/quarks/resources.js";
import { type Job, jobs, type KubeObject, type Pod, pods } from "../../../kube/objects.js";
import { BY_OWNER, type ClusterReader, type Watch } from "../../../model/cluster-reader.js";
import { type Instant, parseTime } from "../../../model/time.js";
import { slimJob, slimPod } from "../../../workload/trim.js";

const ORPHANS = "quarksOrphans";
const DELETE_LABEL = "delete";

const podWatch: Watch<Pod> = {
  resource: pods,
  labelSelector: NAME_LABEL,
  trim: (pod) => slimPod(pod, [NAME_LABEL]),
  indexes: {
    [ORPHANS]: {
      keysOf: ({ metadata }) =>
        metadata.ownerReferences?.length ? [] : [`${metadata.namespace}/${metadata.labels?.[NAME_LABEL]}`],
    },
  },
};

const jobWatch: Watch<Job> = { resource: jobs, labelSelector: NAME_LABEL, trim: (job) => slimJob(job, [DELETE_LABEL]) };

export const childWatches: readonly Watch[] = [jobWatch, podWatch];

export function createdAt({ metadata }: KubeObject): Instant {
  return parseTime(metadata.creationTimestamp) ?? 0;
}

/** Oldest first. */
export function jobsOf(object: QuarksJob, cluster: ClusterReader): Job[] {
  return cluster.list(jobs, BY_OWNER, object.metadata.uid).toSorted((a, b) => createdAt(a) - createdAt(b));
}

/** The pods that quarks-job cut loose. One older than the object belongs to an earlier bearer of its name. */
export function orphansOf(object: QuarksJob, cluster: ClusterReader): Pod[] {
  const { namespace, name } = object.metadata;
  return cluster.list(pods, ORPHANS, `${namespace}/${name}`).filter((pod) => createdAt(pod) >= createdAt(object));
}

export function endOf({ status }: Job): "Complete" | "Failed" | undefined {
  const holds = (type: string): boolean =>
    status?.conditions?.some((it) => it.type === type && it.status === "True") ?? false;
  return (["Complete", "Failed"] as const).find(holds);
}

export function deletesPods({ spec }: Job): boolean {
  return spec.template.metadata?.labels?.[DELETE_LABEL] === "pod";
}
