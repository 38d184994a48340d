/** What an ErrandSet does in one namespace. */

import {
  type Errand,
  type ErrandSet,
  errands,
  SET_APPLIED_ANNOTATION,
  SET_LABEL,
  SET_RECREATED_ANNOTATION,
  SET_SUSPENDED_ANNOTATION,
} from "../api/errand/resources.js";
import type { ErrandSpec } from "../api/errand/spec.js";
import { textOf, WORK_FIELDS } from "../errand/definition/hashed-fields.js";
import { controlledBy, type Namespace } from "../kube/objects.js";
import { canonicalJson, isRecord, mergePatch, own, parseJson, replacingKeys } from "../model/json.js";
import { FINALIZER, hasOurFinalizer } from "../model/marks.js";
import { perObject } from "../model/memoize.js";
import { labelValue, shortHash } from "../model/names.js";
import { selects } from "../model/selector.js";
import { parseTime } from "../model/time.js";
import { create, patch, type Write } from "../model/write.js";

/** A served namespace, and the Errand there that has the set's name. */
export interface SetTarget {
  readonly namespace: Namespace;
  readonly errand?: Errand;
}

/** The value of `SET_SUSPENDED_ANNOTATION`. */
type SetSuspension = "template" | "namespace";

/** The value of `SET_APPLIED_ANNOTATION`, as JSON. */
interface Applied {
  /** Of the whole template. */
  readonly digest?: unknown;
  /** The keys that it had. */
  readonly labels?: unknown;
  readonly annotations?: unknown;
  readonly suspendUntil?: unknown;
}

export function isMember({ metadata }: Errand, set: ErrandSet): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === set.metadata.uid) ?? false;
}

export function matches({ spec }: ErrandSet, { metadata }: Namespace): boolean {
  return selects(spec.namespaceSelector, metadata.labels);
}

/** Whether the set's present template has been written to the member. An admission webhook may have changed it since. */
export function hasTemplate(member: Errand, set: ErrandSet): boolean {
  return appliedTo(member).digest === templateOf(set).digest;
}

const createdIn = perObject(({ status }: ErrandSet) => new Set(Object.values(status?.createdIn ?? {}).flat()));

/** A new member keeps its finalizer until the set's status has its namespace, so that no deletion goes unnoticed. */
export function awaitsRecord(set: ErrandSet | undefined, { namespace, errand }: SetTarget): boolean {
  if (!set || set.metadata.deletionTimestamp || !errand || !isMember(errand, set)) return false;
  return hasOurFinalizer(errand) && !createdIn(set).has(namespace.metadata.uid);
}

/** Undefined if all is as it should be, or if the Errand there is somebody else's. */
export function decideMember(set: ErrandSet, { namespace, errand }: SetTarget): Write | undefined {
  if (set.metadata.deletionTimestamp || namespace.metadata.deletionTimestamp) return undefined;
  if (!errand) return matches(set, namespace) ? newMember(set, namespace) : undefined;
  if (!isMember(errand, set) || errand.metadata.deletionTimestamp) return undefined;
  const changes = matches(set, namespace) ? toTemplate(set, errand) : toSuspended(errand);
  return changes && patch(errands, errand, changes);
}

const templateOf = perObject(({ metadata: { name }, spec: { template } }: ErrandSet) => {
  const { labels = {}, annotations = {} } = template.metadata ?? {};
  const digest = shortHash(canonicalJson(template), 16);
  const applied: Applied = {
    digest,
    labels: Object.keys(labels),
    annotations: Object.keys(annotations),
    suspendUntil: template.spec.triggers.suspendUntil,
  };
  const { once, onChange } = template.spec.triggers;
  return {
    digest,
    keyDigest: once ? shortHash(once.key) : "",
    workDigest: onChange ? shortHash(textOf(template.spec, WORK_FIELDS)) : "",
    labels: { ...labels, [SET_LABEL]: labelValue(name) },
    annotations: { ...annotations, [SET_APPLIED_ANNOTATION]: JSON.stringify(applied) },
  };
});

