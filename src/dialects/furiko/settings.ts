/** Furiko's dynamic configuration: a ConfigMap, overridden field by field by a Secret of the same name. */

import { type CronSettings, DEFAULTS, type Sections } from "../../api/furiko/limits.js";
import type { JobConfig } from "../../api/furiko/resources.js";
import { zoneOf } from "../../calendar/furiko/expression.js";
import { configMaps, secrets } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { perObject } from "../../model/memoize.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { closest } from "../../model/spelling.js";
import { statusErrand } from "../../model/stored/status.js";
import { parseMap } from "./document.js";

const NAME = "execution-dynamic-config";

const SECTIONS = Object.keys(DEFAULTS);
const BASE64 = /^[A-Za-z0-9+/=\r\n]*$/;
/** Furiko's manifests have these. The last two are those of its early versions. */
const IGNORED_FIELDS = [
  "apiVersion",
  "kind",
  "deleteKillingTasksTimeoutSeconds",
  "forceDeleteKillingTasksTimeoutSeconds",
];

export const INVALID_CONFIGURATION = "InvalidConfiguration";
export const DEFAULT_NAMESPACE = "furiko-system";
export const DEFAULT_CRON: CronSettings = DEFAULTS.cron;

/** Named after the operator's flags. */
export interface FurikoFlags {
  /** Where Furiko's dynamic configuration is. */
  readonly furikoNamespace?: string;
}

export interface Section<T> {
  /** Undefined if the text has a mistake and no good values are stored. */
  readonly values?: T;
  /** Why the text is not in force. */
  readonly problem?: string;
}

/** While a section has a mistake, the values that `config` has stored for it stay in force. */
type Reader<T> = (cluster: ClusterReader, config?: JobConfig) => Section<T>;
export type Settings = { readonly [Key in keyof Sections]: Reader<Sections[Key]> };

export function settingsIn(namespace: string): Settings {
  return {
    jobs: reader(namespace, "jobs"),
    jobConfigs: reader(namespace, "jobConfigs"),
    cron: reader(namespace, "cron"),
  };
}

function reader<Key extends keyof Sections>(namespace: string, key: Key): Reader<Sections[Key]> {
  const overridesIn = perObject((object: ConfigObject) => overridesOf(object, key));
  return (cluster, config) => {
    let values = DEFAULTS[key];
    const at = { namespace, name: NAME };
    for (const [kind, object] of [
      ["ConfigMap", cluster.get(configMaps, at)],
      ["Secret", cluster.get(secrets, at)],
    ] as const) {
      const overrides = object ? overridesIn(object) : ok({});
      if (overrides.kind === "invalid") {
        const stored: Partial<Sections> | undefined = config && statusErrand.decodeOrSkip(config);
        return { values: stored?.[key], problem: `${kind} ${namespace}/${NAME}, key ${key}: ${overrides.why.message}` };
      }
      values = { ...values, ...overrides.value };
    }
    return { values };
  };
}

interface ConfigObject {
  readonly kind: string;
  readonly data?: Readonly<Record<string, string>>;
}

/** No message quotes a value, or a field of a Secret. */
function overridesOf({ kind, data = {} }: ConfigObject, key: keyof Sections): Result<Record<string, unknown>> {
  const stray = Object.keys(data).find((name) => mayBeMeantAs(key, name, key in data));
  if (stray) return refuse(`there is a key ${stray}; rename it to one of ${SECTIONS.join(", ")}, or remove it`);
  const isSecret = kind === secrets.kind;
  const text = isSecret ? decode(data[key] ?? "") : (data[key] ?? "");
  if (isSecret && !BASE64.test(text)) return refuse("it must be base64-encoded once more than usual");
  const parsed = parseMap(isSecret ? decode(text) : text);
  if (parsed.kind === "invalid") return refuse(`it ${parsed.why.message}`);

  const defaults: Readonly<Record<string, unknown>> = DEFAULTS[key];
  const overrides: Record<string, unknown> = {};
  for (const [field, value] of Object.entries(parsed.value)) {
    if (IGNORED_FIELDS.includes(field)) continue;
    if (!Object.hasOwn(defaults, field)) {
      return refuse(`${isSecret ? "a field" : field} is unknown; the fields are ${Object.keys(defaults).join(", ")}`);
    }
    if (value === null || value === "") continue;
    const expected = expectation(field, value, defaults[field]);
    if (expected) return refuse(`${field} must be ${expected}`);
    overrides[field] = value;
  }
  return ok(overrides);
}

/** An unknown key counts against the section that it resembles, or else against each that is absent. */
function mayBeMeantAs(section: string, key: string, sectionIsPresent: boolean): boolean {
  if (key === "_readme" || SECTIONS.includes(key)) return false;
  const meant = closest(key, SECTIONS);
  return meant ? meant === section : !sectionIsPresent;
}

/** What the value should have been. Undefined if it is good. */
function expectation(field: string, value: unknown, usual: unknown): string | undefined {
  if (typeof usual === "number")
    return Number.isSafeInteger(value) && Number(value) >= 0 ? undefined : "a whole number, 0 or more";
  if (typeof value !== typeof usual) return `a ${typeof usual}`;
  if (field === "cronFormat" && value !== "standard" && value !== "quartz") return "standard or quartz";
  if (field === "defaultTimezone" && !zoneOf(String(value))) return "a time zone, such as Asia/Singapore or UTC+08:00";
  return undefined;
}

function refuse(problem: string): Result<never> {
  return invalid(INVALID_CONFIGURATION, problem);
}

function decode(base64: string): string {
  return Buffer.from(base64, "base64").toString();
}
