import type { Container, EnvVar, PodSpec, Resources, SecurityContext, Volume } from "../kube/objects.js";
import { COLLECTOR_CONTAINER, PREPARE_CONTAINER, TASK_ENDED_ANNOTATION } from "../model/collector.js";
import { literal, type Mount, withMount } from "./container.js";
import { LAUNCHER_FOLDER } from "./launcher.js";
import { type NamespacePolicy, NO_POLICY } from "./namespace-policy.js";
import { collectorResources } from "./resources.js";

const ROOT = "/errand/output";
/** Well over the output limit, so that too large a file is named rather than cut. In `Mi`: with `M` the pod is evicted. */
export const VOLUME_SIZE = "16Mi";
/** The task and the collector share the grace period. */
const MIN_GRACE_SECONDS = 10;
const READY_WITHIN_SECONDS = 30;

export const LAUNCHER_VOLUME = { name: "errand-launcher", mountPath: LAUNCHER_FOLDER };
/** Shows the collector its pod's annotation, as the file `at`. */
export const TASK_ENDED_VOLUME = { name: "errand-task-ended", mountPath: "/errand/task-ended" };

/**
 * Where the collector runs. The kubelet takes seconds to start and stop a native sidecar, and none for an ordinary
 * container, which must however be told when the task has ended.
 *
 * - `sidecar`: the kubelet starts it before the task, and stops it after.
 * - `withLauncher`: beside a script, whose launcher waits for it and marks the script's end.
 * - `withTask`: beside the task, which starts without it. The operator tells it of the end.
 * - `afterInit`: the same, but an init container on its image holds the task back first.
 */
export type Placement = "sidecar" | "withLauncher" | "withTask" | "afterInit";

export interface CollectorSettings {
  readonly image: string;
  readonly pullPolicy?: string;
  readonly publicKey: string;
  readonly resources?: Resources;
  readonly policy?: NamespacePolicy;
}

/** A memory `emptyDir` that the task shares with the collector. */
export interface OutputVolume extends Mount {
  /** The containers, init containers included, that mount it. */
  readonly containers: readonly string[];
  /** The folder that its files are collected under. A pod's only volume needs none. */
  readonly collectedAs?: string;
}

export interface CollectorOptions {
  readonly volumes: readonly OutputVolume[];
  /** Files or folders to collect, as they are named in `Collected`. */
  readonly paths: readonly string[];
  /** Folders to collect that must also exist, open to any user, when the main containers start. */
  readonly folders?: readonly string[];
  /** `sidecar` by default. The others take one volume. */
  readonly placement?: Placement;
}

/** Adds the volumes and, if there is anything to collect, the collector. */
export function withCollector(spec: PodSpec, settings: CollectorSettings, options: CollectorOptions): PodSpec {
  const mount = (container: Container): Container => options.volumes.reduce(withVolume, container);
  const mounted: PodSpec = {
    ...spec,
    ...(spec.initContainers && { initContainers: spec.initContainers.map(mount) }),
    containers: spec.containers.map(mount),
    volumes: [...(spec.volumes ?? []), ...options.volumes.map(memoryVolume)],
  };
  if (options.paths.length === 0 && !options.folders?.length) return mounted;
  const { placement = "sidecar" } = options;
  const collector = collectorContainer(spec, settings, options);
  return {
    ...(placement === "sidecar" ? asSidecar(mounted, collector) : asOrdinary(mounted, collector, options)),
    ...((spec.terminationGracePeriodSeconds ?? MIN_GRACE_SECONDS) < MIN_GRACE_SECONDS && {
      terminationGracePeriodSeconds: MIN_GRACE_SECONDS,
    }),
  };
}

function asSidecar(spec: PodSpec, collector: Container): PodSpec {
  // Holds the task back until the collector handles SIGTERM; a quick task would otherwise lose its output.
  const postStart = { exec: { command: ["errand", "collect", "--await-ready", `${READY_WITHIN_SECONDS}`] } };
  const sidecar = { ...collector, restartPolicy: "Always", lifecycle: { postStart } };
  // Sidecars are stopped last to first, so here no other one can use up the grace period before it.
  return { ...spec, initContainers: [...(spec.initContainers ?? []), sidecar] };
}

