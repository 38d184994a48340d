/** Checks the objects in some documents, with no cluster. */

import type { KubeObject } from "../kube/objects.js";
import { cronJobs, jobs } from "../kube/objects.js";
import { isRecord } from "../model/json.js";
import { perObject } from "../model/memoize.js";
import { isObjectName } from "../model/names.js";
import type { FieldError } from "../model/result.js";
import { closest } from "../model/spelling.js";
import { cureForIssue } from "./cures.js";
import type { LinePosition, ParsedDocument, Path } from "./documents.js";
import { reviewGates } from "./gates.js";
import { errandKinds } from "./kinds/errand.js";
import { furikoKinds } from "./kinds/furiko.js";
import { keptnKinds } from "./kinds/keptn.js";
import { quarksKinds } from "./kinds/quarks.js";
import type { CheckContext, ManifestKind } from "./manifest-kind.js";
import { conform, type Report, shapeOf } from "./shapes.js";

export interface Finding extends Partial<LinePosition> {
  readonly file: string;
  readonly severity: "error" | "warning";
  /** Such as `Errand backup`. */
  readonly object?: string;
  readonly field?: string;
  readonly message: string;
}

/** One object of a file. */
export interface ManifestEntry {
  readonly label: string;
  /** Absent if it is none of ours. */
  readonly kind?: ManifestKind;
  /** With its defaults. Absent unless its fields are sound. */
  readonly object?: KubeObject;
  /** As it is written, if it is none of ours and has a name. Nothing but its name and namespace can be relied on. */
  readonly foreign?: KubeObject;
  /** No error was found in it. */
  readonly isSound: boolean;
  /** A finding about it, placed at the error's field. */
  about(error: FieldError, severity: Finding["severity"]): Finding;
}

export interface ManifestFile {
  readonly file: string;
  /** An `object` comes from no file, so its fields have no line or column. */
  readonly documents: readonly (ParsedDocument | { readonly kind: "object"; readonly value: unknown })[];
}

export interface Inspection {
  readonly entries: readonly ManifestEntry[];
  readonly findings: readonly Finding[];
  readonly context: CheckContext;
}

const UNSTORED = { uid: "", resourceVersion: "", creationTimestamp: "" };
const shapeFor = perObject(shapeOf);

export function inspect(sources: readonly ManifestFile[], namespace: string, now: number): Inspection {
  const findings: Finding[] = [];
  const read: (Omit<ManifestEntry, "isSound"> & { value: unknown; found: Finding[]; report: Report })[] = [];
  for (const { file, documents } of sources) {
    for (const document of documents) {
      if (document.kind === "malformed")
        findings.push({ file, ...document.at, severity: "error", message: document.message });
      else {
        for (const { value, base } of objectsIn(document.value, [])) {
          const label = labelOf(value);
          const at = (path: Path, message: string, severity: Finding["severity"]): Finding => ({
            file,
            ...(document.kind === "value" && document.locate([...base, ...path])),
            severity,
            object: label,
            field: fieldName(path),
            message,
          });
          const about: ManifestEntry["about"] = ({ field, detail }, severity) => at(pathOf(field), detail, severity);
          const found: Finding[] = [];
          const report: Report = (path, message, severity = "error") => found.push(at(path, message, severity));
          read.push({ label: label ?? "", about, value, found, report, ...readObject(value, namespace, report) });
        }
      }
    }
  }
  const context = { now, objects: read.flatMap(({ object }) => object ?? []) };
  const entries = read.map(({ value, found, report, ...entry }): ManifestEntry => {
    const { kind, object, about } = entry;
    const { problems = [], warnings = [] } = (object && kind?.review?.(object, context)) ?? {};
    for (const problem of problems) if (problem) found.push(about(problem, "error"));
    for (const warning of warnings) found.push(about(warning, "warning"));
    reviewGates(value, namespace, context, report);
    for (const finding of found) findings.push(finding);
    return { ...entry, isSound: found.every(({ severity }) => severity !== "error") };
  });
  const order = sources.map(({ file }) => file);
  findings.sort((a, b) => order.indexOf(a.file) - order.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0));
  return { entries, findings, context };
}

/** A list stands for its items. Those of a typed list, as the API server sends it, have no kind of their own. */
function objectsIn(value: unknown, base: Path): { value: unknown; base: Path }[] {
  if (!isRecord(value) || typeof value.kind !== "string" || !value.kind.endsWith("List") || !("items" in value))
    return [{ value, base }];
  const implied = value.kind === "List" ? {} : { apiVersion: value.apiVersion, kind: value.kind.slice(0, -4) };
  const items: unknown[] = [value.items ?? []].flat();
  return items.flatMap((item, i) => objectsIn(isRecord(item) ? { ...implied, ...item } : item, [...base, "items", i]));
}

