/** The dangers that every takeover shares. */

import type { Crd } from "../../api/crd.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Danger } from "./handover/handover.js";
import { type StoredCrd, titleOf } from "./resources.js";

/** `owned` are the CRDs, and the namespaces that hold their objects. */
export function helmDangers(owned: readonly KubeObject[]): Danger[] {
  return owned.flatMap((object) => {
    const { annotations = {} } = object.metadata;
    const { "meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": namespace } = annotations;
    if (!release || annotations["helm.sh/resource-policy"] === "keep") return [];
    const message =
      `The Helm release ${namespace}/${release} owns ${titleOf(object)}, so uninstalling it would delete the stored objects. ` +
      `If that is the old operator's release, make Helm forget it instead: kubectl -n ${namespace} delete secret -l owner=helm,name=${release}`;
    return { message };
  });
}

export function versionDangers(ours: Crd, stored: StoredCrd): Danger[] {
  const unknown = stored.status?.storedVersions?.filter(
    (version) => !ours.spec.versions.some(({ name }) => name === version),
  );
  return (unknown ?? []).map((version) => ({
    message: `The CRD ${ours.metadata.name} has objects stored as ${version}, which Errand does not serve. Migrate them first`,
    blocks: true,
  }));
}
