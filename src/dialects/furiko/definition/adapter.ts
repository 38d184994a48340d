/** A JobConfig is a definition whose only trigger is its schedule. */

import { CONFIG_UID_LABEL, type FurikoJob, type JobConfig, jobConfigs, jobs } from "../../../api/furiko/resources.js";
import { pods } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { type Event, normal, warning } from "../../../model/event.js";
import { relayed } from "../../../model/reasons.js";
import type { Reason } from "../../../model/result.js";
import { isActive, isQueued, type Trigger } from "../../../model/run.js";
import { decodeMemory } from "../../../model/stored/memory.js";
import { statusErrand } from "../../../model/stored/status.js";
import { formatTime } from "../../../model/time.js";
import { type Creation, create } from "../../../model/write.js";
import type { DefinitionDialect, Spawn, TriggerOutcome } from "../../contract/definitions.js";
import { runOf } from "../run/adapter.js";
import { scheduledJob } from "../run/admission.js";
import { configProblem } from "../run/template.js";
import type { Settings } from "../settings.js";
import { scheduleOf } from "./schedule.js";
import { configStatusOf, type JobRun } from "./status.js";

export const BY_CONFIG = "furikoConfig";

/** By owner as well as by label: a Job that was refused has no label, yet is kept until its owner has recorded it. */
export function configKeysOf({ metadata: { namespace, labels, ownerReferences = [] } }: FurikoJob): string[] {
  const owners = ownerReferences.filter(({ kind }) => kind === jobConfigs.kind).map(({ uid }) => uid);
  return [...new Set([labels?.[CONFIG_UID_LABEL] ?? [], owners].flat())].map((uid) => `${namespace}/${uid}`);
}

const SKIPPED = "SkippedJobSchedule";
const FAILED = "CreateJobFailed";

export function jobConfigDialect(settings: Settings): DefinitionDialect<JobConfig> {
  return {
    resource: jobConfigs,
    read(config, cluster) {
      const { values } = settings.cron(cluster, config);
      const read = values && scheduleOf(config, values, cluster.now);
      return {
        createdAt: Date.parse(config.metadata.creationTimestamp),
        suspended: config.spec?.schedule?.disabled,
        schedule: read?.kind === "ok" ? read.value.schedule : undefined,
      };
    },
    memory: (config) => decodeMemory(statusErrand.decodeOrSkip(config)?.memory),
    runs: runsOf,
    trialWorkloads(config) {
      const workload = trialPod(config);
      return workload && [{ workload, field: "spec.template.spec.taskTemplate.pod" }];
    },
    spawn: (config, trigger, cluster) => spawn(config, trigger, cluster, settings),
    render: (config, view, cluster) =>
      configStatusOf(config, { ...view, runs: runsOf(config, cluster) }, cluster, settings),
    reporting: {
      events: (before, after, outcomes) => [...outcomes.flatMap(eventOf), ...newFindings(before, after)],
    },
  };
}

function runsOf({ metadata }: JobConfig, cluster: ClusterReader): JobRun[] {
  const owned: FurikoJob[] = cluster.list(jobs, BY_CONFIG, `${metadata.namespace}/${metadata.uid}`);
  return owned.map((job) => ({ ...runOf(job, cluster), object: job }));
}

/** Like Furiko, this checks the pod as it is before substitution. */
function trialPod(config: JobConfig): Creation | undefined {
  const pod = config.spec?.template.spec.taskTemplate.pod;
  if (!pod || configProblem(config)) return undefined;
  const { name, namespace } = config.metadata;
  const { labels, annotations } = pod.metadata ?? {};
  return create(pods, {
    apiVersion: pods.apiVersion,
    kind: pods.kind,
    metadata: { generateName: `${name}-`, namespace, labels, annotations },
    spec: { ...pod.spec, restartPolicy: pod.spec.restartPolicy || "Never" },
  });
}

function spawn(config: JobConfig, { at }: Trigger, cluster: ClusterReader, settings: Settings): Spawn<JobConfig> {
  const why = noRoom(config, cluster, settings);
  if (why) return { kind: "skip", why };
  const job = scheduledJob(config, at, settings.jobs(cluster, config).values ?? {});
  if (job.kind === "invalid") return { kind: "skip", why: { reason: FAILED, message: job.why.message } };
  return { kind: "create", run: create(jobs, job.value) };
}

function noRoom(config: JobConfig, cluster: ClusterReader, settings: Settings): Reason | undefined {
  const runs = runsOf(config, cluster);
  const queued = runs.filter(isQueued);
  const { policy, maxConcurrency = 1 } = config.spec?.concurrency ?? {};
  // A Job that is due but has yet to start, as one made a moment ago, has a claim on a slot too.
  const taken = runs.filter(isActive).length + queued.filter(({ startAfter = 0 }) => startAfter <= cluster.now).length;
  if (policy === "Forbid" && taken >= maxConcurrency) {
    return { reason: SKIPPED, message: `the policy is Forbid, and the limit of ${maxConcurrency} is reached` };
  }
  const { maxEnqueuedJobs = Infinity } = settings.jobConfigs(cluster, config).values ?? {};
  const isFull = queued.length > 0 && queued.length >= maxEnqueuedJobs;
  return isFull ? { reason: SKIPPED, message: `the queue has reached maxEnqueuedJobs, ${maxEnqueuedJobs}` } : undefined;
}

function eventOf(outcome: TriggerOutcome): Event[] {
  switch (outcome.kind) {
    case "spawned":
      return [normal("CreatedJob", `Created Job ${outcome.name}`)];
    case "skipped": {
      const { trigger, why } = outcome;
      return [
        warning(why.reason === SKIPPED ? SKIPPED : FAILED, `No Job for ${formatTime(trigger.at)}: ${why.message}`),
      ];
    }
    case "missed":
      return [warning(SKIPPED, `No Job for ${outcome.count} instants that were missed and are not caught up`)];
    case "keyLost":
      return [];
  }
}

function newFindings(before: JobConfig, after: JobConfig): Event[] {
  const findings = ({ status }: JobConfig): Event[] => {
    const { problem, warnings = [] } = status?.errand ?? {};
    const ofProblem = problem ? [warning(relayed(problem.reason), problem.message)] : [];
    return [...ofProblem, ...warnings.map((message) => warning("CheckConfiguration", message))];
  };
  const known = findings(before).map(({ message }) => message);
  return findings(after).filter(({ message }) => !known.includes(message));
}
