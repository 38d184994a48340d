/** How the operator knows, in a pod, the containers and annotations that it added for a script or for outputs. */
import type { ContainerStatus, Pod } from "../kube/objects.js";

export const COLLECTOR_CONTAINER = "errand-collector";
/** An init container on the collector's image. It makes the output folders, and shows that the collector can run. */
export const PREPARE_CONTAINER = "errand-prepare";

/** Names the container whose first process is the launcher, which never exits 0 once it has been told to stop. */
export const LAUNCHER_ANNOTATION = "errand.dev/launcher";
/** Tells the collector to seal: the time when the operator saw that the task had ended while the collector ran on. */
export const TASK_ENDED_ANNOTATION = "errand.dev/task-ended";

/** Their logs hold nothing of the task's but sealed outputs. */
export function isOurContainer(name: string): boolean {
  return name === COLLECTOR_CONTAINER || name === PREPARE_CONTAINER;
}

/** Undefined if the pod has no collector, or has it as a native sidecar. */
export function ordinaryCollectorOf({ status }: Pod): ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === COLLECTOR_CONTAINER);
}

export function launcherOf({ metadata, status }: Pod): ContainerStatus | undefined {
  return status?.containerStatuses?.find(({ name }) => name === metadata.annotations?.[LAUNCHER_ANNOTATION]);
}
