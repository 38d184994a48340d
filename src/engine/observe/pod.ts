import { type ContainerStatus, hasFinalPhase, type Pod } from "../../kube/objects.js";
import { isOurContainer, launcherOf, ordinaryCollectorOf, TASK_ENDED_ANNOTATION } from "../../model/collector.js";
import { relayed } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { earliest, type Instant, latest, parseTime } from "../../model/time.js";
import { longestStop, stoppedByDeletion, stoppedByKubelet } from "./disruption.js";
import type { Observation } from "./observation.js";
import { isSidecar, willRestart } from "./restarts.js";

type Judgement = Pick<Observation, "verdict" | "why" | "exitCode" | "suspended" | "confirmBy" | "onlyDeleted">;

/** Every container of the task has exited, and none will start again. */
interface Exit {
  readonly at?: Instant;
  readonly tasks: readonly ContainerStatus[];
  /** The pod's other containers, init containers aside. */
  readonly others: readonly ContainerStatus[];
}

/** Leaves room, within the limit on a status message, for what a run says around it. */
const MAX_EXCERPT_LENGTH = 700;
const SUCCESS: Judgement = { verdict: "succeeded", exitCode: 0 };
const LIVE_PHASES: readonly (string | undefined)[] = ["Pending", "Running", "Unknown"];

/** Whether nothing more of the pod will run, which can be known before, or without, a final phase. */
export function podEnded(pod: Pod): boolean {
  const { metadata, spec } = pod;
  if (hasFinalPhase(pod) || endedBeforeItsPhase(pod)) return true;
  if (!metadata.deletionTimestamp) return false;
  // A deleted pod is never scheduled. Whoever force-deletes one declares it gone.
  return !spec.nodeName || (metadata.deletionGracePeriodSeconds === 0 && spec.terminationGracePeriodSeconds !== 0);
}

/** The kubelet gives the final phase a second after the last exit. It adds nothing where the verdict is certain. */
function endedBeforeItsPhase(pod: Pod): boolean {
  if (!scriptSucceeded(pod) && !wasSeenToEnd(pod)) return false;
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  return (
    containerStatuses.every((container) => container.state?.terminated && !willRestart(pod, container)) &&
    initContainerStatuses.every(({ state }) => state?.terminated)
  );
}

function wasSeenToEnd({ metadata }: Pod): boolean {
  return metadata.annotations?.[TASK_ENDED_ANNOTATION] !== undefined;
}

/** Whatever has happened to its pod: a launcher that was told to stop never exits 0. */
function scriptSucceeded(pod: Pod): boolean {
  const launcher = launcherOf(pod);
  return launcher?.state?.terminated !== undefined && !failureOf(launcher);
}

/** Judges by the task's containers, not by the phase, which also reflects sidecars and hides a disruption. */
export function observePod(pod: Pod, taskContainers: readonly string[]): Observation {
  const seen = observeTask(pod, taskContainers);
  if (seen.verdict !== "failed") return seen;
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const outOfMemory = [
    ...initContainerStatuses,
    ...containerStatuses.filter(({ name }) => taskContainers.includes(name)),
  ]
    .filter(({ name, state }) => state?.terminated?.reason === "OOMKilled" && !isOurContainer(name))
    .map(({ name }) => name);
  return outOfMemory.length > 0 ? { ...seen, outOfMemory } : seen;
}

