import { chmod, mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onRealKubelet } from "./environment.js";
import type { Namespace } from "./namespace.js";

/** Stands in for a provisioner, which the real kubelet's cluster lacks: gives the namespace's one claim a volume. */
export async function provision(ns: Namespace): Promise<void> {
  const [claim] = await ns.until(
    () => ns.list("PersistentVolumeClaim"),
    ({ length }) => length === 1,
  );
  if (!onRealKubelet) return;
  const path = await mkdtemp(join(process.env.CLUSTER_DIR ?? tmpdir(), "volume-"));
  // Unlike a hostPath, a local volume is given to the pod's fsGroup.
  await chmod(path, 0o755);
  const { namespace, name, uid } = claim.metadata;
  const anyNode = [{ matchExpressions: [{ key: "kubernetes.io/hostname", operator: "Exists" }] }];
  const spec = {
    capacity: claim.spec.resources.requests,
    accessModes: claim.spec.accessModes,
    claimRef: { namespace, name, uid },
    local: { path },
    nodeAffinity: { required: { nodeSelectorTerms: anyNode } },
  };
  await ns.create({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name: ns.name }, spec });
}
