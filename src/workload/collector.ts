import type { Container, EnvVar, PodSpec, Resources, SecurityContext, Volume } from "../kube/objects.js";
import { type Mount, withMount } from "./container.js";
import { type NamespacePolicy, NO_POLICY } from "./namespace-policy.js";
import { collectorResources } from "./resources.js";

export const COLLECTOR_CONTAINER = "errand-collector";

const ROOT = "/errand/output";
/** Well over the output limit, so that too large a file is named rather than cut. In `Mi`: with `M` the pod is evicted. */
export const VOLUME_SIZE = "16Mi";
/** The task and the collector share the grace period. */
const MIN_GRACE_SECONDS = 10;
const READY_WITHIN_SECONDS = 30;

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
}

/** Adds the volumes and, if there is anything to collect, the sidecar. */
export function withCollector(spec: PodSpec, settings: CollectorSettings, options: CollectorOptions): PodSpec {
  const mount = (container: Container): Container => options.volumes.reduce(withVolume, container);
  const mounted: PodSpec = {
    ...spec,
    ...(spec.initContainers && { initContainers: spec.initContainers.map(mount) }),
    containers: spec.containers.map(mount),
    volumes: [...(spec.volumes ?? []), ...options.volumes.map(memoryVolume)],
  };
  if (options.paths.length === 0 && !options.folders?.length) return mounted;
  return {
    ...mounted,
    // Sidecars are stopped last to first, so here no other one can use up the grace period before it.
    initContainers: [...(mounted.initContainers ?? []), sidecar(spec, settings, options)],
    ...((spec.terminationGracePeriodSeconds ?? MIN_GRACE_SECONDS) < MIN_GRACE_SECONDS && {
      terminationGracePeriodSeconds: MIN_GRACE_SECONDS,
    }),
  };
}

function memoryVolume({ name }: OutputVolume): Volume {
  return { name, emptyDir: { medium: "Memory", sizeLimit: VOLUME_SIZE } };
}

function withVolume(container: Container, volume: OutputVolume): Container {
  return volume.containers.includes(container.name) ? withMount(container, volume) : container;
}

function sidecar(spec: PodSpec, settings: CollectorSettings, options: CollectorOptions): Container {
  const { resources = {}, policy = NO_POLICY } = settings;
  const env: EnvVar[] = [
    { name: "ERRAND_PUBLIC_KEY", value: settings.publicKey },
    { name: "ERRAND_POD_UID", valueFrom: { fieldRef: { fieldPath: "metadata.uid" } } },
  ];
  return {
    name: COLLECTOR_CONTAINER,
    image: settings.image,
    ...(settings.pullPolicy && { imagePullPolicy: settings.pullPolicy }),
    restartPolicy: "Always",
    command: ["errand", "collect"],
    args: ["--root", ROOT, ...flags("--folder", options.folders ?? []), ...flags("--path", options.paths)],
    env,
    // Holds the task back until the collector handles SIGTERM; a quick task would otherwise lose its output.
    lifecycle: { postStart: { exec: { command: ["errand", "collect", "--await-ready", `${READY_WITHIN_SECONDS}`] } } },
    volumeMounts: options.volumes.map(({ name, collectedAs }) => ({
      name,
      mountPath: collectedAs ? `${ROOT}/${collectedAs}` : ROOT,
    })),
    resources: collectorResources(spec, resources, policy),
    securityContext: securityContextFor(spec, options.volumes, policy),
  };
}

/** A doubled `$` keeps the kubelet from reading `$(NAME)` as a variable. */
function flags(flag: string, paths: readonly string[]): string[] {
  return paths.map((path) => `${flag}=${path.split("$").join("$$")}`);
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
