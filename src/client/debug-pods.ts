/** The pods that `errand debug` and `errand cp` make. Each only sleeps, so that kubectl can run a command in it. */
import { ERRAND_LABEL, type ErrandRun, STEP_LABEL, WORKSPACE_LABEL } from "../api/errand/resources.js";
import type { WorkspaceSpec } from "../api/errand/spec.js";
import { WORKSPACE_MOUNT, withWorkspace } from "../errand/run/pod/workspace.js";
import { type Container, type Manifest, type Pod, type PodSpec, pods } from "../kube/objects.js";
import { isOurContainer } from "../model/collector.js";
import { childName } from "../model/names.js";
import { NO_POLICY } from "../workload/namespace-policy.js";
import { STOCK_IMAGES } from "../workload/script.js";
import { scriptSecurityContext, withVolumeGroup } from "../workload/security-context.js";
import { containersOf } from "./container-logs.js";
import { UserError } from "./errors.js";
import { isChosen, type LogChoice } from "./log-sources.js";
import { hasPods } from "./steps.js";
import type { AttemptSummary, RunDetail } from "./types.js";
import { series } from "./words.js";

/** Holds the run's UID. */
export const DEBUG_LABEL = "errand.dev/debug";

/** The operator watches pods by its run label, and a Job by these. NetworkPolicies may select by any other. */
const OWNERS_LABEL = /^(errand\.dev\/|batch\.kubernetes\.io\/|controller-uid$|job-name$)/;
const KEPT_LABELS = [ERRAND_LABEL, STEP_LABEL, WORKSPACE_LABEL];
/** The user of distroless images, whose lack of a shell is the usual reason for `--image`. */
const NON_ROOT_USER = 65532;

export interface DebugOptions {
  /** Makes the pod's name unique. */
  readonly suffix: string;
  readonly seconds: number;
  readonly image?: string;
}

/** The attempt that was asked for. Otherwise the last one of the earliest step and index that failed for good. */
export function failedAttempt({ name, phase, attempts }: RunDetail, choice: LogChoice): AttemptSummary {
  const own = attempts.filter((attempt) => hasPods(attempt) || (attempt.run && !attempt.resumed));
  const chosen = own.filter((attempt) => isChosen(choice, { ...attempt, attempt: attempt.number }));
  const isRetried = ({ step, index, number }: AttemptSummary): boolean =>
    own.some((other) => other.step === step && other.index === index && other.number > number);
  const isAskedFor = (choice.step ?? choice.index ?? choice.attempt) !== undefined;
  const found =
    chosen.find((it) => it.phase === "Failed" && !isRetried(it)) ??
    chosen.find((it) => (it.phase === "Lost" || it.phase === "Stopped") && !isRetried(it)) ??
    chosen.findLast((it) => it.phase === "Failed") ??
    (isAskedFor ? chosen.at(-1) : undefined);
  if (found) return found;
  throw new UserError(
    isAskedFor
      ? `run ${name} has no such attempt with a pod. See "errand get ${name}"`
      : `run ${name} is ${phase}, and no pod of it has failed. To choose one all the same, give --step or --attempt`,
  );
}

/** The container of that name, or the first that failed. */
export function failedContainer(pod: Pod, name?: string): Container {
  const { metadata, spec } = pod;
  const all = [...spec.containers, ...(spec.initContainers ?? [])].filter((it) => !isOurContainer(it.name));

  // A sidecar is killed when the task ends, which is no failure.
  const hasFailed = ({ name, restartPolicy }: Container): boolean =>
    restartPolicy !== "Always" && containersOf(pod).some((it) => it.name === name && it.state?.terminated?.exitCode);
  const found = name === undefined ? (all.find(hasFailed) ?? all[0]) : all.find((it) => it.name === name);
  if (found) return found;
  const names = all.map((it) => it.name);
  throw new UserError(`pod ${metadata.name} has no container ${name}. It has ${series(names, "and")}`);
}

/** One container of an attempt's pod, with its variables and volumes. No collector reads what it writes. */
export function debugPod(run: ErrandRun, source: Pod, container: Container, options: DebugOptions): Manifest<Pod> {
  const { name, image, imagePullPolicy, workingDir, envFrom, resources, securityContext } = container;
  const { volumeMounts, volumeDevices } = container;
  const secrets = Object.keys(run.spec.sealedParameters ?? {});
  const env = container.env?.filter((variable) => !secrets.includes(variable.name));
  const used = [...(volumeMounts ?? []), ...(volumeDevices ?? [])].map((mount) => mount.name);
  const labels = Object.entries(source.metadata.labels ?? {}).filter(
    ([key]) => KEPT_LABELS.includes(key) || !OWNERS_LABEL.test(key),
  );
  // What the scheduler, admission or a Job set for the first pod is set afresh, or not at all.
  const { nodeName, priority, preemptionPolicy, overhead, hostname, subdomain, schedulingGates, ...rest } = source.spec;
  const { initContainers, ephemeralContainers, ...spec } = rest;
  const own = { name, image, imagePullPolicy, workingDir, env, envFrom, resources, securityContext };
  const volumes = spec.volumes?.filter((volume) => used.includes(volume.name));
  const containers = [{ ...own, volumeMounts, volumeDevices }];
  return sleeping(run, Object.fromEntries(labels), { ...spec, volumes, containers }, options);
}

