/** Canceling, for an API that has no field for it. */
import { jobs, type KubeObject, type Resource } from "../../kube/objects.js";
import type { Run } from "../../model/run.js";
import { attemptsOf } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { Write } from "../../model/write.js";

/** Its value is the name of the run's Job, so it reaches neither a later run nor a copy of the object. */
const CANCEL_ANNOTATION = "errand.dev/cancel";

export function cancelTime({ metadata }: KubeObject, job: string): Instant | undefined {
  return metadata.annotations?.[CANCEL_ANNOTATION] === job ? 0 : undefined;
}

/** Someone who may not annotate the object may still delete its Job. The run then fails, as when anyone else does. */
export function waysToCancel(resource: Resource, { metadata }: KubeObject, { state }: Run, job: string): Write[] {
  const { namespace, name, uid } = metadata;
  const patch = { metadata: { uid, annotations: { [CANCEL_ANNOTATION]: job } } };
  const annotate: Write = { kind: "patch", resource, at: { namespace, name }, patch };
  const attempt = attemptsOf(state).at(-1);
  if (!attempt?.uid) return [annotate];
  const at = { namespace, name: attempt.name };
  return [annotate, { kind: "delete", resource: jobs, at, uid: attempt.uid, propagation: "Foreground" }];
}
