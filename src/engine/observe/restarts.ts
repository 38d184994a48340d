/** Which containers the kubelet will start again. */

import type { ContainerStatus, ContainerWithRules, Pod } from "../../kube/objects.js";

function containerNamed({ spec }: Pod, name: string): ContainerWithRules | undefined {
  return [...(spec.initContainers ?? []), ...(spec.containers ?? [])].find((container) => container.name === name);
}

/** It is restarted however it exits, so it has no result. */
export function isSidecar(pod: Pod, name: string): boolean {
  return containerNamed(pod, name)?.restartPolicy === "Always";
}

function actionOnExit(pod: Pod, { name, state }: ContainerStatus): string | undefined {
  const code = state?.terminated?.exitCode;
  if (code === undefined) return undefined;
  return containerNamed(pod, name)?.restartPolicyRules?.find(
    ({ exitCodes }) => exitCodes && (exitCodes.values ?? []).includes(code) === (exitCodes.operator === "In"),
  )?.action;
}

/** Of a container that has exited in a pod that goes on. Rules come first, then its own policy, then the pod's. */
export function willRestart(pod: Pod, container: ContainerStatus): boolean {
  const { initContainerStatuses = [], containerStatuses = [], conditions = [] } = pod.status ?? {};
  const allRestart =
    conditions.some(({ type, status }) => type === "AllContainersRestarting" && status === "True") ||
    [...initContainerStatuses, ...containerStatuses].some((each) => actionOnExit(pod, each) === "RestartAllContainers");
  if (allRestart || actionOnExit(pod, container) === "Restart") return true;
  const policy = containerNamed(pod, container.name)?.restartPolicy ?? pod.spec.restartPolicy;
  return policy !== "Never" && container.state?.terminated?.exitCode !== 0;
}
