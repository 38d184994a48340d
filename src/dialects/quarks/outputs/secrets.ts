/** The write, if any, that gives a Secret some content. Once that write is done, asking again gives none. */

import { KIND_LABEL, type QuarksJob, SOURCE_ANNOTATION, VERSION_LABEL } from "../../../api/quarks/resources.js";
import { controlledBy, type ObjectMeta, type Secret, secrets } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { own, replacingKeys, type Strings, sameJson } from "../../../model/json.js";
import { isObjectName } from "../../../model/names.js";
import { ok, type Result } from "../../../model/result.js";
import type { StoredOutput } from "../../../model/run.js";
import { create, patch, type Write } from "../../../model/write.js";
import { refuse, type SecretContent } from "./files.js";
import { latestVersion, VERSIONED_KIND, versionName } from "./versions.js";

export const OUTPUT_REFUSED = "OutputRefused";

export interface SecretWrite {
  readonly write?: Write;
  readonly stored: StoredOutput;
}

export function writeOf(object: QuarksJob, content: SecretContent, cluster: ClusterReader): Result<SecretWrite> {
  if (!isObjectName(content.name)) return badName(content, content.name);
  return content.from.versioned ? nextVersion(object, content, cluster) : replacement(object, content, cluster);
}

function replacement(
  { metadata: { namespace } }: QuarksJob,
  content: SecretContent,
  cluster: ClusterReader,
): Result<SecretWrite> {
  const { name, data, from } = content;
  const { labels, annotations } = from;
  const stored = storedAs(content);
  const old = cluster.get(secrets, { namespace, name });
  if (!old) return ok({ write: createSecret({ namespace, name, labels, annotations }, data), stored });

  const sameData = sameJson(old.data ?? {}, data);
  if ((old.type ?? "Opaque") !== "Opaque" || (old.immutable && !sameData)) {
    return refuse(from, OUTPUT_REFUSED, `Secret ${name} is immutable or not Opaque. Delete it, or use another name.`);
  }
  const { labels: oldLabels = {}, annotations: oldAnnotations = {}, ownerReferences } = old.metadata;
  if (sameData && sameJson([oldLabels, oldAnnotations], [labels, annotations]) && !ownerReferences)
    return ok({ stored });
  const metadata = {
    labels: replacingKeys(Object.keys(oldLabels), labels),
    annotations: replacingKeys(Object.keys(oldAnnotations), annotations),
    ownerReferences: null,
  };
  const changes = { metadata, data: replacingKeys(Object.keys(old.data ?? {}), data) };
  return ok({ write: patch(secrets, old, changes), stored });
}

function nextVersion(object: QuarksJob, content: SecretContent, cluster: ClusterReader): Result<SecretWrite> {
  const { namespace } = object.metadata;
  const found = latestVersion(content.name, namespace, cluster);
  if (found.kind !== "ok") return refuse(content.from, OUTPUT_REFUSED, found.why.message);
  const latest = found.value ?? 0;
  const previous = cluster.get(secrets, { namespace, name: versionName(content.name, latest) });
  if (previous && holds(previous, content)) return ok({ stored: storedAs(content, previous.metadata.name) });

  const name = versionName(content.name, latest + 1);
  if (!isObjectName(name)) return badName(content, name);
  const taken = cluster.get(secrets, { namespace, name });
  // A true version that the list has yet to show fails the create instead, and the save is worked out again.
  if (taken && !isVersion(taken, latest + 1)) {
    return refuse(content.from, OUTPUT_REFUSED, `Secret ${name} is not labelled as that version. Label or delete it.`);
  }
  const metadata: ObjectMeta = {
    namespace,
    name,
    labels: { ...content.from.labels, [KIND_LABEL]: VERSIONED_KIND, [VERSION_LABEL]: `${latest + 1}` },
    annotations: { ...content.from.annotations, [SOURCE_ANNOTATION]: "created by quarksJob" },
    ownerReferences: [{ ...controlledBy(object), blockOwnerDeletion: false }],
  };
  return ok({ write: createSecret(metadata, content.data), stored: storedAs(content, name) });
}

function isVersion({ metadata: { labels } }: Secret, version: number): boolean {
  return labels?.[KIND_LABEL] === VERSIONED_KIND && Number(labels[VERSION_LABEL]) === version;
}

/** Labels and annotations that others added do not count. */
function holds({ data, metadata }: Secret, content: SecretContent): boolean {
  const includes = (has: Strings | undefined, wanted: Strings): boolean =>
    Object.entries(wanted).every(
      ([key, value]) => [KIND_LABEL, VERSION_LABEL, SOURCE_ANNOTATION].includes(key) || own(has, key) === value,
    );
  return (
    sameJson(data ?? {}, content.data) &&
    includes(metadata.labels, content.from.labels) &&
    includes(metadata.annotations, content.from.annotations)
  );
}

function createSecret(metadata: ObjectMeta, data: Strings): Write {
  return create(secrets, { apiVersion: secrets.apiVersion, kind: secrets.kind, metadata, type: "Opaque", data });
}

function storedAs({ name, data }: SecretContent, version?: string): StoredOutput {
  return { kind: "Secret", name, keys: Object.keys(data).sort(), ...(version && { version }) };
}

function badName({ from }: SecretContent, name: string): Result<never> {
  return refuse(from, OUTPUT_REFUSED, `"${name}" cannot name a Secret. Change its name in outputMap.`);
}
