/** The logs of one container. The kubelet keeps that of its latest start, and of the one before. */
import { hasStatus } from "../kube/errors.js";
import { type ContainerStatus, type Pod, pods } from "../kube/objects.js";
import type { Cluster } from "./cluster.js";
import { type TimedLine, timedLines } from "./log-lines.js";

export interface ContainerLog {
  readonly container: string;
  /** How many times the container had been restarted when it wrote this log. */
  readonly restart: number;
}

/** What the kubelet answers, as if it were the log, for a container that it has removed. */
export const REMOVED = /^unable to retrieve container logs for \w[\w-]*:\/\/\w+$/;

export function containersOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** The starts whose logs can be asked for, oldest first. */
export function restartsKept({ state, lastState, restartCount }: ContainerStatus): number[] {
  // While a container waits to start again, its count and its last state are still those of the start that ended.
  if (!state?.running && !state?.terminated?.startedAt) return lastState?.terminated ? [restartCount] : [];
  return lastState?.terminated && restartCount > 0 ? [restartCount - 1, restartCount] : [restartCount];
}

/** Gives no lines if the kubelet no longer has that log. */
export async function* linesOf(
  cluster: Cluster,
  pod: Pod,
  { container, restart }: ContainerLog,
  options: { readonly follow: boolean; readonly tailLines?: number },
): AsyncGenerator<TimedLine[]> {
  const countIn = (seen: Pod): number => containersOf(seen).find(({ name }) => name === container)?.restartCount ?? 0;
  const behind = countIn(pod) - restart;
  if (behind > 1) return;
  const previous = behind === 1;
  const { client, signal } = cluster;
  const input = await client
    .logs(pod.metadata, { ...options, container, previous, timestamps: true, signal })
    .catch((error: unknown) => (previous && hasStatus(error, 400) ? undefined : Promise.reject(error)));
  if (!input) return;
  try {
    // A log is asked for as "the latest" or "the previous", so a restart in the meantime makes it another's.
    const now = await podAsItIs(cluster, pod);
    if (countIn(now) > countIn(pod)) return yield* linesOf(cluster, now, { container, restart }, options);
    for await (const lines of timedLines(input.setEncoding("utf8")))
      yield lines.filter(({ text }) => !REMOVED.test(text));
  } finally {
    input.destroy();
  }
}

/** By a list, since reading logs asks for no right to get pods. */
async function podAsItIs({ client, signal }: Cluster, pod: Pod): Promise<Pod> {
  const { namespace, name, uid } = pod.metadata;
  const { restartPolicy, containers, initContainers = [] } = pod.spec;
  const mayRestart = restartPolicy !== "Never" || [...initContainers, ...containers].some((it) => it.restartPolicy);
  if (!mayRestart) return pod;
  const found = await client.list(pods, { namespace, fieldSelector: `metadata.name=${name}`, signal });
  return found.find(({ metadata }) => metadata.uid === uid) ?? pod;
}
