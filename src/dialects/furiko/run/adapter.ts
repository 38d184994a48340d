/** A Job is a run. What it freezes is its pod template. */

import {
  ADMISSION_ERROR_ANNOTATION,
  CONFIG_UID_LABEL,
  configOwnerOf,
  type FurikoJob,
  gateKey,
  JOB_FINALIZER,
  type JobConfig,
  jobConfigs,
  jobs,
  slotOf,
} from "../../../api/furiko/resources.js";
import { controlledBy, type ObjectMeta, type PodTemplateSpec, pods } from "../../../kube/objects.js";
import { BY_OWNER, type ClusterReader } from "../../../model/cluster-reader.js";
import type { Freeze, Frozen } from "../../../model/freeze.js";
import { singleStep } from "../../../model/pipeline.js";
import type { Controls, Gate, Plan } from "../../../model/plan.js";
import { ok } from "../../../model/result.js";
import type { Run, RunState } from "../../../model/run.js";
import { attemptsOf } from "../../../model/run.js";
import { decodeRun } from "../../../model/stored/run.js";
import { opaqueRun, statusErrand } from "../../../model/stored/status.js";
import { formatTime, parseTime, SECOND } from "../../../model/time.js";
import { create, patch } from "../../../model/write.js";
import type { Upkeep } from "../../contract/dialect.js";
import type { RunDialect } from "../../contract/runs.js";
import type { Settings } from "../settings.js";
import { admission, admittedPod, refused } from "./admission.js";
import { indexesOf } from "./indexes.js";
import { inheritedState } from "./inherited.js";
import { podName, podOf } from "./pod.js";
import { jobEvents, jobMeasurements } from "./reports.js";
import { jobStatusOf, stateOf } from "./status.js";
import { templateProblem } from "./template.js";

const WHEN_FULL = { Allow: "ignore", Enqueue: "wait", Forbid: "skip" } as const;

export function jobDialect(settings: Settings): RunDialect<FurikoJob, PodTemplateSpec> {
  return {
    resource: jobs,
    read: runOf,
    controls: (job, run, cluster) => controlsOf(job, run, cluster, settings),
    freeze: (job, _run, cluster) => freeze(job, cluster, settings),
    plan: (job, pod, cluster) => singleStep(planOf(job, pod, cluster, settings)),
    attemptName: (job, run, _pod, id) => podName(job, attemptsOf(run.state), id),
    attempt: (job, run, pod, id) => ({
      workload: create(pods, podOf(job, pod, podName(job, attemptsOf(run.state), id), id)),
    }),
    render: (job, run, cluster) => jobStatusOf(job, run, cluster.list(pods, BY_OWNER, job.metadata.uid), cluster.now),
    adoption: { finalizer: { name: JOB_FINALIZER, until: "deleted" }, missingMetadata: linkToConfig },
    reporting: { events: jobEvents },
    telemetry: { measure: jobMeasurements },
  };
}

export function runOf(job: FurikoJob, cluster: ClusterReader): Run<PodTemplateSpec> {
  const { name, uid, creationTimestamp } = job.metadata;
  const createdAt = Date.parse(creationTimestamp);
  const slot = slotOf(job);
  const stored = statusErrand.decode(job);
  const known = stored.kind === "ok" ? stored.value?.state : undefined;
  const inherited = (): RunState<PodTemplateSpec> => inheritedState(job, () => cluster.list(pods, BY_OWNER, uid));
  return {
    name,
    definition: job.spec?.configName || configOwnerOf(job)?.name,
    trigger:
      slot === undefined
        ? { cause: { type: "Manual", message: "Created directly" }, at: createdAt }
        : { cause: { type: "Schedule", message: `Scheduled for ${formatTime(slot)}` }, at: slot, slot },
    createdAt,
    startAfter: parseTime(job.spec?.startPolicy?.startAfter),
    state: stored.kind === "ok" ? (known ? decodeRun(known) : inherited()) : opaqueRun(stored.why, inherited()),
  };
}

/** The JobConfig that a Job names or is owned by. */
function configOf(job: FurikoJob, cluster: ClusterReader): JobConfig | undefined {
  const named = job.spec?.configName;
  const owner = configOwnerOf(job);
  const name = named || owner?.name;
  const config = name ? cluster.specs.get(jobConfigs, { namespace: job.metadata.namespace, name }) : undefined;
  return named || config?.metadata.uid === owner?.uid ? config : undefined;
}

/** A Job that is refused is never expanded. This still lists it under its JobConfig, and deletes it with that. */
function linkToConfig(job: FurikoJob, cluster: ClusterReader): ObjectMeta | undefined {
  const config = job.spec?.configName && !configOwnerOf(job) ? configOf(job, cluster) : undefined;
  return config && { labels: { [CONFIG_UID_LABEL]: config.metadata.uid }, ownerReferences: [controlledBy(config)] };
}

