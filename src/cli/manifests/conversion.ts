/** Turns sound objects into Errands, and checks each result as if a user had written it. */

import type { Conversion, ManifestKind } from "../../dialects/contract/manifest.js";
import { BASELINE_ANNOTATION, errands } from "../../dialects/errand/api.js";
import type { KubeObject } from "../../kube/objects.js";
import { isRecord } from "../../model/json.js";
import { formatTime, type Instant, latest, parseTime, SECOND } from "../../model/time.js";
import { type Finding, type Inspection, inspect } from "./inspect.js";

export interface Converted {
  /** Such as `CronJob backup`. */
  readonly from: string;
  readonly errand: object;
  readonly notes: readonly string[];
}

export interface Conversions {
  readonly converted: readonly Converted[];
  readonly leftOut: readonly string[];
  readonly findings: readonly Finding[];
}

/** These belong to the old object's history, or would make a tool delete the Errand after a deploy. */
const STALE_KEY =
  /^(kubectl\.kubernetes\.io\/|(helm\.sh|argocd\.argoproj\.io)\/hook|batch\.kubernetes\.io\/|controller-uid$|job-name$)/;

export function convertAll(
  { entries, context }: Inspection,
  kinds: readonly ManifestKind[],
  cutover?: Instant,
): Conversions {
  const converted: Converted[] = [];
  const leftOut: string[] = [];
  const findings: Finding[] = [];
  const taken = new Map<string, string>();
  for (const { label, kind, object, about } of entries) {
    const result = object && kind?.convert?.(object, context);
    if (!object || !result) leftOut.push(label);
    else if (result.kind === "invalid") findings.push(about(result.why.message, "error"));
    else {
      const { spec, notes } = withCutover(result.value, cutover);
      const errand = errandOf(object, { ...result.value, spec });
      const documents = [{ kind: "value", value: errand, locate: () => ({ line: 0, column: 0 }) } as const];
      for (const { field, message, severity } of inspect([{ file: "", documents }], kinds, "", context.now).findings) {
        findings.push(about(`as an Errand, ${field}: ${message}`, severity));
      }
      const address = `${object.metadata.namespace}/${object.metadata.name}`;
      if (taken.has(address))
        findings.push(about(`metadata.name: ${taken.get(address)} becomes the same Errand. Rename one`, "error"));
      taken.set(address, label);
      converted.push({ from: label, errand, notes: [...new Set(notes)] });
    }
  }
  return { converted, leftOut, findings };
}

function withCutover({ spec, notes }: Conversion, cutover: Instant | undefined): Pick<Conversion, "spec" | "notes"> {
  const schedule = spec.triggers?.schedule;
  if (!schedule) return { spec, notes };
  if (cutover === undefined)
    return {
      spec,
      notes: [...notes, "Until the old schedule is stopped, both run. --cutover sets when this one takes over"],
    };
  const notBefore = formatTime(latest([cutover, parseTime(schedule.notBefore)]) ?? cutover);
  return {
    spec: { ...spec, triggers: { ...spec.triggers, schedule: { ...schedule, notBefore } } },
    notes: [...notes, `The old schedule must run no slot after ${formatTime(cutover - SECOND)}. Stop it by then`],
  };
}

function errandOf({ metadata }: KubeObject, { spec, baseline }: Conversion): object {
  const kept = (map: Record<string, string> = {}): object =>
    Object.fromEntries(Object.entries(map).filter(([key]) => !STALE_KEY.test(key)));
  const annotations = { ...kept(metadata.annotations), ...(baseline && { [BASELINE_ANNOTATION]: "true" }) };
  const { name, namespace } = metadata;
  return tidy({
    apiVersion: errands.apiVersion,
    kind: errands.kind,
    metadata: { name, namespace: namespace || undefined, labels: kept(metadata.labels), annotations },
    spec,
  });
}

/** Elsewhere an empty object has a meaning, as in `once: {}` and `emptyDir: {}`. */
const NEEDLESS_IF_EMPTY = ["metadata", "labels", "annotations", "history", "resources"];

function tidy(object: object): object {
  const clean = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(clean) : isRecord(value) ? tidy(value) : value;
  const isEmpty = (value: unknown): boolean => isRecord(value) && Object.keys(value).length === 0;
  const fields = Object.entries(object).map(([key, value]) => [key, clean(value)] as const);
  return Object.fromEntries(
    fields.filter(([key, value]) => value !== undefined && !(NEEDLESS_IF_EMPTY.includes(key) && isEmpty(value))),
  );
}
