import { GROUP, JOB_LABEL, type KeptnTask, tasks } from "../../api/keptn/resources.js";
import { controllerOf, type Job, jobs, type Pod, pods, withoutLastApplied } from "../../kube/objects.js";
import type { Watch } from "../../model/cluster-reader.js";
import { statusErrand } from "../../model/stored/status.js";
import { slimJob, slimPod } from "../../workload/trim.js";
import { sharedScriptIndexes } from "./definition/shared-script.js";
import { CONTEXT_VARIABLE } from "./run/containers.js";

export const taskWatch: Watch<KeptnTask> = {
  resource: tasks,
  indexes: sharedScriptIndexes,
  // Finished tasks pile up, and what they ran is never read again.
  trim(task) {
    const errand = statusErrand.decodeOrSkip(task);
    const slim = errand?.finish
      ? { ...task, status: { ...task.status, errand: { ...errand, work: undefined } } }
      : task;
    return withoutLastApplied(slim);
  },
};

// A Job has the task's labels and no others, so there is no label to watch by.
export const jobWatch: Watch<Job> = {
  resource: jobs,
  trim(job) {
    const owner = controllerOf(job);
    if (owner?.kind !== tasks.kind || !owner.apiVersion.startsWith(`${GROUP}/`)) return undefined;
    return slimJob(job);
  },
};

export const podWatch: Watch<Pod> = {
  resource: pods,
  labelSelector: JOB_LABEL,
  trim: (pod) =>
    pod.spec.containers.some(({ env }) => env?.some(({ name }) => name === CONTEXT_VARIABLE))
      ? slimPod(pod)
      : undefined,
};
