/** A run that cannot start gives way to the edit that mends it, which would otherwise wait out `timeouts.pending`. */
import type { Pod } from "../../kube/objects.js";
import { type Attempt, attemptsOf, type Ending, hasDoneWork, type RunState } from "../../model/run.js";
import { earliest, type Instant, MINUTE } from "../../model/time.js";
import { isSidecar } from "../observe/restarts.js";
import type { Workloads } from "./workload.js";

const REPLACED_WHILE_STUCK = "ReplacedWhileStuck";

/** As the kubelet gives them for a container that waits. */
const IMAGE_OR_CONFIG_ERROR = /Image|^RegistryUnavailable$|^SignatureValidationFailed$|^CreateContainer(Config)?Error$/;

/** A cluster autoscaler needs about this long to show that it will make room. */
const UNSCHEDULABLE_MS = MINUTE;

/** Whether it is worth asking if something newer is due. */
export function mayBeStuck(state: RunState): boolean {
  return !hasDoneWork(state) && attemptsOf(state).some(({ why }) => why);
}

/** From when the run counts as stuck, and on what. Undefined if it has done work, or waits for admission. */
export function stuckFrom(state: RunState, { observed }: Workloads): Instant | undefined {
  const attempts = attemptsOf(state);
  const seen = [...observed.values()];
  const hasStarted = seen.some(({ observation, pods }) => observation.startedAt !== undefined || pods.some(ranInit));
  if (!mayBeStuck(state) || hasStarted || attempts.some(({ notes }) => notes?.held)) return undefined;
  const isRetrying = attempts.every(({ endedAt }) => endedAt !== undefined);
  return earliest(attempts.filter(({ verdict }) => isRetrying || !verdict).map(attemptStuckFrom));
}

function attemptStuckFrom({ why, createdAt, notes }: Attempt): Instant | undefined {
  const { reason = "", message = "" } = why ?? {};
  if (reason === "Unschedulable") return Math.max(createdAt, notes?.releasedAt ?? 0) + UNSCHEDULABLE_MS;
  // Any other refusal, as by a quota, is a wait for admission.
  const lacksAccount = reason === "CreateRefused" && /serviceaccount "[^"]*" not found/.test(message);
  return lacksAccount || reason === "PendingTimeout" || IMAGE_OR_CONFIG_ERROR.test(reason) ? createdAt : undefined;
}

function ranInit(pod: Pod): boolean {
  return (pod.status?.initContainerStatuses ?? []).some(
    ({ name, state }) => !isSidecar(pod, name) && (state?.running ?? state?.terminated),
  );
}

export function givingWayTo(newer: string): Ending {
  return {
    outcome: "Canceled",
    why: { reason: REPLACED_WHILE_STUCK, message: `It could not start, and gave way to ${newer}` },
  };
}

/** There is nothing for its handlers to clean up. A task that started in the last moment changes that. */
export function needsNoHandlers(interruption: Ending | undefined, steps: RunState["steps"]): boolean {
  return interruption?.why.reason === REPLACED_WHILE_STUCK && !hasDoneWork({ steps });
}
