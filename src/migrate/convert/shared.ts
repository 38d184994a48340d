/** Parts of a conversion that dialects share. */

import { MAX_STEP_NAME } from "../../api/errand/limits.js";
import type { Container, PodSpec } from "../../kube/objects.js";
import { formatDuration } from "../../model/duration.js";
import { shorten } from "../../model/names.js";
import { SECOND } from "../../model/time.js";

const MAX_ATTEMPTS = 50;

export function stepNameFor(name: string): string {
  return shorten(name.replaceAll(".", "-"), MAX_STEP_NAME);
}

export function fromSeconds(seconds: number | undefined): string | undefined {
  return seconds === undefined ? undefined : formatDuration(seconds * SECOND);
}

/** The tries and pauses of a Job with this `backoffLimit`. */
export function retryLikeJob(backoffLimit: number, notes: string[]): object {
  if (backoffLimit >= MAX_ATTEMPTS) notes.push(`A run has at most ${MAX_ATTEMPTS} attempts, not ${backoffLimit + 1}`);
  return {
    maxAttempts: Math.min(Math.max(0, backoffLimit) + 1, MAX_ATTEMPTS),
    delay: "10s",
    backoff: 2,
    maxDelay: "6m",
  };
}

export function mapContainers(pod: PodSpec, change: (container: Container) => Container): PodSpec {
  return { ...pod, initContainers: pod.initContainers?.map(change), containers: pod.containers.map(change) };
}

/** Changes each text in which the kubelet expands `$(NAME)`. */
export function mapTexts(container: Container, change: (text: string) => string): Container {
  return {
    ...container,
    command: container.command?.map((text) => change(text)),
    args: container.args?.map((text) => change(text)),
    env: container.env?.map((variable) => (variable.value ? { ...variable, value: change(variable.value) } : variable)),
  };
}

/** An attempt is one pod, which is never restarted. */
export function withoutRestarts({ restartPolicy, ...pod }: PodSpec, notes: string[]): PodSpec {
  if (restartPolicy === "OnFailure")
    notes.push("A failed container is no longer restarted in its pod: each attempt is a new pod");
  return pod;
}
