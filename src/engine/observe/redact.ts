/**
 * A container runtime that cannot start a container quotes its command, its variables or a hook's output, with all
 * references resolved. Where those can come from a Secret, its message is built anew from words of ours.
 */
import type { Container, ContainerStatus, Pod } from "../../kube/objects.js";

const QUOTING_REASONS = [
  "ContainerCannotRun",
  "CreateContainerError",
  "PostStartHookError",
  "RunContainerError",
  "StartError",
];
/** Of the kubelet's `CreateContainerConfigError`s, only that of an expanded `subPathExpr` has more than names. */
const EXPANDED_PATH = /subPath/i;
const CAUSES = [
  "executable file not found",
  "no such file or directory",
  "permission denied",
  "exec format error",
  "argument list too long",
  "invalid environment variable",
  "read-only file system",
  "not a directory",
  "no command specified",
];
const WITHHELD = "the runtime's message is withheld, as it may quote a Secret's value; see the pod's status";

/** It needs the pod's whole spec, so it comes before any trim. */
export function redactPod(pod: Pod): Pod {
  const { spec, status } = pod;
  const names = [...spec.containers, ...(spec.initContainers ?? [])].filter(readsSecret).map(({ name }) => name);
  if (!status || names.length === 0) return pod;
  const redact = (each: ContainerStatus): ContainerStatus =>
    names.includes(each.name)
      ? { ...each, state: redactState(each.state), lastState: redactState(each.lastState) }
      : each;
  const containerStatuses = status.containerStatuses?.map(redact);
  const initContainerStatuses = status.initContainerStatuses?.map(redact);
  return { ...pod, status: { ...status, containerStatuses, initContainerStatuses } };
}

function readsSecret({ env = [], envFrom = [], lifecycle }: Container): boolean {
  // A hook may print a mounted file.
  return (
    env.some(({ valueFrom }) => valueFrom?.secretKeyRef) ||
    envFrom.some(({ secretRef }) => secretRef) ||
    !!lifecycle?.postStart
  );
}

function redactState(state: ContainerStatus["state"]): ContainerStatus["state"] {
  if (state?.waiting) return { waiting: reworded(state.waiting) };
  return state?.terminated ? { terminated: reworded(state.terminated) } : state;
}

function reworded<T extends { reason?: string; message?: string }>(report: T): T {
  const { reason = "", message = "" } = report;
  const mayQuote =
    reason === "CreateContainerConfigError" ? EXPANDED_PATH.test(message) : QUOTING_REASONS.includes(reason);
  if (!mayQuote) return report;
  const cause = CAUSES.find((each) => message.toLowerCase().includes(each));
  return { ...report, message: cause ? `${cause} (${WITHHELD})` : WITHHELD };
}
