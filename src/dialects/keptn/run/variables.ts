/** The JSON that tasks read from their environment, byte for byte as Go's encoder writes it. */

import type { TaskSpec } from "../../../api/keptn/spec.js";
import type { Strings } from "../../../model/json.js";

const CONTEXT_KEYS = ["workloadName", "appName", "appVersion", "workloadVersion", "taskType", "objectType"] as const;

export function contextJson({ context = {} }: TaskSpec): string {
  const fields = CONTEXT_KEYS.map((key) => `"${key}":${quote(context[key] ?? "")}`);
  const metadata = mapJson(context.metadata ?? {});
  return `{${[...fields, ...(metadata ? [`"metadata":${metadata}`] : [])].join(",")}}`;
}

/** Undefined for an empty map. Written by hand because JavaScript puts keys such as "2" first, in numeric order. */
export function mapJson(map: Strings): string | undefined {
  const entries = Object.entries(map).sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  if (entries.length === 0) return undefined;
  return `{${entries.map(([key, value]) => `${quote(key)}:${quote(value)}`).join(",")}}`;
}

/** For each key, the first value that is not empty. */
export function mergeParameters(maps: readonly (Strings | undefined)[]): Strings {
  const merged = new Map<string, string>();
  for (const [key, value] of maps.flatMap((map) => Object.entries(map ?? {}))) {
    if (!merged.get(key)) merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

function quote(text: string): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[<>&\u2028\u2029]/g, escaped);
}