/** Whoever may edit the member may edit this annotation, so nothing in it is taken on trust. */
const appliedTo = perObject(({ metadata }: Errand): Applied => {
  const applied = parseJson(metadata.annotations?.[SET_APPLIED_ANNOTATION] ?? "{}");
  return isRecord(applied) ? applied : {};
});

function newMember(set: ErrandSet, namespace: Namespace): Write {
  const { spec } = set.spec.template;
  const { labels, annotations, keyDigest, workDigest } = templateOf(set);
  const suspended = spec.triggers.suspend && { [SET_SUSPENDED_ANNOTATION]: "template" satisfies SetSuspension };
  const recreated = createdIn(set).has(namespace.metadata.uid) && {
    [SET_RECREATED_ANNOTATION]: `${keyDigest}.${workDigest}`,
  };
  const metadata = {
    namespace: namespace.metadata.name,
    name: set.metadata.name,
    labels,
    annotations: { ...annotations, ...suspended, ...recreated },
    finalizers: [FINALIZER],
    ownerReferences: [controlledBy(set)],
  };
  return create<Errand>(errands, { apiVersion: errands.apiVersion, kind: errands.kind, metadata, spec });
}

type Changes = { readonly metadata: object; readonly spec?: unknown };

/** The member keeps its spec and its memory, so a label that comes back reruns nothing. */
function toSuspended(member: Errand): Changes | undefined {
  const { suspend, mark } = suspensionOf(member, "namespace");
  if (member.spec.triggers.suspend && mark === markOn(member)) return undefined;
  return { metadata: { annotations: { [SET_SUSPENDED_ANNOTATION]: mark } }, spec: { triggers: { suspend } } };
}

function toTemplate(set: ErrandSet, member: Errand): Changes | undefined {
  const { triggers, ...work } = set.spec.template.spec;
  const { labels, annotations } = templateOf(set);
  const applied = appliedTo(member);
  const { suspend, mark } = suspensionOf(member, triggers.suspend ? "template" : undefined);
  const wanted: ErrandSpec = {
    ...work,
    triggers: { ...triggers, suspend, suspendUntil: suspendUntilOf(member, triggers.suspendUntil) },
  };
  const spec = mergePatch(member.spec, wanted);
  const hasLabels = Object.entries(labels).every(([key, value]) => own(member.metadata.labels, key) === value);
  if (spec === undefined && hasLabels && hasTemplate(member, set) && mark === markOn(member)) return undefined;
  const metadata = {
    labels: replacingKeys(keysIn(applied.labels), labels),
    annotations: {
      ...replacingKeys(keysIn(applied.annotations), annotations),
      [SET_SUSPENDED_ANNOTATION]: mark ?? null,
      ...(asksForNewRun(set, member) && { [SET_RECREATED_ANNOTATION]: null }),
    },
  };
  return { metadata, spec };
}

/** Whether the template has a key or work that the deleted predecessor of this member cannot have run. */
function asksForNewRun(set: ErrandSet, { metadata }: Errand): boolean {
  const [key, work] = metadata.annotations?.[SET_RECREATED_ANNOTATION]?.split(".") ?? [];
  const { keyDigest, workDigest } = templateOf(set);
  return key !== undefined && (![key, ""].includes(keyDigest) || ![work, ""].includes(workDigest));
}

function markOn({ metadata }: Errand): string | undefined {
  return metadata.annotations?.[SET_SUSPENDED_ANNOTATION];
}

/** A suspension without the mark is a person's. The set neither lifts it nor makes it its own. */
function suspensionOf(member: Errand, why: SetSuspension | undefined): { suspend: boolean; mark?: SetSuspension } {
  const byPerson = member.spec.triggers.suspend && markOn(member) === undefined;
  return byPerson ? { suspend: true } : { suspend: why !== undefined, mark: why };
}

/** The later of the template's and a person's. */
function suspendUntilOf(member: Errand, ofTemplate: string | undefined): string | undefined {
  const { suspendUntil } = member.spec.triggers;
  const isPersons = suspendUntil !== appliedTo(member).suspendUntil;
  return isPersons && (parseTime(suspendUntil) ?? 0) > (parseTime(ofTemplate) ?? 0) ? suspendUntil : ofTemplate;
}

function keysIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((key) => typeof key === "string") : [];
}
