/** Furiko's dynamic configuration: a ConfigMap, overridden field by field by a Secret of the same name. */
import { configMaps, secrets } from "../../kube/objects.js";
import { invalid, ok, type Result } from "../../model/result.js";
import type { ClusterReader } from "../contract/cluster-reader.js";
import { parseMap } from "./document.js";

const NAME = "execution-dynamic-config";

const DEFAULTS = {
  jobs: { defaultTTLSecondsAfterFinished: 3600, defaultPendingTimeoutSeconds: 900, forceDeleteTaskTimeoutSeconds: 900 },
  jobConfigs: { maxEnqueuedJobs: 20 },
  cron: {
    cronFormat: "standard",
    cronHashNames: true,
    cronHashSecondsByDefault: false,
    cronHashFields: true,
    defaultTimezone: "UTC",
    maxMissedSchedules: 5,
    maxDowntimeThresholdSeconds: 300,
  },
};

type Sections = typeof DEFAULTS;
export type CronSettings = Sections["cron"];
export type JobSettings = Sections["jobs"];
export const DEFAULT_NAMESPACE = "furiko-system";
export const DEFAULT_CRON: CronSettings = DEFAULTS.cron;

/** Named after the operator's flags. */
export interface FurikoFlags {
  /** Where Furiko's dynamic configuration is. */
  readonly furikoNamespace?: string;
}

export interface Section<T> {
  readonly values: T;
  /** Why the stored text is not in force. */
  readonly problem?: string;
}

/** `remembered` stands in for the last good values if this process has never seen any. */
type Reader<T> = (cluster: ClusterReader, remembered?: T) => Section<T>;
export type Settings = { readonly [Key in keyof Sections]: Reader<Sections[Key]> };

export function settingsIn(namespace: string): Settings {
  return {
    jobs: reader(namespace, "jobs", DEFAULTS.jobs),
    jobConfigs: reader(namespace, "jobConfigs", DEFAULTS.jobConfigs),
    cron: reader(namespace, "cron", DEFAULTS.cron),
  };
}

/** The one piece of state in this dialect: a text that cannot be read leaves the last good values in force. */
function reader<T extends object>(namespace: string, key: string, defaults: T): Reader<T> {
  let last: { plain: string; secret: string; result: Result<T> } | undefined;
  let lastGood: T | undefined;
  return (cluster, remembered) => {
    const at = { namespace, name: NAME };
    const plain = cluster.get(configMaps, at)?.data?.[key] ?? "";
    const secret = cluster.get(secrets, at)?.data?.[key] ?? "";
    // An object that is not loaded yet reads as absent, so absence must not replace the last good values.
    if (!plain && !secret) return { values: defaults };
    if (last?.plain !== plain || last.secret !== secret) {
      const base = overlay(defaults, plain, `ConfigMap ${namespace}/${NAME}, key ${key}`);
      const source = `Secret ${namespace}/${NAME}, key ${key}`;
      last = { plain, secret, result: base.kind === "ok" ? overlay(base.value, decode(decode(secret)), source) : base };
    }
    if (last.result.kind === "invalid") {
      return { values: lastGood ?? remembered ?? defaults, problem: last.result.why.message };
    }
    lastGood = last.result.value;
    return { values: lastGood };
  };
}

function decode(base64: string): string {
  return Buffer.from(base64, "base64").toString();
}

function overlay<T extends object>(base: T, text: string, source: string): Result<T> {
  const refuse = (problem: string): Result<never> =>
    invalid("InvalidConfiguration", `${source}: ${problem}. The last good values stay in force`);
  const parsed = parseMap(text);
  if (parsed.kind === "invalid") return refuse(`it ${parsed.why.message}`);
  const changes: Record<string, unknown> = {};
  for (const [field, usual] of Object.entries(base)) {
    const value = parsed.value[field];
    if (value === undefined || value === null || value === "") continue;
    if (typeof usual === "number" && !(Number.isSafeInteger(value) && Number(value) >= 0)) {
      return refuse(`${field} must be a whole number, 0 or more`);
    }
    if (typeof value !== typeof usual) return refuse(`${field} must be a ${typeof usual}`);
    changes[field] = value;
  }
  return ok({ ...base, ...changes });
}