function observeTask(pod: Pod, taskContainers: readonly string[]): Observation {
  const statuses = pod.status?.containerStatuses ?? [];
  const names = taskContainers.filter((name) => !isSidecar(pod, name));
  const tasks = statuses.filter(({ name }) => names.includes(name));
  const ended = podEnded(pod);
  const collector = ordinaryCollectorOf(pod);
  // A launcher holds its script back until the collector runs.
  const isHeld = collector && launcherOf(pod) && startOf(collector) === undefined;
  const facts = { uid: pod.metadata.uid, startedAt: isHeld ? undefined : earliest(tasks.map(startOf)), ended };
  if (names.length === 0 && taskContainers.length > 0)
    return { ...facts, lingering: !ended, ...endless(taskContainers) };

  const exited =
    tasks.length === names.length &&
    tasks.every((task) => task.state?.terminated && (ended || !willRestart(pod, task)));
  if (!exited) {
    const disruption = stoppedByKubelet(pod) ?? stoppedByDeletion(pod, ended, undefined);
    const uncollectable = !disruption && !ended && collector && collectorFailure(pod, collector);
    if (uncollectable) return { ...facts, lingering: true, ...uncollectable };
    const judgement = disruption ? lost(disruption) : ended ? neverFinished(pod) : obstacle(pod);
    return { ...facts, lingering: false, remark: partlyEnded(pod, tasks), ...judgement };
  }
  const exit = { at: latest(tasks.map(endOf)), tasks, others: statuses.filter((each) => !tasks.includes(each)) };
  const lingering = !ended && exit.others.some((other) => !other.state?.terminated);
  const closing = !ended && !lingering && LIVE_PHASES.includes(pod.status?.phase);
  const judgement = scriptSucceeded(pod) ? SUCCESS : afterExit(pod, exit, closing);
  // The files stay in the pod, so a collector that can start after all still finds them.
  if (judgement.verdict === "succeeded" && !ended && collector?.state?.waiting)
    return { ...facts, pending: true, ...obstacle(pod) };
  const awaitsCollector = collector?.state?.running && !ended;
  return { ...facts, endedAt: exit.at, lingering, ...(awaitsCollector && { awaitsCollector }), ...judgement };
}

/** An ordinary container is not restarted, so nothing that the task writes from now on could be stored. */
function collectorFailure(pod: Pod, collector: ContainerStatus): Judgement | undefined {
  const failure = failureOf(collector)?.why;
  if (!failure || willRestart(pod, collector)) return undefined;
  const message = `${failure.message}. The task was stopped, since its files could not be collected. See that container's log`;
  return { verdict: "failed", why: { reason: "OutputLost", message } };
}

/** Such as a task beside a proxy that never ends, which "is running" would hide. */
function partlyEnded(pod: Pod, tasks: readonly ContainerStatus[]): string | undefined {
  const done = tasks.find((task) => task.state?.terminated && !willRestart(pod, task));
  const other = tasks.find(({ state }) => state?.running);
  const code = done?.state?.terminated?.exitCode;
  return done && other && `Container ${done.name} has exited with code ${code}, and ${other.name} has not ended`;
}

/** The runtime reports the epoch for a container that never started. */
function realTime(text: string | undefined): Instant | undefined {
  return parseTime(text) || undefined;
}

function startOf({ state, lastState }: ContainerStatus): Instant | undefined {
  return realTime(lastState?.terminated?.startedAt ?? state?.running?.startedAt ?? state?.terminated?.startedAt);
}

function endOf({ state }: ContainerStatus): Instant | undefined {
  return realTime(state?.terminated?.finishedAt);
}

function lost(why: Reason): Judgement {
  return { verdict: "lost", why };
}

function endless([name]: readonly string[]): Judgement {
  const message = `Container ${name} has restartPolicy: Always, so the task can never end. Use Never or OnFailure`;
  return { verdict: "failed", why: { reason: "InvalidTemplate", message } };
}

/**
 * A kubelet that stops a pod reports nothing until all its containers have exited. It then shows the exits under the
 * old phase, and gives its reason only with the final one. So exits in a pod that is `closing` prove nothing yet,
 * while one beside a container that still runs was the task's own.
 */
function afterExit(pod: Pod, exit: Exit, closing: boolean): Judgement {
  const failure = exit.tasks.map(failureOf).find(Boolean);
  const ownAccord = wasSeenToEnd(pod) || outlived(pod, exit);
  const disruption = ownAccord ? undefined : stoppedByKubelet(pod);
  if (disruption) return lost(disruption);

  const overruled = ownAccord
    ? undefined
    : (podFailure(pod, failure?.exitCode ?? 0) ?? (failure ? undefined : unconfirmed(pod)));
  const result: Judgement = overruled ?? failure ?? SUCCESS;
  const clean = result.verdict === "succeeded";
  const confirmBy = closing && clean ? (exit.at ?? 0) + longestStop(pod) : undefined;
  const deletion = stoppedByDeletion(pod, podEnded(pod), exit.at);
  if (deletion) return { ...lost(deletion), onlyDeleted: clean, confirmBy };
  return closing ? { exitCode: clean ? 0 : undefined, confirmBy } : result;
}

