/** Seeing, creating, stopping and releasing the pods and Jobs of a run. */
import { BY_OWNER, type World } from "../dialects/world.js";
import type { Observation } from "../engine/observation.js";
import { observeJob } from "../engine/observe-job.js";
import { observePod } from "../engine/observe-pod.js";
import type { Refusal } from "../engine/progress.js";
import { mustStop, otherStop, type Stop, stopJob, stopPod } from "../engine/stopping.js";
import { hasStatus } from "../kube/errors.js";
import {
  controlledBy,
  controllerOf,
  isA,
  type Job,
  jobs,
  type KubeObject,
  type Manifest,
  type Pod,
  pods,
  type Resource,
} from "../kube/objects.js";
import { FINALIZER, GATES_ANNOTATION } from "../model/marks.js";
import { warning } from "../model/notice.js";
import type { Plan } from "../model/plan.js";
import type { Attempt } from "../model/run.js";
import type { Instant } from "../model/time.js";
import { withTraceparent } from "../telemetry/traceparent.js";
import type { OpenRun } from "./open-run.js";
import { refusalOf } from "./refusals.js";

export type Workload = Pod | Job;

export interface Seen {
  readonly workload: Workload;
  readonly observation: Observation;
}

export function resourceOf(workload: Workload | Plan["workload"]): Resource<Workload> {
  return (typeof workload === "string" ? workload : workload.kind) === "Pod" ? pods : jobs;
}

export function see(workload: Workload, taskContainers: readonly string[], world: World): Seen {
  const observation = isA(pods, workload)
    ? observePod(workload, taskContainers)
    : observeJob(workload, world.list(pods, BY_OWNER, workload.metadata.uid), taskContainers);
  return { workload, observation };
}

/** Never a stranger that has the attempt's name. */
export function isWorkloadOf(attempt: Attempt, run: KubeObject, workload: KubeObject): boolean {
  return attempt.uid ? workload.metadata.uid === attempt.uid : controllerOf(workload)?.uid === run.metadata.uid;
}

/** The workload's UID, or why there is none. */
export async function launch(open: OpenRun, attempt: Attempt, plan: Plan): Promise<string | Refusal> {
  const { dialect, session, writer, observer } = open.context;
  const { object, run } = open;
  const { workload, support = [] } = await session.ask((world) =>
    dialect.runs.attempt(object, run, run.state.work, attempt, world),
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
    const made = await writer.ensure(resource, marked(manifest, open, attempt), { strict: plan.strict });
    if (isWorkloadOf(attempt, object, made.object)) return made.object.metadata.uid;
    const message = `${resource.kind} ${attempt.name} already exists and belongs to something else`;
    return { reason: "NameTaken", message, final: !made.object.metadata.deletionTimestamp };
  } catch (error) {
    const refusal = refusalOf(resource, error);
    if (!refusal) throw error;
    return refusal;
  }
}

function marked(manifest: Manifest, { object, run }: OpenRun, { name }: Attempt): Manifest {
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

/** Stops the workload if its attempt's stored verdict calls for that. Gives the time at which to look again. */
export async function stopIfDue(
  open: OpenRun,
  attempt: Attempt,
  { workload, observation }: Seen,
  plan: Pick<Plan, "stopBy" | "forceAfterMs">,
): Promise<Instant | undefined> {
  if (!mustStop(attempt, observation)) return undefined;
  const stop = isA(pods, workload) ? stopPod(workload, plan, open.context.clock.now()) : stopJob(workload);
  if (stop.kind === "wait") return stop.until;
  try {
    await carryOut(open, stop, workload);
  } catch (error) {
    const other = otherStop(stop, workload);
    // An admission webhook chooses its own status, and one that is down gives 500.
    if (!other || !hasStatus(error, 400, 403, 422, 500)) throw error;
    const way = other.kind === "deadline" ? "Setting a deadline on" : "Deleting";
    const message = `${way} ${workload.kind} ${attempt.name}, since the usual way to stop it was refused: ${error.message}`;
    open.context.recorder.record(open.object, [warning("StopRefused", message)]);
    await carryOut(open, other, workload);
  }
  return undefined;
}

async function carryOut({ context: { writer } }: OpenRun, { kind }: Stop, workload: Workload): Promise<void> {
  const { metadata } = workload;
  const { uid } = metadata;
  switch (kind) {
    case "deadline":
      await writer.patch(resourceOf(workload), metadata, { metadata: { uid }, spec: { activeDeadlineSeconds: 1 } });
      break;
    case "delete":
      await writer.delete(pods, metadata, { uid });
      break;
    case "force":
      await writer.delete(pods, metadata, { uid, gracePeriodSeconds: 0 });
      break;
    case "deleteWithPods":
      await writer.delete(jobs, metadata, { uid, propagation: "Foreground" });
  }
}

export function release({ context: { writer } }: OpenRun, workload: Workload): Promise<void> {
  return writer.dropFinalizer(resourceOf(workload), workload, FINALIZER);
}

/** Like `Promise.all`, but leaves nothing under way when it fails, so that reconciles of one object never overlap. */
export async function settleAll<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
