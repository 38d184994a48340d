/** Trims for watches: what is left is what the engine reads. */
import type { Job, KubeObject, Pod } from "../../kube/objects.js";
import type { ContainerWithRules } from "../../model/restart-rules.js";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

export function withoutLastApplied<T extends KubeObject>(object: T): T {
  if (object.metadata.annotations?.[LAST_APPLIED] === undefined) return object;
  const { [LAST_APPLIED]: _, ...annotations } = object.metadata.annotations;
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function slimPod(pod: Pod): Pod {
  const { nodeName, restartPolicy, activeDeadlineSeconds, terminationGracePeriodSeconds } = pod.spec;
  const slim = ({ name, restartPolicy, restartPolicyRules }: ContainerWithRules): ContainerWithRules => ({
    name,
    restartPolicy,
    restartPolicyRules,
  });
  const containers = { containers: pod.spec.containers.map(slim), initContainers: pod.spec.initContainers?.map(slim) };
  return {
    ...pod,
    spec: { nodeName, restartPolicy, activeDeadlineSeconds, terminationGracePeriodSeconds, ...containers },
  };
}

export function slimJob(job: Job): Job {
  return { ...job, spec: { ...job.spec, template: {} } };
}
