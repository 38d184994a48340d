/** Ends pods without running them: it costs one write for a quick pod, where a process would cost far more. */
import { setTimeout as sleep } from "node:timers/promises";
import { NodeApi } from "../../src/dev/node/api.js";
import { loadConnection } from "../../src/kube/auth/connection.js";
import { Informer } from "../../src/kube/cache/informer.js";
import { Client } from "../../src/kube/client/client.js";
import { type Container, type ContainerStatus, hasFinalPhase, type Pod, pods } from "../../src/kube/objects.js";
import { COLLECTOR_CONTAINER } from "../../src/model/collector.js";
import { formatSeconds } from "../../src/model/time.js";
import { sealerFor } from "../../src/outputs/collector/envelope.js";

export interface TaskResult {
  readonly exitCode: number;
  /** What the collector finds, by path under its root. It must fit a termination message: there are no logs. */
  readonly files?: Readonly<Record<string, string>>;
  /** The collector's termination message, in place of the sealed files. */
  readonly message?: string;
}

export interface StandInOptions {
  readonly kubeconfig: string;
  /** Absent for all. */
  readonly namespaces?: readonly string[];
  readonly accepts?: (pod: Pod) => boolean;
  /** Stands for the pod's containers. It must return once `stopped` aborts. By default they succeed at once. */
  readonly execute?: (pod: Pod, stopped: AbortSignal) => Promise<TaskResult>;
}

const NODE_NAME = "stand-in";
/** A task that takes longer is bound to the node and shown as running, so that its deletion has to be confirmed. */
const QUICK_MS = 250;

/** Use it on a control plane that has no other node. */
export async function startStandInNode(options: StandInOptions): Promise<{ stop(): void }> {
  const { kubeconfig, namespaces, accepts = () => true, execute = async () => ({ exitCode: 0 }) } = options;
  const client = new Client(await loadConnection({ kubeconfig }), { userAgent: NODE_NAME });
  const ended = new AbortController();
  const api = new NodeApi(client, ended.signal, console.error);
  const informer = new Informer(client, pods, { namespaces });
  const tasks = new Map<string, AbortController>();

  async function run(pod: Pod, stopped: AbortSignal): Promise<void> {
    const startedAt = formatSeconds(Date.now());
    const task = execute(pod, stopped);
    if (!(await Promise.race([task, sleep(QUICK_MS)]))) {
      await api.persist(() => api.bind(pod, NODE_NAME));
      const running = statusOf(pod, "Running", () => ({ running: { startedAt } }));
      await api.persist(() => api.patchStatus(pod, running));
    }
    const result = await task;
    const status = await finalStatus(informer.get(pod.metadata) ?? pod, result, startedAt);
    await api.persist(() => api.patchStatus(pod, status));
  }

  informer.subscribe((before, pod) => {
    if (!pod) {
      tasks.get(String(before?.metadata.uid))?.abort();
      tasks.delete(String(before?.metadata.uid));
      return;
    }
    const { uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    if (!accepts(pod) || pod.spec.schedulingGates?.length) return;
    if (hasFinalPhase(pod)) {
      if (deletionGracePeriodSeconds) void api.persist(() => api.remove(pod));
    } else if (deletionTimestamp || pod.spec.activeDeadlineSeconds === 1) {
      tasks.get(uid)?.abort();
    } else if (!tasks.has(uid)) {
      const task = new AbortController();
      tasks.set(uid, task);
      void run(pod, task.signal);
    }
  });

  // The garbage collector removes pods that are bound to a node which does not exist.
  const nodes = { apiVersion: "v1", kind: "Node", plural: "nodes", clusterScoped: true };
  const node = { apiVersion: "v1", kind: "Node", metadata: { name: NODE_NAME } };
  await client.patch(nodes, { namespace: "", name: NODE_NAME }, node, { type: "apply" });
  await informer.start(ended.signal);
  return {
    stop() {
      ended.abort();
      client.close();
    },
  };
}

type Status = NonNullable<Pod["status"]> & { observedGeneration?: number };

function statusOf(pod: Pod, phase: string, stateOf: (container: Container) => ContainerStatus["state"]): Status {
  const report = (container: Container): ContainerStatus => {
    const { name, image = "" } = container;
    return { name, image, imageID: "", ready: phase === "Running", restartCount: 0, state: stateOf(container) };
  };
  return {
    phase,
    observedGeneration: pod.metadata.generation,
    initContainerStatuses: pod.spec.initContainers?.map(report),
    containerStatuses: pod.spec.containers.map(report),
  };
}

async function finalStatus(
  pod: Pod,
  { exitCode, files = {}, message }: TaskResult,
  startedAt: string,
): Promise<Status> {
  const sealed = message ?? (await seal(pod, files));
  const finishedAt = formatSeconds(Date.now());
  return statusOf(pod, exitCode === 0 ? "Succeeded" : "Failed", (container) => {
    const code = pod.spec.containers.includes(container) && container.name !== COLLECTOR_CONTAINER ? exitCode : 0;
    const exit = { exitCode: code, reason: code === 0 ? "Completed" : "Error", startedAt, finishedAt };
    return { terminated: { ...exit, message: container.name === COLLECTOR_CONTAINER ? sealed : undefined } };
  });
}

async function seal({ metadata, spec }: Pod, texts: Readonly<Record<string, string>>): Promise<string | undefined> {
  const collector = [...spec.containers, ...(spec.initContainers ?? [])].find(
    ({ name }) => name === COLLECTOR_CONTAINER,
  );
  const publicKey = collector?.env?.find(({ name }) => name === "ERRAND_PUBLIC_KEY")?.value;
  if (!publicKey) return undefined;
  const files = new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
  return (await sealerFor(publicKey, metadata.uid))({ files, problems: [] });
}