function freeze(job: FurikoJob, cluster: ClusterReader, settings: Settings): Freeze<Frozen<PodTemplateSpec>> {
  const config = configOf(job, cluster);
  const defaults = settings.jobs(cluster, config).values;
  // A guessed time limit would stay in the spec, so while the defaults are unknown a Job runs without them.
  const work = admittedPod(job, defaults !== undefined);
  if (!work) {
    const problem = job.spec?.configName ? undefined : templateProblem(job.spec?.template, "spec.template");
    const changes = problem ? refused(problem.message) : admission(job, config, defaults ?? {});
    return changes.kind === "ok" ? { kind: "patchFirst", write: patch(jobs, job, changes.value) } : changes;
  }
  const owner = configOwnerOf(job);
  // Without its JobConfig the limit is unknown, and the garbage collector is about to delete the Job.
  if (owner && !config) return { kind: "wait", why: { reason: "Queued", message: `JobConfig ${owner.name} is gone` } };
  return ok({ work, counts: false });
}

function gatesOf(job: FurikoJob, cluster: ClusterReader, settings: Settings): Gate[] {
  const config = configOf(job, cluster);
  const uid = config?.metadata.uid ?? job.metadata.labels?.[CONFIG_UID_LABEL];
  if (!uid) return [];
  const { policy, maxConcurrency = 1 } = config?.spec?.concurrency ?? {};
  const own = job.spec?.startPolicy?.concurrencyPolicy || (job.spec?.configName ? policy : undefined);
  return [
    {
      key: gateKey(uid),
      label: `a free slot of JobConfig ${config?.metadata.name ?? uid}`,
      reason: "Queued",
      limit: maxConcurrency,
      whenFull: WHEN_FULL[(config && own) || "Allow"],
      maxWaiting: config && settings.jobConfigs(cluster, config).values?.maxEnqueuedJobs,
    },
  ];
}

function controlsOf(job: FurikoJob, run: Run, cluster: ClusterReader, settings: Settings): Controls {
  const { metadata, spec, status } = job;
  const isRefused = metadata.annotations?.[ADMISSION_ERROR_ANNOTATION] !== undefined;
  const ttl =
    spec?.ttlSecondsAfterFinished ??
    settings.jobs(cluster, configOf(job, cluster)).values?.defaultTTLSecondsAfterFinished;
  // The time to live counts from the end of the last task, which is earlier than we may have learnt of it.
  const recordedAt = run.state.finish?.at ?? 0;
  const elapsed = recordedAt - (parseTime(status?.condition?.finished?.finishTime) ?? recordedAt);
  return {
    gates: run.state.finish ? [] : gatesOf(job, cluster, settings),
    tieBreak: run.trigger.at,
    cancelAt: isRefused ? 0 : parseTime(spec?.killTimestamp),
    ttlMs: ttl === undefined ? undefined : Math.max(0, ttl * SECOND - elapsed),
  };
}

function planOf(job: FurikoJob, pod: PodTemplateSpec, cluster: ClusterReader, settings: Settings): Plan {
  const { defaultPendingTimeoutSeconds = 0, forceDeleteTaskTimeoutSeconds = 0 } =
    settings.jobs(cluster, configOf(job, cluster)).values ?? {};
  const {
    parallelism,
    maxAttempts = 1,
    retryDelaySeconds = 0,
    taskPendingTimeoutSeconds = defaultPendingTimeoutSeconds,
    forbidTaskForceDeletion,
  } = job.spec?.template ?? {};
  const indexes = indexesOf(parallelism).length;
  const delayMs = retryDelaySeconds * SECOND;
  return {
    kind: "Pod",
    taskContainers: pod.spec?.containers.map(({ name }) => name) ?? [],
    indexes,
    parallelism: indexes,
    until: parallelism?.completionStrategy === "AnySuccessful" ? "AnySucceeds" : "AllSucceed",
    retry: { maxAttempts, delayMs, backoff: 1, maxDelayMs: delayMs, exceptExitCodes: [] },
    timeouts: { pendingMs: taskPendingTimeoutSeconds * SECOND || undefined },
    stopBy: "delete",
    forceAfterMs: forbidTaskForceDeletion ? undefined : forceDeleteTaskTimeoutSeconds * SECOND || undefined,
    collect: "never",
    strict: false,
  };
}

/** A finished run is never rendered again, so this adds what Furiko's readers still expect of it. */
export const finishedJobUpkeep: Upkeep<FurikoJob> = {
  resource: jobs,
  review(job) {
    const { metadata, status } = job;
    const finished = status?.condition?.finished;
    if (!status?.condition || !finished) return { writes: [] };
    if (finished.result === "AdmissionError" && metadata.annotations?.[ADMISSION_ERROR_ANNOTATION] === undefined) {
      const annotations = { [ADMISSION_ERROR_ANNOTATION]: finished.message ?? "" };
      // Furiko's CLI sends an empty type, which only an admission would have filled in.
      const spec = job.spec?.type === "" ? { type: "Adhoc" } : undefined;
      return { writes: [patch(jobs, job, { metadata: { annotations }, spec })] };
    }
    return { writes: [], status: status.state ? undefined : { ...status, state: stateOf(status.condition) } };
  },
};
