import type { Json } from "./cluster.js";
import { shell } from "./manifests.js";
import type { Namespace } from "./namespace.js";

const apiVersion = "lifecycle.keptn.sh/v1";

export function keptnDefinition(name: string, spec: Json): Json {
  return { apiVersion, kind: "KeptnTaskDefinition", metadata: { name }, spec };
}

export function keptnTask(name: string, taskDefinition: string, spec: Json = {}, metadata: Json = {}): Json {
  return { apiVersion, kind: "KeptnTask", metadata: { name, ...metadata }, spec: { taskDefinition, ...spec } };
}

/** A definition whose container runs a line of shell. */
export function shellDefinition(name: string, script: string, spec: Json = {}): Json {
  return keptnDefinition(name, { container: shell(script).spec.containers[0], ...spec });
}

export function untilTask(ns: Namespace, name: string, status: string): Promise<Json> {
  return ns.untilObject("KeptnTask", name, (task) => task.status?.status === status);
}

/** Waits until the operator has nothing more to write to the task. */
export function untilTaskEnded(ns: Namespace, name: string): Promise<Json> {
  return ns.untilObject("KeptnTask", name, (task) => task.status?.errand?.finish !== undefined && !task.status.outbox);
}

/** The message of the event that tells of its failure. */
export async function taskFailure(ns: Namespace, name: string): Promise<string> {
  const failure = async (): Promise<Json> =>
    (await ns.eventsOf(name)).find(({ reason }) => reason === "ReconcileTaskFailed");
  return (await ns.until(failure)).message;
}

export async function taskLog(ns: Namespace, task: Json): Promise<string> {
  const [pod] = await ns.list("Pod", `batch.kubernetes.io/job-name=${task.status.jobName}`);
  return ns.logs(pod.metadata.name);
}

/** A Job as Keptn leaves it. */
export function keptnJob(name: string, task: Json, template: Json): Json {
  const owner = { apiVersion, kind: task.kind, name: task.metadata.name, uid: task.metadata.uid, controller: true };
  return { apiVersion: "batch/v1", kind: "Job", metadata: { name, ownerReferences: [owner] }, spec: { template } };
}
