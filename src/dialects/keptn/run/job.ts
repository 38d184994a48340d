import { configMaps, controlledBy, jobs } from "../../../kube/objects.js";
import { type Creation, create } from "../../../model/write.js";
import { type KeptnTask, SCRIPT_KEY, type TaskWork } from "../api.js";
import { jobName } from "./work.js";

export function taskJob(task: KeptnTask, { job }: TaskWork): Creation {
  if (!job) throw new Error("The Job of this task was made by Keptn, and is never made again");
  const { name, labels, annotations } = task.metadata;
  const { appName = "", appVersion = "", workloadName, workloadVersion = "" } = task.spec?.context ?? {};
  const identity = {
    "keptn.sh/task-name": name,
    "keptn.sh/app": appName,
    "keptn.sh/version": workloadName ? workloadVersion : appVersion,
    ...(workloadName && { "keptn.sh/workload": workloadName }),
  };
  return create(jobs, {
    apiVersion: jobs.apiVersion,
    kind: jobs.kind,
    metadata: { labels, annotations: { ...annotations, ...identity } },
    spec: { ...job, template: { ...job.template, metadata: { labels, annotations } } },
  });
}

/** A copy that later edits cannot reach, in a namespace that the pod can mount it from. */
export function scriptCopy(task: KeptnTask, script: string): Creation {
  return create(configMaps, {
    apiVersion: configMaps.apiVersion,
    kind: configMaps.kind,
    metadata: { namespace: task.metadata.namespace, name: jobName(task), ownerReferences: [controlledBy(task)] },
    immutable: true,
    data: { [SCRIPT_KEY]: script },
  });
}
