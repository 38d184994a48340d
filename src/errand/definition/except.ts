/** `schedule.except`: the days on which slots are skipped. */

import type { Errand } from "../../api/errand/resources.js";
import { zoneNamed } from "../../calendar/zone.js";
import { type ConfigMap, configMaps, isA } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { extraction } from "../../model/cluster-reader.js";
import { own } from "../../model/json.js";
import { invalid, ok, type Reason, type Result } from "../../model/result.js";
import { formatTime, type Instant, isRfc3339 } from "../../model/time.js";

const REASON = "ExceptUnreadable";
export const MAX_DATES = 10_000;

/** One date a line, with `#` comments. A refusal completes a sentence about the ConfigMap. */
export function datesIn(config: Pick<ConfigMap, "data"> | undefined, key: string): Result<string[]> {
  const text = own(config?.data, key);
  if (text === undefined) return invalid(REASON, config ? `has no key ${key}. Add it` : "does not exist. Create it");
  const lines = text.split(/\r\n?|\n/, MAX_DATES + 1).map((line) => line.replace(/#.*/, "").trim());
  if (lines.length > MAX_DATES) return invalid(REASON, `has over ${MAX_DATES} lines in ${key}. Remove past dates`);
  const bad = lines.findIndex((line) => line !== "" && !isRfc3339(`${line}T00:00:00Z`));
  if (bad < 0) return ok(lines.filter(Boolean));
  return invalid(REASON, `has no date in line ${bad + 1} of ${key}. Write one a line, like 2027-12-24`);
}

const DATES = extraction("dates", (config, key: string) => datesIn(isA(configMaps, config) ? config : undefined, key));

export function exceptedDays({ metadata, spec }: Errand, cluster: ClusterReader): Result<readonly string[]> {
  const { dates = [], configMap } = spec.triggers.schedule?.except ?? {};
  if (!configMap) return ok(dates);
  const { name, key } = configMap;
  const more =
    cluster.extract(configMaps, { namespace: metadata.namespace, name }, DATES, key) ?? datesIn(undefined, key);
  if (more.kind === "ok") return ok([...dates, ...more.value]);
  return invalid(REASON, `spec.triggers.schedule.except: slots wait, because ConfigMap ${name} ${more.why.message}`);
}

export function whyExcepted(slot: Instant, timeZone: string, days: readonly string[]): Reason | undefined {
  const day = formatTime(slot + (zoneNamed(timeZone)?.(slot).offset ?? 0)).slice(0, 10);
  return days.includes(day) ? { reason: "Excepted", message: `${day} is in the schedule's except` } : undefined;
}
