/** A pod's status, worked out from its containers'. Pure. */
import type { ContainerState, PodCondition, PodStatus } from "kubernetes-types/core/v1.js";
import type { Container, ContainerStatus, Pod } from "../../kube/objects.js";
import { formatSeconds, type Instant } from "../../model/time.js";
import { containersOf, NODE_ADDRESS } from "./fields.js";

export interface PodProgress {
  readonly startedAt: Instant;
  readonly containers: readonly ContainerStatus[];
  /** Every init container has succeeded or, if it is a sidecar, started. */
  readonly initialized: boolean;
  /** Nothing of the pod runs, or will. */
  readonly ended: boolean;
  readonly deadlineExceeded: boolean;
}

const LOST: ContainerState = {
  terminated: {
    exitCode: 137,
    reason: "ContainerStatusUnknown",
    message: "The container could not be located when the pod was terminated",
  },
};

export function isSidecar(container: Container): boolean {
  return container.restartPolicy === "Always";
}

export function unstarted(pod: Pod, { name, image = "" }: Container): ContainerStatus {
  const reason = pod.spec.initContainers?.length ? "PodInitializing" : "ContainerCreating";
  return { name, image, imageID: "", ready: false, started: false, restartCount: 0, state: { waiting: { reason } } };
}

export function reportedContainers(pod: Pod): ContainerStatus[] {
  return [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
}

/** What is known of a pod that an earlier run of the node had started. Its processes ended with that run. */
export function abandoned(pod: Pod, startedAt: Instant): PodProgress {
  const containers = reportedContainers(pod);
  return { startedAt, containers, initialized: true, ended: true, deadlineExceeded: false };
}

/** `before` holds the conditions last reported, whose times stay while they do not change. */
export function podStatus(pod: Pod, progress: PodProgress, before: readonly PodCondition[], now: Instant): PodStatus {
  const { initialized, ended, deadlineExceeded } = progress;
  const all = containersOf(pod).map((container) => {
    const status = progress.containers.find(({ name }) => name === container.name) ?? unstarted(pod, container);
    return ended ? settled(status, initialized) : status;
  });
  const initCount = pod.spec.initContainers?.length ?? 0;
  const main = all.slice(initCount);
  const phase = phaseOf(main, progress);
  const ready = !ended && all.every((status) => status.ready);
  const whyNotReady = { Succeeded: "PodCompleted", Failed: "PodFailed" }[phase] ?? "ContainersNotReady";

  function condition(type: string, holds: boolean, reason: string): PodCondition {
    const status = holds ? "True" : "False";
    const since = before.find((old) => old.type === type && old.status === status)?.lastTransitionTime;
    return { type, status, reason: holds ? "" : reason, lastTransitionTime: since ?? formatSeconds(now) };
  }
  return {
    phase,
    ...(deadlineExceeded && {
      reason: "DeadlineExceeded",
      message: "Pod was active on the node longer than the specified deadline",
    }),
    conditions: [
      condition("Initialized", initialized || initCount === 0, "ContainersNotInitialized"),
      condition("ContainersReady", ready, whyNotReady),
      condition("Ready", ready, whyNotReady),
    ],
    hostIP: NODE_ADDRESS,
    podIP: NODE_ADDRESS,
    startTime: formatSeconds(progress.startedAt),
    initContainerStatuses: all.slice(0, initCount),
    containerStatuses: main,
  };
}

function phaseOf(main: readonly ContainerStatus[], { ended, deadlineExceeded }: PodProgress): string {
  if (!ended)
    return main.some(({ state, lastState }) => state?.waiting && !lastState?.terminated) ? "Pending" : "Running";
  return !deadlineExceeded && main.every(({ state }) => state?.terminated?.exitCode === 0) ? "Succeeded" : "Failed";
}

/** In a pod that has ended, only containers behind a failed init container are still shown as waiting. */
function settled(status: ContainerStatus, initialized: boolean): ContainerStatus {
  const { state, lastState } = status;
  if (state?.terminated) return status;
  if (state?.waiting && lastState?.terminated) return { ...status, state: lastState, lastState: {} };
  return state?.running || initialized ? { ...status, ready: false, started: false, state: LOST } : status;
}
