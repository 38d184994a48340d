import type { CronSettings } from "../../../api/furiko/limits.js";
import { type JobConfig, jobConfigs } from "../../../api/furiko/resources.js";
import { scheduleOf } from "../../../dialects/furiko/definition/schedule.js";
import type { FurikoFlags } from "../../../dialects/furiko/settings.js";
import { DEFAULT_NAMESPACE, type Section, settingsIn } from "../../../dialects/furiko/settings.js";
import { formatTime, MINUTE, parseTime } from "../../../model/time.js";
import type { ClusterSurvey, Danger, Handover } from "./handover.js";

/** A schedule that is further behind than this was not being served. */
const DORMANT_AFTER_MS = 10 * MINUTE;

export function furikoHandover({ furikoNamespace = DEFAULT_NAMESPACE }: FurikoFlags): Handover {
  const stop = (name: string): Handover["retirement"][number] => ({
    kind: "stop",
    matches: ({ metadata }) => metadata.namespace === furikoNamespace && metadata.name === name,
  });
  const settings = settingsIn(furikoNamespace);
  return {
    // The controller needs its webhooks for as long as it runs, and they refuse every write once their server is gone.
    retirement: [
      stop("execution-controller"),
      {
        kind: "removeWebhooks",
        mutating: "furiko-execution-mutating-webhook-configuration",
        validating: "furiko-execution-validating-webhook-configuration",
      },
      stop("execution-webhook"),
    ],
    dangers: ({ cluster, all }: ClusterSurvey) => [
      {
        message: `Deleting Furiko's install manifest would delete its CRDs, every Job and JobConfig, and the settings in ${furikoNamespace}. Delete only its Deployments`,
      },
      {
        message:
          "Slots are caught up only within maxDowntimeThresholdSeconds (300 by default), so start Errand promptly",
      },
      ...all(jobConfigs).flatMap((config) => scheduleDangers(config, settings.cron(cluster, config), cluster.now)),
    ],
  };
}

function scheduleDangers(config: JobConfig, { values, problem }: Section<CronSettings>, now: number): Danger[] {
  const { metadata, spec, status } = config;
  if (status?.errand || spec?.schedule?.disabled) return [];
  const about = (text: string): Danger => ({ message: `JobConfig ${metadata.namespace}/${metadata.name}: ${text}` });
  if (!values) return spec?.schedule?.cron ? [about(`it will wait until this is corrected: ${problem}`)] : [];
  const read = scheduleOf(config, values, now);
  if (read.kind === "invalid") return [about(`it will not fire: ${read.why.message}`)];
  const { schedule } = read.value;
  const warnings = read.value.warnings.map(({ message }) => message);
  const overdue = schedule?.calendar.next(parseTime(status?.lastScheduled ?? metadata.creationTimestamp) ?? now);
  const next = schedule?.calendar.next(now);
  if (overdue === undefined || next === undefined || now - overdue < DORMANT_AFTER_MS) return warnings.map(about);
  const dormant = `it has been dormant since ${formatTime(overdue)}, and will fire at ${formatTime(next)}. Disable it if it should not`;
  return [...warnings, dormant].map(about);
}
