import type { JobSpec, KubeObject, Resource } from "../../kube/objects.js";
import type { StoredRun } from "../../model/stored/run.js";
import type { DefinitionSpec, TaskSpec, TaskStatus } from "./spec.js";

export const GROUP = "lifecycle.keptn.sh";

/** The key under which a ConfigMap holds a script. */
export const SCRIPT_KEY = "code";
export const DEFAULT_RETRIES = 10;
export const DEFAULT_TIMEOUT = "5m";
/** Kubernetes puts it on the pods of a Job. */
export const JOB_LABEL = "batch.kubernetes.io/job-name";

/** What a task runs, fixed when it starts. */
export interface TaskWork {
  /** The container that decides the outcome. */
  readonly container: string;
  /** Absent if Keptn made the Job. */
  readonly job?: JobSpec;
  /** What the Job mounts from the task's own ConfigMap: the script or, if that is at a URL, what checks its download. */
  readonly script?: string;
  /** The definition whose ConfigMap held the same script, and is mounted in place of the task's own if it still does. */
  readonly sharedWith?: string;
  /** Settings that have no effect, to warn of. */
  readonly ignored?: readonly string[];
  /** Keptn had finished the task and was running it again, so its end has been counted and announced. */
  readonly finishedBefore?: true;
}

export interface KeptnTask extends KubeObject {
  spec?: TaskSpec;
  status?: Omit<TaskStatus, "errand"> & { errand?: StoredRun<TaskWork> & { format: 1 } };
}

export interface KeptnTaskDefinition extends KubeObject {
  /** Keptn's CRD let it be left out. */
  spec?: DefinitionSpec;
  status?: { function?: { configMap?: string } };
}

export const tasks: Resource<KeptnTask> = { apiVersion: `${GROUP}/v1`, kind: "KeptnTask", plural: "keptntasks" };

export const definitions: Resource<KeptnTaskDefinition> = {
  apiVersion: `${GROUP}/v1`,
  kind: "KeptnTaskDefinition",
  plural: "keptntaskdefinitions",
};
