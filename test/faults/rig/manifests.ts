import type { Json } from "../../support/cluster.js";
import { errand } from "../../support/manifests.js";
import { containerFor, type Task } from "./tasks.js";

export const fromConfigMap = (name: string): Json => ({ configMapRef: { name } });
export const fromSecret = (name: string): Json => ({ secretRef: { name } });
export const onChange = { onChange: { debounce: "0s" } };
export const noHistory = { succeeded: 0, failed: 0, skipped: 0 };

/** Without a token to mount, a pod is half the size. */
function podSpec(task: Task, inputs?: readonly Json[]): Json {
  return { restartPolicy: "Never", automountServiceAccountToken: false, containers: [containerFor(task, inputs)] };
}

/** An Errand named after its task. What the task writes becomes the Secret of that name. */
export function errandFor(task: Task, { inputs, asJob, versions, ...spec }: Json = {}): Json {
  const template = { spec: podSpec(task, inputs) };
  return errand(task.name, {
    ...(asJob ? { jobTemplate: { spec: { template, ...asJob } } } : { template }),
    ...(task.writes && { outputs: [{ secret: task.writes, versions }] }),
    ...spec,
  });
}

/** A step that runs the task, and stores what it writes and gives. */
export function stepFor(name: string, task: Task, { inputs, ...step }: Json = {}): Json {
  return {
    name,
    template: { spec: podSpec(task, inputs) },
    ...(task.writes && { outputs: [{ secret: task.writes }] }),
    ...(task.gives && { results: Object.keys(task.gives) }),
    ...step,
  };
}

export function quarksJob(task: Task, strategy: string, { inputs, ...spec }: Json = {}): Json {
  const template = { metadata: { labels: { delete: "pod" } }, spec: podSpec(task, inputs) };
  return {
    apiVersion: "quarks.cloudfoundry.org/v1alpha1",
    kind: "QuarksJob",
    metadata: { name: task.name },
    spec: { trigger: { strategy }, template: { spec: { template } }, ...spec },
  };
}

export function keptn(kind: "KeptnTask" | "KeptnTaskDefinition", name: string, spec: Json): Json {
  return { apiVersion: "lifecycle.keptn.sh/v1", kind, metadata: { name }, spec };
}

export function furiko(kind: "Job" | "JobConfig", name: string, spec: Json): Json {
  return { apiVersion: "execution.furiko.io/v1alpha1", kind, metadata: { name }, spec };
}

export function jobConfig(task: Task, policy: string, { maxAttempts, ...spec }: Json = {}): Json {
  const template = { spec: { maxAttempts, taskTemplate: { pod: { spec: podSpec(task) } } } };
  return furiko("JobConfig", task.name, { concurrency: { policy }, template, ...spec });
}
