import type { FurikoJob, JobConfig, JobConfigStatus } from "../../../api/furiko/resources.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { because, invalid, type Reason } from "../../../model/result.js";
import { isActive, isQueued, type Run } from "../../../model/run.js";
import { encodeMemory } from "../../../model/stored/memory.js";
import { statusErrand } from "../../../model/stored/status.js";
import { latest, parseTime, SECOND } from "../../../model/time.js";
import type { DefinitionView } from "../../contract/definitions.js";
import { evaluateOptions } from "../run/options.js";
import { timeText } from "../run/tasks.js";
import { configProblem } from "../run/template.js";
import { DEFAULT_CRON, INVALID_CONFIGURATION, type Settings } from "../settings.js";
import { firstSeenAt, scheduleOf } from "./schedule.js";

export interface JobRun extends Run {
  readonly object: FurikoJob;
}

interface JobConfigView extends DefinitionView {
  readonly runs: readonly JobRun[];
}

/** Keeps the status under 1 MiB. The counts are not cut. */
export const MAX_LISTED_JOBS = 1000;

export function configStatusOf(
  config: JobConfig,
  view: JobConfigView,
  cluster: ClusterReader,
  settings: Settings,
): JobConfigStatus {
  const { memory, standing, runs } = view;
  const { spec, status } = config;
  const active = runs.filter(isActive);
  const queued = runs.filter(isQueued);
  const slots = runs.map(({ trigger }) => trigger.slot).filter((slot) => slot !== undefined && slot <= cluster.now);
  const starts = runs.map(({ state }) => state.start?.at);

  const cron = settings.cron(cluster, config);
  const jobs = settings.jobs(cluster, config);
  const jobConfigs = settings.jobConfigs(cluster, config);
  const waits = !cron.values && spec?.schedule?.cron !== undefined;
  const schedule = waits
    ? invalid(INVALID_CONFIGURATION, `The schedule waits until this is corrected: ${cron.problem}`)
    : scheduleOf(config, cron.values ?? DEFAULT_CRON, cluster.now);
  const since = firstSeenAt(config, DEFAULT_CRON.maxDowntimeThresholdSeconds * SECOND, cluster.now) ?? cluster.now;
  const warnings = [
    ...(schedule.kind === "ok" ? schedule.value.warnings.map(({ message }) => message) : []),
    ...[cron, jobs, jobConfigs].flatMap(({ problem }) => problem ?? []),
    ...(standing.warning ? [standing.warning.message] : []),
  ];
  const checked = memory.checked?.generation === config.metadata.generation ? memory.checked : undefined;
  return {
    state: stateOf(config, active.length, queued.length),
    active: active.length,
    queued: queued.length,
    activeJobs: references(active),
    queuedJobs: references(queued),
    lastScheduled: timeText(latest([parseTime(status?.lastScheduled), ...slots])),
    lastExecuted: timeText(latest([parseTime(status?.lastExecuted), ...starts])),
    errand: statusErrand.encode({
      memory: encodeMemory(memory),
      cron: cron.values,
      jobs: jobs.values,
      jobConfigs: jobConfigs.values,
      waiting: waits ? { since, generation: config.metadata.generation } : undefined,
      nextScheduleTime: timeText(standing.nextSlot),
      problem:
        schedule.kind === "invalid" ? schedule.why : (specProblem(config) ?? standing.refusal ?? checked?.problem),
      warnings: warnings.length > 0 ? warnings : undefined,
    }),
  };
}

function stateOf({ spec }: JobConfig, active: number, queued: number): string {
  if (active > 0) return "Executing";
  if (queued > 0) return "JobQueued";
  if (!spec?.schedule?.cron) return "Ready";
  return spec.schedule.disabled ? "ReadyDisabled" : "ReadyEnabled";
}

export function specProblem(config: JobConfig): Reason | undefined {
  const error = configProblem(config);
  if (error) return because("InvalidSpec", error);
  // A scheduled Job is given no values.
  const defaults = config.spec?.schedule && evaluateOptions(config.spec.option?.options ?? [], {});
  if (defaults?.kind !== "invalid") return undefined;
  return { ...defaults.why, message: `The schedule cannot create Jobs: ${defaults.why.message}` };
}

function references(runs: readonly JobRun[]): JobConfigStatus["activeJobs"] {
  if (runs.length === 0) return undefined;
  return runs
    .toSorted((a, b) => a.createdAt - b.createdAt || a.trigger.at - b.trigger.at || (a.name < b.name ? -1 : 1))
    .slice(0, MAX_LISTED_JOBS)
    .map(({ object: { metadata, status }, state }) => ({
      uid: metadata.uid,
      name: metadata.name,
      creationTimestamp: metadata.creationTimestamp,
      phase: status?.phase ?? "Queued",
      startTime: timeText(state.start?.at),
    }));
}
