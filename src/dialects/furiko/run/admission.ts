/** What Furiko's webhooks do to a new Job: expand it from its JobConfig, evaluate its options, fill in defaults. */

import type { JobSettings } from "../../../api/furiko/limits.js";
import {
  CONFIG_UID_LABEL,
  configOwnerOf,
  type FurikoJob,
  JOB_FINALIZER,
  type JobConfig,
  jobs,
  OPTION_HASH_ANNOTATION,
  SCHEDULE_TIME_ANNOTATION,
} from "../../../api/furiko/resources.js";
import { controlledBy, type Manifest, type PodTemplateSpec } from "../../../kube/objects.js";
import { canonicalJson, mergePatch, own } from "../../../model/json.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import { statusErrand } from "../../../model/stored/status.js";
import { type Instant, SECOND } from "../../../model/time.js";
import { parseMap } from "../document.js";
import type {} from "../settings.js";
import { evaluateOptions, optionsDigest } from "./options.js";
import { configProblem, templateProblem } from "./template.js";

type JobManifest = Manifest<FurikoJob>;

const UID_VARIABLE = "jobconfig.uid";

export function refused(message: string): Result<never> {
  return invalid("AdmissionError", message);
}

/** Its variables are in place exactly when its options have been evaluated, by us or by Furiko. */
function needsConfig(job: FurikoJob): boolean {
  const { configName, substitutions } = job.spec ?? {};
  return Boolean(configName || (configOwnerOf(job) && own(substitutions, UID_VARIABLE) === undefined));
}

function hasDefaults({ spec }: FurikoJob, timesAreKnown: boolean): boolean {
  const { type, ttlSecondsAfterFinished, template } = spec ?? {};
  const isSet = ttlSecondsAfterFinished !== undefined && template?.taskPendingTimeoutSeconds !== undefined;
  return (isSet || !timesAreKnown) && Boolean(type && template?.taskTemplate.pod?.spec?.restartPolicy);
}

/** The pod template that a Job was admitted with, which no later edit reaches. Undefined until it is admitted. */
export function admittedPod(job: FurikoJob, timesAreKnown = true): PodTemplateSpec | undefined {
  const { spec, status } = job;
  const admitted = statusErrand.decodeOrSkip(job)?.admitted;
  if (admitted) return admitted;
  const isFurikos = status?.phase !== undefined && !status.errand && !spec?.configName;
  const isAdmitted = isFurikos || (!needsConfig(job) && hasDefaults(job, timesAreKnown));
  return isAdmitted && !templateProblem(spec?.template, "") ? spec?.template?.taskTemplate.pod : undefined;
}

/** The merge patch that admits a Job. `config` is the one that it names or is owned by, if that exists. */
export function admission(
  job: FurikoJob,
  config: JobConfig | undefined,
  settings: Partial<JobSettings>,
): Result<{ spec: unknown }> {
  const expanded = needsConfig(job) ? fromConfig(job, config) : ok<JobManifest>(job);
  if (expanded.kind === "invalid") return expanded;
  const problem = templateProblem(expanded.value.spec?.template, "spec.template");
  if (problem) return refused(problem.message);
  const { metadata, spec } = withDefaults(expanded.value, settings);
  return ok({ metadata: mergePatch(job.metadata, metadata), spec: mergePatch(job.spec, spec) });
}

/** The Job for a scheduled instant, already admitted. */
export function scheduledJob(config: JobConfig, slot: Instant, settings: Partial<JobSettings>): Result<JobManifest> {
  const { name, namespace } = config.metadata;
  const seconds = String(slot / SECOND);
  const metadata = {
    name: `${name}-${seconds}`,
    namespace,
    annotations: { [SCHEDULE_TIME_ANNOTATION]: seconds },
  };
  const { apiVersion, kind } = jobs;
  const expanded = expand({ apiVersion, kind, metadata, spec: { type: "Scheduled", configName: name } }, config);
  return expanded.kind === "ok" ? ok(withDefaults(expanded.value, settings)) : expanded;
}

