/** Which logs a run has, and what each is called. */

import type { Pod } from "../kube/objects.js";
import { isOurContainer } from "../model/collector.js";
import { containersOf, restartsKept } from "./container-logs.js";
import { type AttemptSummary, groupBy, type LogLine, type RunDetail } from "./types.js";

export type LogSource = Omit<LogLine, "text">;

/** Only this step, this attempt of each index, or this index. */
export interface LogChoice {
  readonly step?: string;
  readonly attempt?: number;
  readonly index?: number;
}

export function isChosen(only: LogChoice, { step, attempt, index }: Pick<LogSource, keyof LogChoice>): boolean {
  return step === (only.step ?? step) && attempt === (only.attempt ?? attempt) && index === (only.index ?? index);
}

/** By the name of their attempt, oldest first. */
export function podsByAttempt(pods: Iterable<Pod>): Map<string, Pod[]> {
  const oldestFirst = [...pods].sort((a, b) =>
    a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp),
  );
  return groupBy(oldestFirst, (pod) => jobOf(pod) ?? pod.metadata.name);
}

/** By label, since a pod that outlives its Job no longer has it as an owner. */
function jobOf({ metadata }: Pod): string | undefined {
  const job = metadata.labels?.["batch.kubernetes.io/job-name"];
  // A pod that was made directly may have the label from its template, but its name is not generated.
  return metadata.generateName ? job : undefined;
}

export function sourcesOf(run: RunDetail, attempt: AttemptSummary, pod: Pod, onlyStep?: string): LogSource[] {
  const own = containersOf(pod).filter(({ name }) => !isOurContainer(name));
  const source = sourceOf(run, attempt, onlyStep, jobOf(pod) && pod.metadata.name);
  return own.flatMap((status) => {
    const container = status.name;
    const label = labelOf(source, container, own.length);
    return restartsKept(status).map((restart) => ({ ...source, container, label, restart }));
  });
}

/** A container is named only if its pod has several. */
export function labelOf(attempt: LogSource, container: string, containers: number): string {
  return [attempt.label, containers > 1 && container].filter(Boolean).join("/");
}

/** The source without a container, which is all that is known once the attempt's pod is gone. */
export function sourceOf(run: RunDetail, attempt: AttemptSummary, onlyStep?: string, podOfJob?: string): LogSource {
  const { name, step, index, key, number } = attempt;
  const { indexes = 1 } = run.steps?.find(({ name }) => name === step) ?? run;
  const origin = podOfJob ?? (indexes > 1 && (key || `${index}`));
  const label = [step !== onlyStep && step, origin].filter(Boolean).join("/");
  return { pod: podOfJob ?? name, container: "", step, index, attempt: number, restart: 0, label };
}