function asOrdinary(spec: PodSpec, collector: Container, options: CollectorOptions): PodSpec {
  const items = [{ path: "at", fieldRef: { fieldPath: `metadata.annotations['${TASK_ENDED_ANNOTATION}']` } }];
  const volumes = [...(spec.volumes ?? []), { name: TASK_ENDED_VOLUME.name, downwardAPI: { items } }];
  const told = withArgs(withMount(collector, TASK_ENDED_VOLUME), `--task-ended=${TASK_ENDED_VOLUME.mountPath}/at`);
  if (options.placement === "withLauncher") {
    const containers = [...spec.containers, withArgs(told, `--launcher=${LAUNCHER_FOLDER}`)];
    return {
      ...spec,
      containers: containers.map((container) => withMount(container, LAUNCHER_VOLUME)),
      volumes: [...volumes, memoryVolume(LAUNCHER_VOLUME)],
    };
  }
  if (options.placement === "withTask")
    return { ...spec, volumes, containers: [...spec.containers.map((it) => withFolders(it, options)), told] };
  const prepare = { ...withArgs(collector, "--prepare"), name: PREPARE_CONTAINER };
  const initContainers = [...(spec.initContainers ?? []), prepare];
  return { ...spec, volumes, initContainers, containers: [...spec.containers, told] };
}

function withArgs(container: Container, ...args: string[]): Container {
  return { ...container, args: [...(container.args ?? []), ...args] };
}

/** The kubelet makes a `subPath`, as open as its volume, before it starts the container. */
function withFolders(container: Container, { volumes, folders = [] }: CollectorOptions): Container {
  const mounts = volumes.flatMap(({ name, mountPath }) =>
    folders.map((subPath) => ({ name, subPath, mountPath: `${mountPath}/${subPath}` })),
  );
  return { ...container, volumeMounts: [...(container.volumeMounts ?? []), ...mounts] };
}

function memoryVolume({ name }: Mount): Volume {
  return { name, emptyDir: { medium: "Memory", sizeLimit: VOLUME_SIZE } };
}

function withVolume(container: Container, volume: OutputVolume): Container {
  return volume.containers.includes(container.name) ? withMount(container, volume) : container;
}

function collectorContainer(spec: PodSpec, settings: CollectorSettings, options: CollectorOptions): Container {
  const { resources = {}, policy = NO_POLICY } = settings;
  const env: EnvVar[] = [
    { name: "ERRAND_PUBLIC_KEY", value: settings.publicKey },
    { name: "ERRAND_POD_UID", valueFrom: { fieldRef: { fieldPath: "metadata.uid" } } },
  ];
  return {
    name: COLLECTOR_CONTAINER,
    image: settings.image,
    ...(settings.pullPolicy && { imagePullPolicy: settings.pullPolicy }),
    command: ["errand", "collect"],
    args: ["--root", ROOT, ...flags("--folder", options.folders ?? []), ...flags("--path", options.paths)],
    env,
    volumeMounts: options.volumes.map(({ name, collectedAs }) => ({
      name,
      mountPath: collectedAs ? `${ROOT}/${collectedAs}` : ROOT,
    })),
    resources: collectorResources(spec, resources, policy),
    securityContext: securityContextFor(spec, options.volumes, policy),
  };
}

function flags(flag: string, paths: readonly string[]): string[] {
  return paths.map((path) => `${flag}=${literal(path)}`);
}

/** The least that lets the collector read files which only their owner may read. */
function securityContextFor(
  spec: PodSpec,
  volumes: readonly OutputVolume[],
  { assigned }: NamespacePolicy,
): SecurityContext {
  const writers = [...spec.containers, ...(spec.initContainers ?? [])]
    .filter(({ name }) => volumes.some(({ containers }) => containers.includes(name)))
    .map((container): SecurityContext => ({ ...spec.securityContext, ...container.securityContext }));
  const { runAsUser, runAsGroup, seLinuxOptions } = writers.find((w) => w.runAsUser !== undefined) ?? writers[0] ?? {};
  const confined: SecurityContext = {
    allowPrivilegeEscalation: false,
    readOnlyRootFilesystem: true,
    ...(!spec.securityContext?.seccompProfile && { seccompProfile: { type: "RuntimeDefault" } }),
    ...(seLinuxOptions && { seLinuxOptions }),
    ...(runAsGroup !== undefined && { runAsGroup }),
  };
  if (writers.some((writer) => mayBeRoot(writer, assigned !== undefined))) {
    // The image picks the user, or root may switch to any. Such a pod is at best `baseline`, which allows this too.
    return { ...confined, runAsUser: 0, runAsNonRoot: false, capabilities: { drop: ["ALL"], add: ["DAC_OVERRIDE"] } };
  }
  // With no user named, the collector has its image's, or the one that admission gives the whole pod.
  return { ...confined, ...(runAsUser && { runAsUser }), runAsNonRoot: true, capabilities: { drop: ["ALL"] } };
}

function mayBeRoot({ runAsUser, runAsNonRoot }: SecurityContext, isAssigned: boolean): boolean {
  return runAsUser === undefined ? !runAsNonRoot && !isAssigned : runAsUser === 0;
}
