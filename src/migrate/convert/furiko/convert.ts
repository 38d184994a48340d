/** A JobConfig, or a Job that has none, as an Errand. */

import { DEFAULTS } from "../../../api/furiko/limits.js";
import {
  configOwnerOf,
  type FurikoJob,
  type JobConfig,
  type JobTemplate,
  type Option,
} from "../../../api/furiko/resources.js";
import type { CheckContext } from "../../../check/manifest-kind.js";
import type { Variables } from "../../../dialects/furiko/run/substitution.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { type Conversion, NO_LIMIT } from "../converter.js";
import { fromSeconds, withoutRestarts } from "../shared.js";
import { convertSchedule } from "./schedule.js";
import { parameterOf, variableName, withNativeVariables } from "./variables.js";

const POLICIES = { Allow: "Allow", Forbid: "Skip", Enqueue: "Queue" } as const;
/** Furiko keeps Jobs by their age alone. */
const KEPT = { succeeded: 100, failed: 100, skipped: 100 };

export function convertJobConfig(config: JobConfig, { now }: CheckContext): Result<Conversion> {
  if (!config.spec) return invalid("CannotConvert", fieldError("spec", "is missing", " "));
  const { concurrency, template, option, schedule: source } = config.spec;
  const notes: string[] = [];
  const schedule = convertSchedule(config, now, notes);
  if (schedule.kind === "invalid") return schedule;
  const options = option?.options ?? [];
  const { labels, annotations } = template.metadata ?? {};
  if (labels || annotations) notes.push("The labels and annotations of spec.template.metadata are not put on runs");
  return ok({
    spec: {
      triggers: schedule.value && { schedule: schedule.value, suspend: source?.disabled || undefined },
      concurrency: { policy: POLICIES[concurrency.policy], limit: concurrency.maxConcurrency },
      parameters: options.length > 0 ? options.map((it) => parameterOf(it, notes)) : undefined,
      ...workOf(template.spec, options, { "jobconfig.name": config.metadata.name }, notes),
      history: { ...KEPT, ttl: fromSeconds(DEFAULTS.jobs.defaultTTLSecondsAfterFinished) },
    },
    notes,
  });
}

export function convertJob(job: FurikoJob): Result<Conversion> | undefined {
  const {
    template,
    configName,
    substitutions = {},
    startPolicy,
    killTimestamp,
    ttlSecondsAfterFinished,
  } = job.spec ?? {};
  if (!template || configName || configOwnerOf(job)) return undefined;
  if (startPolicy?.startAfter || killTimestamp) {
    return invalid(
      "CannotConvert",
      fieldError("spec", `startAfter and killTimestamp belong to a run. Remove them, and use "errand run --at"`),
    );
  }
  const baseline = job.status?.startTime !== undefined;
  const notes = baseline ? ["The Job has already started, so this Errand is marked as having run"] : [];
  const history = { ttl: fromSeconds(ttlSecondsAfterFinished ?? DEFAULTS.jobs.defaultTTLSecondsAfterFinished) };
  return ok({
    spec: { triggers: { once: {} }, ...workOf(template, [], substitutions, notes), history },
    baseline,
    notes,
  });
}

function workOf(template: JobTemplate, options: readonly Option[], fixed: Variables, notes: string[]): object {
  const {
    maxAttempts = 1,
    retryDelaySeconds = 0,
    taskPendingTimeoutSeconds = DEFAULTS.jobs.defaultPendingTimeoutSeconds,
  } = template;
  const delay = fromSeconds(retryDelaySeconds);
  return {
    template: {
      metadata: template.taskTemplate.pod.metadata,
      spec: withoutRestarts(withNativeVariables(template, options, fixed, notes), notes),
    },
    parallel: parallelOf(template),
    retry: maxAttempts > 1 ? { maxAttempts, delay, backoff: 1, maxDelay: delay } : undefined,
    timeouts: { pending: fromSeconds(taskPendingTimeoutSeconds || undefined) ?? NO_LIMIT },
  };
}

function parallelOf({ parallelism }: JobTemplate): object | undefined {
  if (!parallelism) return undefined;
  const { withCount: count, withKeys: keys, withMatrix = {}, completionStrategy } = parallelism;
  const matrix = Object.fromEntries(Object.entries(withMatrix).map(([key, values]) => [variableName(key), values]));
  const until = completionStrategy === "AnySuccessful" ? "AnySucceeds" : undefined;
  return { ...(count ? { count } : keys?.length ? { keys } : { matrix }), until };
}
