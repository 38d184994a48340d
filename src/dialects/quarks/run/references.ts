/** The one list of what a pod reads. It decides what triggers a run, what a run waits for, and what the Job names. */
import type { Container, PodSpec, Volume } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { ok, type Result } from "../../../model/result.js";
import { distinctReferences, type Reference, referencesOf } from "../../../workload/inputs.js";
import { latestVersion, splitVersion, versionName } from "../outputs/versions.js";

export interface Resolved extends Reference {
  /** Set if the name was resolved to the latest version. */
  readonly version?: number;
}

/** Each object once, as written. Every key of it counts, read or not. */
export function writtenReferences(pod: PodSpec): Reference[] {
  return distinctReferences(referencesOf(pod));
}

export function resolve(reference: Reference, namespace: string, cluster: ClusterReader): Result<Resolved> {
  const prefix = reference.kind === "Secret" ? splitVersion(reference.name)?.prefix : undefined;
  if (prefix === undefined) return ok(reference);
  const latest = latestVersion(prefix, namespace, cluster);
  if (latest.kind !== "ok") return latest;
  const version = latest.value;
  return ok(version === undefined ? reference : { ...reference, name: versionName(prefix, version), version });
}

/** The pod with every versioned Secret at its latest version. */
export function withLatestVersions(pod: PodSpec, namespace: string, cluster: ClusterReader): Result<PodSpec> {
  const names = new Map<string, string>();
  for (const reference of writtenReferences(pod)) {
    const resolved = resolve(reference, namespace, cluster);
    if (resolved.kind !== "ok") return resolved;
    if (resolved.value.version !== undefined) names.set(reference.name, resolved.value.name);
  }
  return ok(withSecretNames(pod, names));
}

/** The pod with each Secret in `names` under its new name. */
export function withSecretNames(pod: PodSpec, names: ReadonlyMap<string, string>): PodSpec {
  const copy = structuredClone(pod);
  for (const source of namedSecrets([...(copy.initContainers ?? []), ...copy.containers], copy.volumes ?? [])) {
    if (source?.name) source.name = names.get(source.name) ?? source.name;
  }
  for (const { secret } of copy.volumes ?? []) {
    if (secret?.secretName) secret.secretName = names.get(secret.secretName) ?? secret.secretName;
  }
  return copy;
}

function namedSecrets(containers: readonly Container[], volumes: readonly Volume[]): ({ name?: string } | undefined)[] {
  return [
    ...containers.flatMap(({ env }) => env ?? []).map(({ valueFrom }) => valueFrom?.secretKeyRef),
    ...containers.flatMap(({ envFrom }) => envFrom ?? []).map(({ secretRef }) => secretRef),
    ...volumes.flatMap(({ projected }) => projected?.sources ?? []).map(({ secret }) => secret),
  ];
}
