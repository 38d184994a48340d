/** Turns sound objects into Errands, and checks each result as if a user had written it. */

import { BASELINE_ANNOTATION, errands } from "../../api/errand/resources.js";
import { type Finding, type Inspection, inspect, type ManifestEntry } from "../../check/inspect.js";
import type { CheckContext } from "../../check/manifest-kind.js";
import { isA, jobs, type KubeObject, type ObjectMeta } from "../../kube/objects.js";
import { isRecord } from "../../model/json.js";
import { errorOf, fieldError, invalid, ok, type Result } from "../../model/result.js";
import { formatTime, type Instant, latest, parseTime, SECOND } from "../../model/time.js";
import { fromCronJob, fromJob } from "./batch/convert.js";
import { asSteps, type Hook, inOrder, isHook, partlyBefore } from "./batch/hook-order.js";
import { forErrand, isOwnershipMark } from "./batch/marks.js";
import type { Conversion, Converter, ErrandManifest } from "./converter.js";
import { convertJob, convertJobConfig } from "./furiko/convert.js";
import { convertDefinition } from "./keptn/convert.js";
import { convertWorkload } from "./keptn/convert-workload.js";
import { convertQuarksJob } from "./quarks/convert.js";

/** By group and kind. */
const CONVERTERS: Readonly<Record<string, Converter>> = {
  "batch/Job": { convert: fromJob },
  "batch/CronJob": { convert: fromCronJob },
  "quarks.cloudfoundry.org/QuarksJob": { convert: convertQuarksJob },
  "lifecycle.keptn.sh/KeptnTaskDefinition": { convert: convertDefinition },
  "execution.furiko.io/JobConfig": { convert: convertJobConfig },
  "execution.furiko.io/Job": { convert: convertJob },
};

