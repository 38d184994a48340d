/** Tells the runs that a definition made from those that a user dressed up as such. */

import type { OwnedRun } from "../dialects/contract/definitions.js";
import { isAhead } from "../engine/triggers/cursors.js";
import type { KubeObject, Manifest } from "../kube/objects.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import type { Memory } from "../model/definition.js";
import { SIGNATURE_ANNOTATION } from "../model/marks.js";
import type { Trigger } from "../model/run.js";

export function sign(run: Manifest, definition: KubeObject, trigger: Trigger, cluster: ClusterReader): Manifest {
  const annotations = {
    ...run.metadata.annotations,
    [SIGNATURE_ANNOTATION]: signatureOf(definition, trigger, cluster),
  };
  return { ...run, metadata: { ...run.metadata, annotations } };
}

/** A run that lives in its definition's status needs no signature: users do not write status. */
export function isSigned(
  { metadata }: KubeObject,
  definition: KubeObject,
  trigger: Trigger,
  cluster: ClusterReader,
): boolean {
  if (metadata.uid === definition.metadata.uid) return true;
  return metadata.annotations?.[SIGNATURE_ANNOTATION] === signatureOf(definition, trigger, cluster);
}

/** Sets `signed` where it matters: on a run that would move a cursor. */
export function verified(run: OwnedRun, definition: KubeObject, memory: Memory, cluster: ClusterReader): OwnedRun {
  return isAhead(run, memory) && isSigned(run.object, definition, run.trigger, cluster)
    ? { ...run, signed: true }
    : run;
}

function signatureOf({ metadata }: KubeObject, { sequence, slot }: Trigger, cluster: ClusterReader): string {
  return cluster.digest(`trigger ${metadata.uid} ${sequence} ${slot}`);
}
