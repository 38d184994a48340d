/** Jobs and CronJobs as Errands. The Job's spec stays whole, so Kubernetes goes on retrying it as it did. */
import { ERRAND_LABEL, TAKEN_OVER_ANNOTATION } from "../../../api/errand/resources.js";
import { type CronJob, controllerOf, type Job, type JobSpec, type ObjectMeta } from "../../../kube/objects.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { type Conversion, NO_LIMIT } from "../converter.js";
import { fromSeconds } from "../shared.js";
import { EVERY, readCronJobSchedule } from "./cronjob-schedule.js";
import { holdsOn, hookCures, isDirective, replacersOn, withoutTiming } from "./deploy-tools.js";
import { forErrand, forJob, without } from "./marks.js";

const QUEUE_LABEL = "kueue.x-k8s.io/queue-name";
/** The Job controller's own, found in a Job that was read from a cluster. */
const GENERATED_LABEL = /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/;
/** Kubernetes' documentation warns that a CronJob with a shorter deadline may never start. */
const SHORTEST_SAFE_DEADLINE_SECONDS = 10;

/** The time to live moves to the run, which keeps its Job for the logs. */
function workOf({ labels, annotations }: ObjectMeta, given: JobSpec, kept: object): object {
  const { ttlSecondsAfterFinished, selector: _, manualSelector: __, template, ...spec } = given;
  const podLabels = without(template.metadata?.labels ?? {}, (key) => GENERATED_LABEL.test(key));
  return {
    jobTemplate: {
      metadata: { labels, annotations },
      spec: { ...spec, template: { ...template, metadata: { ...template.metadata, labels: podLabels } } },
    },
    timeouts: { pending: NO_LIMIT },
    history: { ...kept, ttl: fromSeconds(ttlSecondsAfterFinished) },
  };
}

/** What the pods can notice of the move. */
function workNotes({ completionMode, manualSelector, template }: JobSpec): (string | false)[] {
  const pod = JSON.stringify(template.spec ?? {});
  return [
    completionMode === "Indexed" &&
      "The pods' host names are JOB-INDEX, and the Job gets a new name for each run. Pods that find each other by " +
        "host name must read the Job's name from their label batch.kubernetes.io/job-name",
    /job-name|cronjob-scheduled-timestamp/.test(pod) &&
      "The pods refer to the Job's name or slot. The name has another form now; the slot is in $ERRAND_SCHEDULED_AT",
    pod.includes('"name":"ERRAND_') && "The operator sets variables named ERRAND_*, in place of the pod's own",
    manualSelector === true &&
      "manualSelector and selector are left out, since each run's Job must select only its own pods",
  ];
}

export function fromJob({ metadata, spec, status }: Job): Result<Conversion> | undefined {
  if (controllerOf({ metadata })) return undefined;
  const { annotations = {} } = metadata;
  const labels = forJob(metadata.labels);
  // Kueue starts a Job by resuming it.
  const suspend = spec.suspend && !labels[QUEUE_LABEL] ? true : undefined;
  const holds = holdsOn(annotations);
  const replacers = replacersOn(annotations);
  const hasStarted = status?.startTime !== undefined;
  const hasSucceeded = status?.conditions?.some(({ type, status }) => type === "Complete" && status === "True");
  const timing =
    holds.length > 0
      ? [
          `It has no trigger, so applying it runs nothing: a deploy tool chose when the Job ran (${holds.join("; ")})`,
          ...hookCures(annotations),
          "No deploy tool waits for it now, unless it waits for the condition Ready",
        ]
      : [
          "It runs once. To run it again, change triggers.once.key, or use onChange in place of once",
          replacers.length > 0 && `A deploy tool no longer runs it again by replacing it (${replacers.join("; ")})`,
          spec.ttlSecondsAfterFinished !== undefined &&
            "The time to live removes the run and not the Errand, so applying it again later runs nothing",
          hasStarted && "The Job has already started, so this Errand is marked as having run",
          hasStarted && !hasSucceeded && "The Job has not succeeded. To run the Errand, remove errand.dev/baseline",
        ];
  const notes = [
    ...timing,
    `The Job gets a new name for each run. What finds it or its pods by name, such as a Service that selects job-name, must use the label ${ERRAND_LABEL}`,
    ...workNotes(spec),
  ];
  const jobMetadata = { labels, annotations: without(forJob(annotations), isDirective) };
  const work = workOf(jobMetadata, { ...spec, suspend: suspend ? undefined : spec.suspend }, {});
  return ok({
    spec: { triggers: holds.length > 0 ? suspend && { suspend } : { once: {}, suspend }, ...work },
    metadata: { annotations: withoutTiming(annotations) },
    baseline: hasStarted && holds.length === 0,
    notes: notes.filter((note) => note !== false),
  });
}

