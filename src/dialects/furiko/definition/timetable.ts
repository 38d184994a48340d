/** A JobConfig's schedule for those who cannot read the dynamic configuration. */

import type { CronSettings } from "../../../api/furiko/limits.js";
import type { JobConfig } from "../../../api/furiko/resources.js";
import { type ParsedCron, parseExpression } from "../../../calendar/furiko/expression.js";
import { standardCron } from "../../../calendar/furiko/standard.js";
import { statusErrand } from "../../../model/stored/status.js";
import type { Timetable } from "../../contract/client-adapter.js";
import { cronInWords } from "../../shared/describe.js";
import { DEFAULT_CRON } from "../settings.js";
import { cronOf, scheduleOf } from "./schedule.js";

/** The operator records the settings in force in each JobConfig's status. */
export function cronSettingsOf(config: JobConfig): CronSettings {
  return { ...DEFAULT_CRON, ...statusErrand.decodeOrSkip(config)?.cron };
}

export function zoneNameOf(config: JobConfig): string {
  return config.spec?.schedule?.cron.timezone || cronSettingsOf(config).defaultTimezone;
}

/** Those of its expressions that are valid. */
export function parsedCronOf(config: JobConfig): ParsedCron[] {
  const { namespace, name } = config.metadata;
  return cronOf(config)
    .map((text) => parseExpression(text, `${namespace}/${name}`, cronSettingsOf(config)))
    .flatMap((parsed) => (parsed.kind === "ok" ? parsed.value : []));
}

export function timetableOf(config: JobConfig): Timetable | undefined {
  const cron = cronOf(config);
  if (cron.length === 0) return undefined;
  const read = scheduleOf(config, cronSettingsOf(config), 0);
  const words = parsedCronOf(config).map((parsed) => {
    const { years } = parsed.spellDays();
    return `${cronInWords(standardCron(parsed)) || "Never"}${years ? `, only in ${years.length > 3 ? "some years" : years.join(", ")}` : ""}`;
  });
  return {
    cron,
    timeZone: zoneNameOf(config),
    words: words.join("; ") || "Never",
    calendar: read.kind === "ok" ? read.value.schedule?.calendar : undefined,
  };
}
