/** The names and shapes of Furiko's API. */
import type { z } from "zod";
import { controllerOf, type KubeObject, type OwnerReference, type Resource } from "../../kube/objects.js";
import { type Instant, SECOND } from "../../model/time.js";
import type { jobSpec } from "./job.js";
import type { jobConfigSpec } from "./job-config.js";
import type { option } from "./option.js";
import type { jobConfigStatus, jobStatus, parallelIndex, task } from "./status.js";
import type { jobTemplate } from "./template.js";

export const GROUP = "execution.furiko.io";
export const VERSION = "v1alpha1";

export const CONFIG_UID_LABEL = `${GROUP}/job-config-uid`;
export const SCHEDULE_TIME_ANNOTATION = `${GROUP}/schedule-time`;
export const OPTION_HASH_ANNOTATION = `${GROUP}/option-spec-hash`;
export const ADMISSION_ERROR_ANNOTATION = `${GROUP}/admission-error`;
export const JOB_FINALIZER = `${GROUP}/delete-dependents-finalizer`;
export const JOB_UID_LABEL = `${GROUP}/job-uid`;
export const RETRY_INDEX_LABEL = `${GROUP}/task-retry-index`;
export const INDEX_HASH_LABEL = `${GROUP}/task-parallel-index-hash`;
export const INDEX_ANNOTATION = `${GROUP}/task-parallel-index`;

export type JobStatus = z.input<typeof jobStatus>;
export type JobConfigStatus = z.input<typeof jobConfigStatus>;
export type JobTemplate = z.input<typeof jobTemplate>;
export type Option = z.input<typeof option>;
export type ParallelIndex = z.input<typeof parallelIndex>;
export type FurikoTask = z.input<typeof task>;

export interface FurikoJob extends KubeObject {
  spec?: z.input<typeof jobSpec>;
  status?: JobStatus;
}

export interface JobConfig extends KubeObject {
  spec?: z.input<typeof jobConfigSpec>;
  status?: JobConfigStatus;
}

const apiVersion = `${GROUP}/${VERSION}`;
export const jobs: Resource<FurikoJob> = { apiVersion, kind: "Job", plural: "jobs" };
export const jobConfigs: Resource<JobConfig> = { apiVersion, kind: "JobConfig", plural: "jobconfigs" };

export function configOwnerOf(job: FurikoJob): OwnerReference | undefined {
  const owner = controllerOf(job);
  return owner?.kind === jobConfigs.kind && owner.apiVersion.startsWith(`${GROUP}/`) ? owner : undefined;
}

/** The instant that a scheduled Job was made for. */
export function slotOf({ metadata }: FurikoJob): Instant | undefined {
  const seconds = metadata.annotations?.[SCHEDULE_TIME_ANNOTATION] ?? "";
  return /^\d{1,10}$/.test(seconds) ? Number(seconds) * SECOND : undefined;
}

/** The gate that the Jobs of one JobConfig share. */
export function gateKey(configUid: string): string {
  return `furiko/${configUid}`;
}
