/** Creates and stops the pods and Jobs of a run. */

import type { Action, Replies } from "../../engine/run/decision.js";
import type { CreateRefusal } from "../../engine/run/progress.js";
import { otherStop, type Stop } from "../../engine/run/stopping.js";
import { isWorkloadOf, resourceOf, type Workload } from "../../engine/run/workload.js";
import { hasStatus } from "../../kube/errors.js";
import { controlledBy, type KubeObject, type Manifest } from "../../kube/objects.js";
import { settleAll } from "../../kube/settle.js";
import { warning } from "../../model/event.js";
import { FINALIZER, GATES_ANNOTATION } from "../../model/marks.js";
import type { Plan } from "../../model/plan.js";
import type { Attempt, Run } from "../../model/run.js";
import type { ReconcileContext } from "../../runtime/context.js";
import { refusalOf } from "../../runtime/refusals.js";
import { withTraceparent } from "../../telemetry/traceparent.js";

/** Undefined if every workload was made and is in the cache, where its news will wake the run. */
export async function createWorkloads(
  context: ReconcileContext,
  object: KubeObject,
  run: Run,
  attempts: readonly Attempt[],
  plan: Plan,
): Promise<Replies | undefined> {
  const { cache, expectations, clock, id } = context;
  const { namespace } = object.metadata;
  const refused = new Map<string, CreateRefusal>();
  const creates = attempts.map(async (attempt) => {
    const result = await createWorkload(context, object, run, attempt, plan);
    if (typeof result === "string") expectations.note(id, attempt.name, { uid: result, at: clock.now() });
    else refused.set(attempt.name, result);
  });
  await settleAll(creates);
  const watched = attempts.every(({ name }) => cache.get(resourceOf(plan.workload), { namespace, name }));
  return watched && refused.size === 0 ? undefined : { createsRefused: refused };
}

/** The workload's UID, or why there is none. */
async function createWorkload(
  { dialect, reader, writer, observer }: ReconcileContext,
  object: KubeObject,
  run: Run,
  attempt: Attempt,
  plan: Plan,
): Promise<string | CreateRefusal> {
  const { workload, support = [] } = await reader.ask((cluster) =>
    dialect.runs.attempt(object, run, run.state.work, attempt, cluster),
  );
  let { resource } = workload;
  try {
    for (const each of support) {
      resource = each.resource;
      await writer.ensure(resource, each.manifest);
    }
    resource = workload.resource;
    const parent = observer.traceparent(dialect, object, run, attempt);
    const manifest = parent ? withTraceparent(workload.manifest, plan.taskContainers, parent) : workload.manifest;
    const made = await writer.ensure(resource, ownedBy(object, run, attempt, manifest), { strict: plan.strict });
    if (isWorkloadOf(attempt, object, made.object)) return made.object.metadata.uid;
    const message = `${resource.kind} ${attempt.name} already exists and belongs to something else`;
    return { reason: "NameTaken", message, final: !made.object.metadata.deletionTimestamp };
  } catch (error) {
    const refusal = refusalOf(resource, error);
    if (!refusal) throw error;
    return refusal;
  }
}

function ownedBy(object: KubeObject, run: Run, { name }: Attempt, manifest: Manifest): Manifest {
  const { annotations, finalizers = [] } = manifest.metadata;
  const gates = run.state.start?.gates.join(",");
  const metadata = {
    ...manifest.metadata,
    name,
    namespace: object.metadata.namespace,
    annotations: gates ? { ...annotations, [GATES_ANNOTATION]: gates } : annotations,
    finalizers: [...new Set([...finalizers, FINALIZER])],
    ownerReferences: [controlledBy(object)],
  };
  return { ...manifest, metadata };
}

/** Falls back on the other way to stop a workload if the API server refuses the usual one. */
export async function stopWorkload(
  context: ReconcileContext,
  run: KubeObject,
  { workload, stop }: Extract<Action, { kind: "stopWorkload" }>,
): Promise<void> {
  try {
    await send(context, stop, workload);
  } catch (error) {
    const other = otherStop(stop, workload);
    // An admission webhook chooses its own status, and one that is down gives 500.
    if (!other || !hasStatus(error, 400, 403, 422, 500)) throw error;
    const way = other.kind === "deadline" ? "Setting a deadline on" : "Deleting";
    const subject = `${workload.kind} ${workload.metadata.name}`;
    const message = `${way} ${subject}, since the usual way to stop it was refused: ${error.message}`;
    context.recorder.record(run, [warning("StopRefused", message)]);
    await send(context, other, workload);
  }
}

async function send({ writer }: ReconcileContext, { kind }: Stop, workload: Workload): Promise<void> {
  const resource = resourceOf(workload);
  const { metadata } = workload;
  const { uid } = metadata;
  switch (kind) {
    case "deadline":
      await writer.patch(resource, metadata, { metadata: { uid }, spec: { activeDeadlineSeconds: 1 } });
      break;
    case "delete":
      await writer.delete(resource, metadata, { uid });
      break;
    case "force":
      await writer.delete(resource, metadata, { uid, gracePeriodSeconds: 0 });
      break;
    case "deleteWithPods":
      await writer.delete(resource, metadata, { uid, propagation: "Foreground" });
  }
}