/** Has only the workspace, read-only. It runs where and as whom `source` did, if any pod of the run is left. */
export function workspacePod(
  run: ErrandRun,
  claim: string,
  workspace: WorkspaceSpec,
  source: Pod | undefined,
  options: DebugOptions,
): Manifest<Pod> {
  const bare = { ...(source ? readerLike(source) : stockReader()), automountServiceAccountToken: false };
  const { metadata, spec = bare } = withWorkspace({ spec: bare }, claim, workspace);
  const volumeMounts = [{ name: WORKSPACE_MOUNT.name, mountPath: WORKSPACE_MOUNT.mountPath, readOnly: true }];
  const containers = spec.containers.map((container) => ({ ...container, volumeMounts }));
  return sleeping(run, metadata?.labels ?? {}, { ...spec, containers }, options);
}

function readerLike(source: Pod): PodSpec {
  const { serviceAccountName, imagePullSecrets, securityContext, nodeSelector, tolerations } = source.spec;
  const { name, image, imagePullPolicy, resources, ...container } = failedContainer(source);
  // These amounts have passed the namespace's LimitRange. Extended resources, such as GPUs, are left out.
  const [requests, limits] = [resources?.requests, resources?.limits].map((amounts = {}) =>
    Object.fromEntries(Object.entries(amounts).filter(([key]) => !key.includes("/"))),
  );
  const reader = { name, image, imagePullPolicy, resources: { requests, limits } };
  const containers = [{ ...reader, securityContext: container.securityContext }];
  return { serviceAccountName, imagePullSecrets, securityContext, nodeSelector, tolerations, containers };
}

function stockReader(): PodSpec {
  const resources = { limits: { cpu: "500m", memory: "128Mi" } };
  const securityContext = scriptSecurityContext(NO_POLICY);
  const containers = [{ name: "reader", image: STOCK_IMAGES.shell, resources, securityContext }];
  return withVolumeGroup({ containers }, NO_POLICY);
}

function sleeping(
  run: ErrandRun,
  labels: Record<string, string>,
  spec: PodSpec,
  { suffix, seconds, image }: DebugOptions,
): Manifest<Pod> {
  const { namespace, name, uid } = run.metadata;
  const command = ["sh", "-c", `trap exit TERM; sleep ${seconds} & wait`];
  const containers = spec.containers.map((container) => ({ ...withImage(container, spec, image), command }));
  return {
    apiVersion: pods.apiVersion,
    kind: pods.kind,
    // Annotations are left out: they hold locks, addresses and the marks of injected sidecars.
    metadata: {
      namespace,
      name: childName(name, `debug-${suffix}`),
      labels: { ...labels, [DEBUG_LABEL]: uid },
      // So that it goes with its run even if the command is killed. The run is not its controller.
      ownerReferences: [{ apiVersion: run.apiVersion, kind: run.kind, name, uid }],
    },
    spec: {
      ...spec,
      containers,
      restartPolicy: "Never",
      activeDeadlineSeconds: seconds,
      terminationGracePeriodSeconds: 1,
      // Nothing sets this, so no Service that selects its labels sends it traffic.
      readinessGates: [{ conditionType: DEBUG_LABEL }],
    },
  };
}

/** With `runAsNonRoot` and no `runAsUser`, the original image's USER was relied on, so another image needs one set. */
function withImage(container: Container, pod: PodSpec, image: string | undefined): Container {
  if (image === undefined) return container;
  const { runAsNonRoot, runAsUser } = { ...pod.securityContext, ...container.securityContext };
  const user = runAsNonRoot && runAsUser === undefined && { runAsUser: NON_ROOT_USER };
  return {
    ...container,
    image,
    imagePullPolicy: undefined,
    securityContext: { ...container.securityContext, ...user },
  };
}

const CANNOT_PULL = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"];
const CANNOT_START = ["CreateContainerConfigError", "CreateContainerError", "RunContainerError"];

export type PodStartup = { readonly kind: "running" } | { readonly kind: "waiting" | "failed"; readonly why?: string };

export function startupOf({ status }: Pod): PodStartup {
  const { running, terminated, waiting } = status?.containerStatuses?.[0]?.state ?? {};
  if (running) return { kind: "running" };
  if (terminated) {
    const cause = terminated.message ?? terminated.reason;
    return { kind: "failed", why: `${cause}. If the image has no sh or sleep, give another with --image` };
  }
  if (status?.phase === "Failed") return { kind: "failed", why: status.message };
  const { reason = "", message = reason } = waiting ?? {};
  if (CANNOT_PULL.includes(reason)) return { kind: "failed", why: `${message}. Give another image with --image` };
  if (CANNOT_START.includes(reason)) return { kind: "failed", why: message };
  const scheduled = status?.conditions?.find(({ type }) => type === "PodScheduled");
  return { kind: "waiting", why: scheduled?.status === "False" ? scheduled.message : undefined };
}