/** Containers that are stopped together exit within one grace period, so a later exit shows that the task was not. */
function outlived(pod: Pod, { at, others }: Exit): boolean {
  return at !== undefined && others.some((other) => (endOf(other) ?? at) - at > longestStop(pod));
}

/** The pod of a task that exited 0 was ended by the control plane, and its node never said why the task had exited. */
function unconfirmed(pod: Pod): Judgement | undefined {
  const { phase, containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const explained =
    containerStatuses.some(({ state }) => state?.terminated?.exitCode !== 0) || initContainerStatuses.some(failureOf);
  if (!podEnded(pod) || phase === "Succeeded" || explained) return undefined;
  return lost({
    reason: "PodLost",
    message: `Pod ${pod.metadata.name} was ended before its node had confirmed the result`,
  });
}

function failureOf({ name, state }: ContainerStatus): Judgement | undefined {
  if (!state?.terminated) return undefined;
  const { exitCode, reason = "Error", message } = state.terminated;
  if (exitCode === 0 && reason !== "OOMKilled") return undefined;
  // The kubelet makes up an exit code for a container that it cannot find.
  if (reason === "ContainerStatusUnknown")
    return lost({ reason: relayed(reason), message: `The node lost track of container ${name}` });
  const detail = reason === "OOMKilled" ? "it ran out of memory (OOMKilled)" : endOfMessage(message?.trim() ?? "");
  const why = {
    reason: relayed(reason),
    message: `Container ${name} exited with code ${exitCode}${detail ? `: ${detail}` : ""}`,
  };
  return { verdict: "failed", exitCode, why };
}

/** A termination message may be the tail of the task's log, whose error comes last. */
function endOfMessage(text: string): string {
  if (text.length <= MAX_EXCERPT_LENGTH) return text;
  const end = text.slice(-MAX_EXCERPT_LENGTH).replace(/^[\udc00-\udfff]/, "");
  const lineStart = end.indexOf("\n");
  return `…${lineStart >= 0 && lineStart < MAX_EXCERPT_LENGTH / 4 ? end.slice(lineStart) : end}`;
}

/** The kubelet's own reason, such as a deadline or a lack of room. */
function podFailure({ status }: Pod, exitCode?: number): Judgement | undefined {
  if (status?.phase !== "Failed" || !status.reason) return undefined;
  return {
    verdict: "failed",
    exitCode,
    why: { reason: relayed(status.reason), message: status.message ?? status.reason },
  };
}

function neverFinished(pod: Pod): Judgement {
  const inits = pod.status?.initContainerStatuses?.filter(({ name }) => !isSidecar(pod, name));
  const message = `Pod ${pod.metadata.name} ended without running its task to the end`;
  return podFailure(pod) ?? inits?.map(failureOf).find(Boolean) ?? lost({ reason: "PodLost", message });
}

/** The latest failure of a container that the kubelet restarts in place. */
export function lastRestartFailure({ status }: Pod): Pick<Judgement, "why" | "exitCode"> | undefined {
  const failure = status?.containerStatuses
    ?.map((container) => failureOf({ ...container, state: container.lastState }))
    .find(Boolean);
  return failure && { why: failure.why, exitCode: failure.exitCode };
}

const ROUTINE_WAITS = ["ContainerCreating", "PodInitializing"];

function obstacle({ metadata, spec, status }: Pod): Judgement {
  const unscheduled = status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  if (unscheduled?.reason === "SchedulingGated" && !spec.nodeName) {
    const message = `Pod ${metadata.name} waits for admission, until its scheduling gates are removed`;
    return { suspended: true, why: { reason: unscheduled.reason, message } };
  }
  if (unscheduled?.reason) return { why: { reason: relayed(unscheduled.reason), message: unscheduled.message ?? "" } };
  for (const { name, state } of [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]) {
    const { reason, message } = state?.waiting ?? {};
    if (reason && !ROUTINE_WAITS.includes(reason)) {
      return { why: { reason: relayed(reason), message: `Container ${name}: ${message ?? reason}` } };
    }
  }
  return {};
}