export const CONVERTIBLE_KINDS = [...new Set(Object.keys(CONVERTERS).map((key) => key.replace(/.*\//, "")))];

export interface Converted {
  /** Such as `CronJob backup`. */
  readonly from: string;
  readonly errand: ErrandManifest;
  readonly notes: readonly string[];
}

export interface Conversions {
  readonly converted: readonly Converted[];
  readonly leftOut: readonly string[];
  /** The objects that have an error, in themselves or as Errands. */
  readonly refused: readonly string[];
  readonly findings: readonly Finding[];
}

/** When an Errand takes its schedule over. `errand takeover` does that "live", slot by slot. */
type Cutover = Instant | "live";

export function convertAll({ entries, context }: Inspection, cutover?: Cutover): Conversions {
  const converted: Converted[] = [];
  const leftOut: string[] = [];
  const refused: string[] = [];
  const findings: Finding[] = [];
  const hooks: ConvertedHook[] = [];
  const taken = new Map<string, string>();
  for (const { label, about, isSound, ...entry } of entries) {
    const source = entry.object ?? entry.foreign;
    const result = isSound ? conversionsOf(entry, context) : undefined;
    if (!source || !result) {
      (isSound ? leftOut : refused).push(label);
      continue;
    }
    const found = result.kind === "invalid" ? [about(errorOf(result.why), "error")] : [];
    const made = (result.kind === "ok" ? result.value : []).map((conversion): Converted => {
      const { spec, notes } = withCutover(conversion, cutover);
      const metadata = { ...source.metadata, ...conversion.metadata };
      const errand = errandOf(metadata, { ...conversion, spec });
      found.push(...checkResult(errand, about, context));
      const address = `${metadata.namespace}/${metadata.name}`;
      if (taken.has(address))
        found.push(
          about(fieldError("metadata.name", `${taken.get(address)} becomes the same Errand. Rename one`), "error"),
        );
      taken.set(address, label);
      return { from: label, errand, notes: [...new Set([...notes, ...metadataNotes(metadata, entry.object)])] };
    });
    findings.push(...found);
    if (found.some(({ severity }) => severity === "error")) refused.push(label);
    else converted.push(...made);
    const [only] = made;
    if (only && only === converted.at(-1) && isA(jobs, source) && isHook(source.metadata))
      hooks.push({ source: source.metadata, errand: only.errand, converted: only, about });
  }
  return withHooksInOrder({ converted, leftOut, refused, findings }, hooks, context);
}

interface ConvertedHook extends Hook, Pick<ManifestEntry, "about"> {
  readonly converted: Converted;
}

function withHooksInOrder(all: Conversions, hooks: readonly ConvertedHook[], context: CheckContext): Conversions {
  const [refused, findings] = [[...all.refused], [...all.findings]];
  const replaced = new Map<Converted, Converted[]>();
  for (const group of inOrder(hooks)) {
    const last = group.at(-1);
    if (!last) continue;
    const found = group.flatMap((hook) => {
      const first = partlyBefore(hook, hooks)?.converted.from;
      const problem = fieldError(
        "metadata.annotations",
        `${first} runs before it, but they are not hooks of the same moments, so no Errand keeps that order. Give both the same hook to make them steps, or convert each by itself`,
      );
      return first ? hook.about(problem, "error") : [];
    });
    const parts = group.map(({ converted }) => converted);
    const names = parts.map(({ from }) => from);
    const notes = ["The hooks are now steps, in the order in which they ran", ...parts.flatMap(({ notes }) => notes)];
    const merged = { from: names.join(", "), errand: asSteps(group, last), notes: [...new Set(notes)] };
    if (group.length > 1) found.push(...checkResult(merged.errand, last.about, context));
    findings.push(...found);
    for (const part of parts) replaced.set(part, []);
    if (found.some(({ severity }) => severity === "error")) refused.push(...names);
    else replaced.set(last.converted, [group.length > 1 ? merged : last.converted]);
  }
  return { ...all, converted: all.converted.flatMap((each) => replaced.get(each) ?? each), refused, findings };
}

function checkResult(errand: ErrandManifest, about: ManifestEntry["about"], { now }: CheckContext): Finding[] {
  const { findings } = inspect([{ file: "", documents: [{ kind: "object", value: errand }] }], "", now);
  return findings.map(({ field, message, severity }) =>
    about(fieldError("", `as an Errand, ${field}: ${message}`), severity),
  );
}

function conversionsOf(
  { object, foreign }: Pick<ManifestEntry, "object" | "foreign">,
  context: CheckContext,
): Result<readonly Conversion[]> | undefined {
  if (foreign) return convertWorkload(foreign, context);
  const result = object && CONVERTERS[`${object.apiVersion?.split("/")[0]}/${object.kind}`]?.convert(object, context);
  if (result && object?.metadata.deletionTimestamp)
    return invalid(
      "CannotConvert",
      fieldError("metadata.deletionTimestamp", "it is being deleted. To bring it back, remove this field"),
    );
  return result?.kind === "ok" ? ok([result.value]) : result;
}

/** `replaced` is the object whose place the Errand takes, if it takes one. */
function metadataNotes({ labels, annotations }: ObjectMeta, replaced: KubeObject | undefined): string[] {
  const { finalizers = [], ownerReferences = [], generateName } = replaced?.metadata ?? {};
  const marks = Object.keys({ ...labels, ...annotations }).filter(isOwnershipMark);
  const owners = ownerReferences.map(({ kind, name }) => `${kind} ${name}`);
  return [
    ...(marks.length > 0 ? [`Left out, since a deploy tool could prune the Errand by them: ${marks.join(", ")}`] : []),
    ...(generateName ? ["It has a fixed name in place of generateName, so creating it again runs nothing"] : []),
    ...(owners.length > 0 ? [`The Errand has no owner, so it outlives ${owners.join(", ")}`] : []),
    ...(finalizers.length > 0 ? [`Finalizers are left out: ${finalizers.join(", ")}`] : []),
  ];
}

function withCutover({ spec, notes }: Conversion, cutover: Cutover | undefined): Pick<Conversion, "spec" | "notes"> {
  const schedule = spec.triggers?.schedule;
  if (!schedule || cutover === "live") return { spec, notes };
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

function errandOf(metadata: ObjectMeta, { spec, baseline }: Conversion): ErrandManifest {
  const annotations = { ...forErrand(metadata.annotations), ...(baseline && { [BASELINE_ANNOTATION]: "true" }) };
  const { name, namespace } = metadata;
  return {
    apiVersion: errands.apiVersion,
    kind: errands.kind,
    metadata: tidy({ name, namespace: namespace || undefined, labels: forErrand(metadata.labels), annotations }),
    spec: tidy(spec),
  };
}

/** Elsewhere an empty object has a meaning, as in `once: {}` and `emptyDir: {}`. */
const NEEDLESS_IF_EMPTY = ["metadata", "labels", "annotations", "history", "resources"];

function tidy(object: object): Record<string, unknown> {
  const clean = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(clean) : isRecord(value) ? tidy(value) : value;
  const isEmpty = (value: unknown): boolean => isRecord(value) && Object.keys(value).length === 0;
  const fields = Object.entries(object).map(([key, value]) => [key, clean(value)] as const);
  return Object.fromEntries(
    fields.filter(([key, value]) => value !== undefined && !(NEEDLESS_IF_EMPTY.includes(key) && isEmpty(value))),
  );
}