function labelOf(value: unknown): string | undefined {
  if (!isRecord(value) || typeof value.kind !== "string") return undefined;
  const name = isRecord(value.metadata) ? (value.metadata.name ?? value.metadata.generateName) : undefined;
  return (typeof name === "string" ? `${value.kind} ${name}` : value.kind).slice(0, 300);
}

/** Splits a field such as `spec.steps[2].env["a.b"]`. */
function pathOf(field: string): Path {
  return field.match(/"[^"]*"|[^.[\]]+/g)?.map((step) => step.replaceAll('"', "")) ?? [];
}

function fieldName(path: Path): string | undefined {
  const steps = path.map(String).map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step.slice(0, 100)}`));
  return steps.join("").replace(/^\./, "") || undefined;
}

function readObject(
  value: unknown,
  namespace: string,
  report: Report,
): Pick<ManifestEntry, "kind" | "object" | "foreign"> {
  const kind = kindOf(value, report);
  if (!kind) return { foreign: foreignObject(value, namespace) };
  const reported = new Set<string | undefined>();
  const once: Report = (path, message, severity) => {
    if (!reported.has(fieldName(path))) report(path, message, severity);
    if (severity !== "warning") reported.add(fieldName(path));
  };
  const conformed = conform(value, shapeFor(kind), [], once);
  const { metadata: given, spec, status } = isRecord(conformed) ? conformed : {};
  const metadata = isRecord(given) ? given : {};
  const name = String(metadata.name ?? metadata.generateName ?? "");
  const bare = metadata.name === undefined ? name.replace(/[-.]+$/, "") : name;
  if (given && !name) once(["metadata", "name"], "is missing");
  else if (given && !isObjectName(bare)) {
    once(
      ["metadata", "name"],
      "must be at most 253 lower-case letters, digits, - and ., with a letter or digit at each end",
    );
  }
  const parsed = kind.schema?.safeParse({ spec }, { reportInput: true });
  for (const issue of parsed?.error?.issues ?? []) once(issue.path, cureForIssue(issue));
  if (reported.size > 0) return { kind };
  const stored = { ...UNSTORED, name: bare, namespace: String(metadata.namespace || namespace) };
  const fields = isRecord(parsed?.data) ? parsed.data : { spec };
  return {
    kind,
    object: { ...fields, apiVersion: kind.apiVersion, kind: kind.kind, metadata: { ...metadata, ...stored }, status },
  };
}

function foreignObject(value: unknown, namespace: string): KubeObject | undefined {
  if (!isRecord(value) || !isRecord(value.metadata) || typeof value.metadata.name !== "string") return undefined;
  const address = { name: value.metadata.name, namespace: String(value.metadata.namespace || namespace) };
  const metadata = { ...value.metadata, ...UNSTORED, ...address };
  return { ...value, apiVersion: String(value.apiVersion), kind: String(value.kind), metadata };
}

/** Undefined for someone else's kind, and for a typo in the name of one of ours. */
function kindOf(value: unknown, report: Report): ManifestKind | undefined {
  const { apiVersion, kind } = isRecord(value) ? value : {};
  if (typeof apiVersion !== "string" || typeof kind !== "string") {
    const cure = Array.isArray(value) ? "Part objects with ---, or put them in a List" : "It needs apiVersion and kind";
    report([], `this is not a Kubernetes object. ${cure}`);
    return undefined;
  }
  const exact = MANIFEST_KINDS.find((it) => it.apiVersion === apiVersion && it.kind === kind);
  if (exact) return exact;
  const groupOf = (text: string): string => text.replace(/\/.*/s, "");
  const namesakes = MANIFEST_KINDS.filter((it) => it.kind === kind);
  const group = closest(
    groupOf(apiVersion),
    namesakes.map((it) => groupOf(it.apiVersion)),
  );
  const version = namesakes.find((it) => groupOf(it.apiVersion) === group || apiVersion === "v1")?.apiVersion;
  // A group such as Keptn's has other kinds too, which are not ours.
  const meant = closest(
    kind,
    MANIFEST_KINDS.filter((it) => it.apiVersion === apiVersion).map((it) => it.kind),
  );
  if (version) report(["apiVersion"], `no ${kind} is served there. Did you mean ${version}?`);
  else if (meant && Math.abs(meant.length - kind.length) <= 2) report(["kind"], `unknown kind. Did you mean ${meant}?`);
  else if (!/^[A-Za-z\d-]+$/.test(kind)) report(["kind"], "must be plain letters and digits. Type it again");
  return undefined;
}

/** Every kind that can be checked offline. */
const MANIFEST_KINDS: readonly ManifestKind[] = [
  ...errandKinds,
  { ...jobs, embedded: { spec: "JobSpec" } },
  { ...cronJobs, embedded: { spec: "CronJobSpec" } },
  ...quarksKinds,
  ...keptnKinds,
  ...furikoKinds,
];
