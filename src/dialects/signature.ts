/** Tells the runs that a definition made from those that a user dressed up as such. */
import { isAhead } from "../engine/cursors.js";
import type { KubeObject, Manifest } from "../kube/objects.js";
import type { Memory } from "../model/definition.js";
import { SIGNATURE_ANNOTATION } from "../model/marks.js";
import type { Trigger } from "../model/run.js";
import type { OwnedRun } from "./dialect.js";
import type { World } from "./world.js";

export function sign(run: Manifest, definition: KubeObject, trigger: Trigger, world: World): Manifest {
  const annotations = { ...run.metadata.annotations, [SIGNATURE_ANNOTATION]: signatureOf(definition, trigger, world) };
  return { ...run, metadata: { ...run.metadata, annotations } };
}

/** A run that lives in its definition's status needs no signature: users do not write status. */
export function isSigned({ metadata }: KubeObject, definition: KubeObject, trigger: Trigger, world: World): boolean {
  if (metadata.uid === definition.metadata.uid) return true;
  return metadata.annotations?.[SIGNATURE_ANNOTATION] === signatureOf(definition, trigger, world);
}

/** Sets `signed` where it matters: on a run that would move a cursor. */
export function verified(run: OwnedRun, definition: KubeObject, memory: Memory, world: World): OwnedRun {
  return isAhead(run, memory) && isSigned(run.object, definition, run.trigger, world) ? { ...run, signed: true } : run;
}

function signatureOf({ metadata }: KubeObject, { sequence, slot }: Trigger, world: World): string {
  return world.digest(`trigger ${metadata.uid} ${sequence} ${slot}`);
}
