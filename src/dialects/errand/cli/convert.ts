/** Jobs and CronJobs as Errands. The Job's spec stays whole, so Kubernetes goes on retrying it as it did. */
import type { CronJobSpec } from "kubernetes-types/batch/v1.js";
import type { Job, JobSpec, KubeObject, ObjectMeta } from "../../../kube/objects.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import { type Conversion, type ManifestKind, NO_LIMIT } from "../../contract/manifest.js";
import { fromSeconds } from "../../shared/cli/convert.js";

type CronJob = KubeObject & { spec: CronJobSpec };

const QUEUE_LABEL = "kueue.x-k8s.io/queue-name";
/** The Job controller's own, found in a Job that was read from a cluster. */
const GENERATED_LABEL = /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/;
const MACROS: Readonly<Record<string, string>> = { "@annually": "@yearly", "@midnight": "@daily" };

const job: ManifestKind<Job> = { apiVersion: "batch/v1", kind: "Job", embedded: { spec: "JobSpec" }, convert: fromJob };
const cronJob: ManifestKind<CronJob> = {
  apiVersion: "batch/v1",
  kind: "CronJob",
  embedded: { spec: "CronJobSpec" },
  convert: fromCronJob,
};

export const batchKinds: readonly ManifestKind[] = [job, cronJob];

function withoutGenerated(labels: ObjectMeta["labels"]): ObjectMeta["labels"] {
  const kept = Object.entries(labels ?? {}).filter(([key]) => !GENERATED_LABEL.test(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** The time to live moves to the run, which keeps its Job for the logs. */
function workOf(metadata: ObjectMeta | undefined, given: JobSpec, kept: object): object {
  const { ttlSecondsAfterFinished, selector: _, manualSelector: __, template, ...spec } = given;
  const podMetadata = template.metadata && { ...template.metadata, labels: withoutGenerated(template.metadata.labels) };
  return {
    jobTemplate: { metadata, spec: { ...spec, template: { ...template, metadata: podMetadata } } },
    timeouts: { pending: NO_LIMIT },
    history: { ...kept, ttl: fromSeconds(ttlSecondsAfterFinished) },
  };
}

function fromJob({ metadata, spec, status }: Job): Result<Conversion> | undefined {
  if (metadata.ownerReferences?.some(({ controller }) => controller)) return undefined;
  const labels = withoutGenerated(metadata.labels);
  // Kueue starts a Job by resuming it.
  const suspend = spec.suspend && !labels?.[QUEUE_LABEL] ? true : undefined;
  const isHook = Object.keys(metadata.annotations ?? {}).some((key) =>
    /^(helm\.sh|argocd\.argoproj\.io)\/hook/.test(key),
  );
  const hasStarted = status?.startTime !== undefined;
  const notes = [
    "It runs once. To run it again, change triggers.once.key, or use onChange in place of once",
    ...(isHook ? ["It is no longer a hook, so nothing waits for it unless it waits for the condition Ready"] : []),
    ...(hasStarted ? ["The Job has already started, so this Errand is marked as having run"] : []),
  ];
  const work = workOf(labels && { labels }, { ...spec, suspend: suspend ? undefined : spec.suspend }, {});
  return ok({ spec: { triggers: { once: {}, suspend }, ...work }, baseline: hasStarted, notes });
}

function fromCronJob({ spec }: CronJob): Result<Conversion> {
  const { jobTemplate, concurrencyPolicy = "Allow", startingDeadlineSeconds: deadline } = spec;
  const [, prefixZone, text = ""] = /^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)$/s.exec(spec.schedule.trim()) ?? [];
  if (text.startsWith("@every")) return refuse("spec.schedule: @every has no fixed slots. Write it like */5 * * * *");
  const fields = text.split(/\s+/);
  if (!text.startsWith("@") && fields.length !== 5) return refuse("spec.schedule: a CronJob's schedule has 5 fields");
  if (!jobTemplate.spec) return refuse("spec.jobTemplate.spec is missing");
  // To a CronJob, a field with any such item does not restrict the days.
  const cron = MACROS[text] ?? fields.map((field) => (/(^|,)[*?](\/1)?(,|$)/.test(field) ? "*" : field)).join(" ");
  const timeZone = spec.timeZone ?? prefixZone;
  // Forbid starts a slot late, once the last Job has ended, unless the deadline has passed by then.
  const policy = concurrencyPolicy !== "Forbid" ? concurrencyPolicy : deadline === undefined ? "Queue" : "Skip";
  const notes = [
    timeZone
      ? undefined
      : "The CronJob followed the controller manager's time zone. If that is not UTC, change timeZone",
    timeZone && !/UTC$/.test(timeZone)
      ? "When the clocks change, a time of day now runs once: it is neither skipped nor repeated"
      : undefined,
    policy === "Skip"
      ? "A slot that meets a running Job is now skipped, even if that Job ends within the deadline"
      : undefined,
  ];
  const schedule = {
    cron: [cron],
    timeZone: timeZone ?? "UTC",
    catchUp: { limit: 1, within: fromSeconds(deadline) ?? NO_LIMIT },
  };
  const kept = { succeeded: spec.successfulJobsHistoryLimit ?? 3, failed: spec.failedJobsHistoryLimit ?? 1 };
  return ok({
    spec: {
      triggers: { schedule, suspend: spec.suspend || undefined },
      concurrency: { policy },
      ...workOf(jobTemplate.metadata, jobTemplate.spec, kept),
    },
    notes: notes.filter((note) => note !== undefined),
  });
}

function refuse(message: string): Result<never> {
  return invalid("CannotConvert", message);
}