export function fromCronJob({ metadata: { annotations = {} }, spec }: CronJob): Result<Conversion> {
  const { jobTemplate, concurrencyPolicy = "Allow", startingDeadlineSeconds: deadline } = spec;
  const read = readCronJobSchedule(spec.schedule);
  if (read.kind === "invalid") return read;
  if (!jobTemplate.spec) return invalid("CannotConvert", fieldError("spec.jobTemplate.spec", "is missing", " "));
  const { cron, timeZone = spec.timeZone, surprises } = read.value;
  // Forbid starts a slot late, once the last Job has ended, unless the deadline has passed by then.
  const policy = concurrencyPolicy !== "Forbid" ? concurrencyPolicy : deadline === undefined ? "Queue" : "Skip";
  const holds = holdsOn(annotations);
  // A takeover suspends the CronJob, and notes whether it was suspended before.
  const isSuspended = spec.suspend === true && !annotations[TAKEN_OVER_ANNOTATION]?.includes('"suspended":false');
  const watched = Object.keys(without(forErrand(annotations), isDirective));
  const notes = [
    ...surprises,
    ...(cron === undefined
      ? ["Its schedule names no date that exists, so it has no trigger. Start it with errand run"]
      : clockNotes(cron, timeZone)),
    holds.length > 0 && `It is suspended, because a deploy tool chose when the CronJob existed (${holds.join("; ")})`,
    isSuspended && "Resuming it runs no past slot, where a CronJob runs the last one that it missed",
    isSuspended &&
      "It is suspended, as the CronJob is. If an Errand has taken that over, remove triggers.suspend, or the schedule stops",
    policy === "Skip" && "A slot that meets a running Job is now skipped, even if that Job ends within the deadline",
    deadline !== undefined &&
      deadline < SHORTEST_SAFE_DEADLINE_SECONDS &&
      "With so short a deadline the CronJob could miss slots. The Errand runs each one while the operator is up",
    watched.length > 0 &&
      `Controllers that watch CronJobs do not see these annotations on an Errand: ${watched.join(", ")}`,
    ...workNotes(jobTemplate.spec),
  ];
  const schedule = cron && {
    cron: [cron],
    timeZone: timeZone ?? "UTC",
    catchUp: { limit: 1, within: fromSeconds(deadline) ?? NO_LIMIT },
  };
  const kept = { succeeded: spec.successfulJobsHistoryLimit ?? 3, failed: spec.failedJobsHistoryLimit ?? 1 };
  const suspend = isSuspended || holds.length > 0 || undefined;
  return ok({
    spec: {
      triggers: schedule ? { schedule, suspend } : suspend && { suspend },
      concurrency: { policy },
      ...workOf(jobTemplate.metadata ?? {}, jobTemplate.spec, kept),
    },
    metadata: { annotations: withoutTiming(annotations) },
    notes: notes.filter((note) => note !== false),
  });
}

function clockNotes(cron: string, timeZone: string | undefined): string[] {
  if (cron.startsWith(EVERY))
    return [
      "@every counts from notBefore or the Errand's creation. errand takeover cronjob keeps the CronJob's rhythm",
    ];
  if (!timeZone)
    return ["The CronJob followed the controller manager's time zone. If that is not UTC, change timeZone"];
  return /UTC$/.test(timeZone)
    ? []
    : ["When the clocks change, a time of day now runs once: it is neither skipped nor repeated"];
}
