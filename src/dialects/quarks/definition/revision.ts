/**
 * What `updateOnConfigChange` compares. There is a part for each reference, under the name written in the spec, and
 * that of a versioned Secret begins with the version it resolved to. The template itself is no part of it.
 */

import type { OutputFile } from "../../../api/quarks/frozen-work.js";
import { CONTAINER_LABEL, type QuarksJob, strategyOf } from "../../../api/quarks/resources.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { extraction } from "../../../model/cluster-reader.js";
import { statusErrand } from "../../../model/stored/status.js";
import { type Revision, UNKNOWN_PART } from "../../../model/trigger-inputs.js";
import { extractFrom, inputDigests, inputLabel, isInputOf, type Reference } from "../../../workload/inputs.js";
import { splitVersion } from "../outputs/versions.js";
import { asSubdomain } from "../run/names.js";
import { type Resolved, resolve, writtenReferences } from "../run/references.js";
import { workOf } from "../spec.js";

/** Lists the other parts. It is there only while changes count, so that switching them on runs nothing. */
const NAMES = "The list of references";
const ABSENT = "absent";
const OWN_OUTPUT = "own output";
const PRODUCER = extraction("producer", ({ metadata }) => ({ container: metadata.labels?.[CONTAINER_LABEL] }));

export function watchesConfig(object: QuarksJob): boolean {
  const strategy = strategyOf(object);
  return object.spec?.updateOnConfigChange === true && (strategy === "once" || strategy === "done");
}

export function revisionOf(object: QuarksJob, cluster: ClusterReader): Revision {
  const { keyId } = cluster;
  if (!watchesConfig(object)) return { keyId, parts: {} };
  const work = workOf(object.spec);
  // A broken spec says nothing about its references, so the baseline stays until it is mended.
  if (work.kind !== "ok") return statusErrand.decodeOrSkip(object)?.memory?.served?.revision ?? { keyId, parts: {} };
  const { job, files } = work.value;
  const references = writtenReferences(job.template.spec).filter(isInputOf(job.template));
  const parts = references.map((it) => [inputLabel(it), partOf(it, files, object.metadata.namespace, cluster)]);
  return { keyId, parts: { [NAMES]: `[${references.map(inputLabel).sort()}]`, ...Object.fromEntries(parts) } };
}

function partOf(written: Reference, files: readonly OutputFile[], namespace: string, cluster: ClusterReader): string {
  const resolved = resolve(written, namespace, cluster);
  if (resolved.kind !== "ok") return UNKNOWN_PART;
  const reference = resolved.value;
  const producer = extractFrom(reference, namespace, cluster, PRODUCER, null);
  const digest = inputDigests([reference], namespace, cluster)[inputLabel(reference)];
  if (!producer) return reference.optional ? ABSENT : UNKNOWN_PART;
  if (files.some((file) => produces(file, reference, producer.container))) return OWN_OUTPUT;
  return `${reference.version ?? ""}:${digest}`;
}

function produces(file: OutputFile, { kind, name }: Resolved, producer: string | undefined): boolean {
  const base = file.versioned ? splitVersion(name)?.prefix : name;
  if (kind !== "Secret" || base === undefined || producer !== file.labels[CONTAINER_LABEL]) return false;
  const target = asSubdomain(file.name);
  return file.fanOut ? base.startsWith(`${target}-`) : base === target;
}

/** Whether the difference between two revisions calls for a run. */
export function isConfigChange({ parts: before }: Revision, { parts: after }: Revision): boolean {
  if (!before[NAMES] || !after[NAMES]) return false;
  const [oldLabels, labels] = [labelsIn(before[NAMES]), labelsIn(after[NAMES])];
  const higher = (label: string): string | undefined => oldLabels.find((old) => isLower(label, old));
  const downgraded = labels.some((label) => !oldLabels.includes(label) && higher(label));
  if (before[NAMES] !== after[NAMES] && !downgraded) return true;
  return labels.some((label) => {
    const old = oldLabels.includes(label) ? label : higher(label);
    return old !== undefined && isNewContent(before[old] ?? UNKNOWN_PART, after[label] ?? UNKNOWN_PART);
  });
}

function labelsIn(list: string): string[] {
  return list.slice(1, -1).split(",");
}

function isLower(label: string, other: string): boolean {
  const [a, b] = [splitVersion(label), splitVersion(other)];
  return a !== undefined && a.prefix === b?.prefix && a.version < b.version;
}

function isNewContent(before: string, after: string): boolean {
  if (before === after || after === UNKNOWN_PART || after === OWN_OUTPUT) return false;
  const [from, to] = [versionIn(before), versionIn(after)];
  if (to === undefined) return before !== UNKNOWN_PART;
  // Neither a first version nor a return to an older one is news.
  return from === undefined ? to > 1 : to >= from;
}

function versionIn(part: string): number | undefined {
  const digits = /^(\d+):/.exec(part)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
