/** Versioned Secrets: `<prefix>-v<N>`, labelled with their kind and number. */

import { KIND_LABEL, VERSION_LABEL } from "../../../api/quarks/resources.js";
import { type KubeObject, secrets } from "../../../kube/objects.js";
import type { ClusterReader, Indexes } from "../../../model/cluster-reader.js";
import { invalid, ok, type Result } from "../../../model/result.js";

export const VERSIONED_KIND = "versionedSecret";

const BY_PREFIX = "quarksPrefix";

export interface VersionedName {
  readonly prefix: string;
  readonly version: number;
}

export function splitVersion(name: string): VersionedName | undefined {
  const [, prefix, digits] = /^(.+)-v(\d+)$/.exec(name) ?? [];
  return prefix === undefined ? undefined : { prefix, version: Number(digits) };
}

export function versionName(prefix: string, version: number): string {
  return `${prefix}-v${version}`;
}

export const versionIndexes: Indexes<KubeObject> = {
  [BY_PREFIX]: {
    keysOf({ metadata }) {
      const split = metadata.labels?.[KIND_LABEL] === VERSIONED_KIND ? splitVersion(metadata.name) : undefined;
      return split ? [`${metadata.namespace}/${split.prefix}`] : [];
    },
  },
};

/** The highest version under exactly this prefix, if there is any. */
export function latestVersion(prefix: string, namespace: string, cluster: ClusterReader): Result<number | undefined> {
  let latest: number | undefined;
  for (const { metadata } of cluster.list(secrets, BY_PREFIX, `${namespace}/${prefix}`)) {
    const label = metadata.labels?.[VERSION_LABEL] ?? "";
    if (!/^\d{1,15}$/.test(label)) {
      return invalid("InvalidVersion", `Secret ${metadata.name} needs a number in its label ${VERSION_LABEL}`);
    }
    latest = Math.max(latest ?? 0, Number(label));
  }
  return ok(latest);
}
