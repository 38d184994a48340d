import { definitions, type KeptnTask, type TaskWork } from "../../../api/keptn/resources.js";
import { controlledBy, type JobSpec, jobs } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { type Creation, create } from "../../../model/write.js";
import type { AttemptObjects } from "../../contract/runs.js";
import { runtimeOf } from "../definition/lookup.js";
import { isStored, scriptMap, sharedScriptAt } from "../definition/shared-script.js";
import { jobName } from "./work.js";

export function taskObjects(task: KeptnTask, work: TaskWork, cluster: ClusterReader): AttemptObjects {
  const { job, script } = work;
  if (!job) throw new Error("The Job of this task was made by Keptn, and is never made again");
  const shared = mountable(task, work, cluster);
  if (shared) return { workload: taskJob(task, mounting(shared, job)) };
  // A copy that later edits cannot reach, in a namespace that the pod can mount it from.
  const at = { namespace: task.metadata.namespace, name: jobName(task) };
  return {
    workload: taskJob(task, job),
    support: script === undefined ? [] : [scriptMap(at, script, controlledBy(task), true)],
  };
}

/** The name of the definition's ConfigMap. An edit that came before the task's start was stored may be on its way there. */
function mountable({ metadata }: KeptnTask, work: TaskWork, cluster: ClusterReader): string | undefined {
  if (work.sharedWith === undefined) return undefined;
  const definition = cluster.specs.get(definitions, { namespace: metadata.namespace, name: work.sharedWith });
  const isUnedited = definition && runtimeOf(definition)?.spec.inline?.code === work.script;
  return isUnedited && isStored(definition, cluster) === "yes" ? sharedScriptAt(definition.metadata).name : undefined;
}

/** The script's volume is the pod's only ConfigMap. */
function mounting(name: string, job: JobSpec): JobSpec {
  const { spec } = job.template;
  const volumes = spec?.volumes?.map((volume) => (volume.configMap ? { ...volume, configMap: { name } } : volume));
  return { ...job, template: { spec: spec && { ...spec, volumes } } };
}

function taskJob(task: KeptnTask, job: JobSpec): Creation {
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
