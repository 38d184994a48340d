/** The state of a Job that Furiko's own controller left. */

import {
  CONFIG_UID_LABEL,
  type FurikoJob,
  type FurikoTask,
  gateKey,
  INDEX_ANNOTATION,
  RETRY_INDEX_LABEL,
} from "../../../api/furiko/resources.js";
import type { Pod, PodTemplateSpec } from "../../../kube/objects.js";
import { isRecord, own, parseJson } from "../../../model/json.js";
import { relayed } from "../../../model/reasons.js";
import { type Attempt, NEW_RUN, type Outcome, type RunState, type Verdict } from "../../../model/run.js";
import { withOneStep } from "../../../model/stored/run.js";
import { type Instant, parseTime } from "../../../model/time.js";
import { indexesOf, indexIdentity } from "./indexes.js";

const OUTCOMES: Readonly<Record<string, Outcome>> = {
  Succeeded: "Succeeded",
  Failed: "Failed",
  Killed: "Canceled",
  AdmissionError: "Failed",
  FinishedUnknown: "Failed",
};
const VERDICTS: Readonly<Record<string, Verdict>> = { Succeeded: "succeeded", Failed: "failed", Killed: "stopped" };

/** Furiko records no UIDs. Any will do for a pod that is gone, and having one keeps it from being created again. */
const UNKNOWN_UID = "unknown";

export function inheritedState(job: FurikoJob, podsOf: () => readonly Pod[]): RunState<PodTemplateSpec> {
  const { metadata, spec, status } = job;
  if (!status?.phase && !status?.startTime) return NEW_RUN;
  const startedAt = parseTime(status.startTime);
  const configUid = metadata.labels?.[CONFIG_UID_LABEL];
  const gates = configUid ? [gateKey(configUid)] : [];
  const start = startedAt === undefined ? undefined : { at: startedAt, logicalTime: startedAt, gates };

  const outcome = own(OUTCOMES, status.phase ?? "");
  if (outcome) {
    const { finishTime = metadata.creationTimestamp, reason, message = "" } = status.condition?.finished ?? {};
    const at = Date.parse(finishTime);
    const why = { reason: relayed(reason ?? outcome), message };
    return { phase: outcome, why, start, steps: [], finish: { at, logicalTime: at } };
  }
  // With a reason to wait, it keeps its place even in a queue that is over the limit.
  if (!start) return { ...NEW_RUN, why: { reason: "Queued", message: "Waiting for its turn" } };
  const attempts = inheritedAttempts(job, podsOf());
  const phase = attempts.some((attempt) => attempt.startedAt !== undefined) ? "Running" : "Pending";
  return withOneStep({ phase, start, work: spec?.template?.taskTemplate.pod ?? {}, attempts });
}

/** `status.tasks` is the record, even where the pods are gone. An owned pod that it lacks is an attempt too. */
function inheritedAttempts({ spec, status }: FurikoJob, pods: readonly Pod[]): Attempt[] {
  const indexes = indexesOf(spec?.template?.parallelism);
  const positions = new Map(indexes.map(({ value }, position) => [indexIdentity(value), position]));
  const podsByName = new Map(pods.map((pod) => [pod.metadata.name, pod]));
  const tasks = new Map([...pods.map(asTask), ...(status?.tasks ?? [])].map((task) => [task.name, task]));
  return [...tasks.values()]
    .flatMap((task): Attempt[] => {
      const { name } = task;
      const index = positions.get(indexIdentity(task.parallelIndex));
      if (index === undefined) return [];
      const pod = podsByName.get(name);
      const uid = pod?.metadata.uid ?? UNKNOWN_UID;
      const createdAt = Date.parse(task.creationTimestamp);
      const startedAt = parseTime(task.runningTimestamp);
      return [{ index, number: task.retryIndex + 1, name, uid, createdAt, startedAt, ...outcomeOf(task, pod) }];
    })
    .sort((a, b) => a.number - b.number || a.index - b.index);
}

function outcomeOf(task: FurikoTask, pod: Pod | undefined): Pick<Attempt, "verdict" | "endedAt" | "why"> {
  const endedAt: Instant | undefined = parseTime(task.finishTimestamp);
  // Furiko can write off a pod that its cache had yet to show. If that pod is there, it speaks for itself.
  if (pod && task.status.state === "DeletedFinalStateUnknown") return {};
  const { result = "", reason, message = "" } = (endedAt === undefined ? task.deletedStatus : task.status) ?? {};
  const verdict = own(VERDICTS, result) ?? (endedAt === undefined ? undefined : "lost");
  return {
    verdict,
    endedAt,
    why: reason && verdict !== "succeeded" ? { reason: relayed(reason), message } : undefined,
  };
}

function asTask({ metadata }: Pod): FurikoTask {
  // It is only compared with the Job's own indexes, so a malformed one does no harm.
  const index = parseJson(metadata.annotations?.[INDEX_ANNOTATION] ?? "{}");
  return {
    name: metadata.name,
    creationTimestamp: metadata.creationTimestamp,
    retryIndex: Number(metadata.labels?.[RETRY_INDEX_LABEL]) || 0,
    parallelIndex: isRecord(index) ? index : undefined,
    status: { state: "Starting" },
  };
}