function fromConfig(job: FurikoJob, config: JobConfig | undefined): Result<JobManifest> {
  const name = job.spec?.configName;
  if (!config && name) return refused(`spec.configName: there is no JobConfig ${name} in ${job.metadata.namespace}`);
  if (!config) return refused("metadata.ownerReferences: there is no JobConfig with that name and UID");
  const label = job.metadata.labels?.[CONFIG_UID_LABEL] ?? config.metadata.uid;
  if (!name && label !== config.metadata.uid) {
    return refused(`metadata.labels: ${CONFIG_UID_LABEL} must be the UID of the JobConfig that owns the Job`);
  }
  return expand(job, config);
}

function expand(draft: JobManifest, config: JobConfig): Result<JobManifest> {
  const { uid, name, namespace } = config.metadata;
  const problem = configProblem(config);
  if (problem) return refused(`JobConfig ${name}: ${problem.message}`);
  const job = draft.spec?.configName ? withTemplate(draft, config) : draft;
  const { optionValues, substitutions } = job.spec ?? {};
  const options = config.spec?.option?.options ?? [];
  const values = parseMap(optionValues ?? "");
  if (values.kind === "invalid") return refused(`spec.optionValues ${values.why.message}`);
  const variables = evaluateOptions(options, values.value);
  if (variables.kind === "invalid") return refused(variables.why.message);
  const { labels, annotations } = job.metadata;
  return ok({
    ...job,
    metadata: {
      ...job.metadata,
      labels: { ...labels, [CONFIG_UID_LABEL]: uid },
      annotations: { ...annotations, ...(optionValues && { [OPTION_HASH_ANNOTATION]: optionsDigest(options) }) },
    },
    spec: {
      ...job.spec,
      optionValues: optionValues ? canonicalJson(values.value) : undefined,
      substitutions: {
        [UID_VARIABLE]: uid,
        "jobconfig.name": name,
        "jobconfig.namespace": namespace,
        ...variables.value,
        ...substitutions,
      },
    },
  });
}

function withTemplate(job: JobManifest, config: JobConfig): JobManifest {
  const { template, concurrency } = config.spec ?? {};
  const { startPolicy } = job.spec ?? {};
  return {
    ...job,
    metadata: {
      ...job.metadata,
      labels: { ...template?.metadata?.labels, ...job.metadata.labels },
      annotations: { ...template?.metadata?.annotations, ...job.metadata.annotations },
      ownerReferences: [controlledBy(config)],
    },
    spec: {
      ...job.spec,
      configName: undefined,
      template: template?.spec,
      startPolicy: { ...startPolicy, concurrencyPolicy: startPolicy?.concurrencyPolicy || concurrency?.policy },
    },
  };
}

function withDefaults(job: JobManifest, settings: Partial<JobSettings>): JobManifest {
  if (!job.spec?.template) return job;
  const { type, ttlSecondsAfterFinished = settings.defaultTTLSecondsAfterFinished, template } = job.spec;
  const { taskPendingTimeoutSeconds = settings.defaultPendingTimeoutSeconds, taskTemplate } = template;
  const { pod } = taskTemplate;
  return {
    ...job,
    metadata: { ...job.metadata, finalizers: [...new Set([...(job.metadata.finalizers ?? []), JOB_FINALIZER])] },
    spec: {
      ...job.spec,
      type: type || "Adhoc",
      ttlSecondsAfterFinished,
      template: {
        ...template,
        taskPendingTimeoutSeconds,
        taskTemplate: { pod: { ...pod, spec: { ...pod.spec, restartPolicy: pod.spec.restartPolicy || "Never" } } },
      },
    },
  };
}

/** What an admitted Job was given in vain. */
export function unusedOptions(job: FurikoJob): string | undefined {
  const { optionValues, substitutions } = job.spec ?? {};
  if (!optionValues || needsConfig(job)) return undefined;
  if (own(substitutions, UID_VARIABLE) === undefined) return "spec.optionValues is ignored: the Job has no JobConfig";
  const values = parseMap(optionValues);
  const names = values.kind === "ok" ? Object.keys(values.value) : [];
  const unknown = names.filter((name) => own(substitutions, `option.${name}`) === undefined);
  if (unknown.length === 0) return undefined;
  return `spec.optionValues: ignored, because the JobConfig has no such option: ${unknown.join(", ").slice(0, 500)}`;
}
