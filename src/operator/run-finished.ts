import { BY_OWNER, type World } from "../dialects/world.js";
import { isRecorded } from "../engine/absorb.js";
import { jobs, pods } from "../kube/objects.js";
import { outboxOf } from "../model/outbox.js";
import type { Instant } from "../model/time.js";
import type { OpenRun } from "./open-run.js";
import { release, resourceOf, see, settleAll, stopIfDue, type Workload } from "./workloads.js";
import { BOOKKEEPING } from "./writer.js";

/** Lets go of a finished run and its workloads. Its state is never written again. */
export async function reconcileFinished(open: OpenRun, finishedAt: Instant): Promise<Instant | undefined> {
  const { dialect, session, writer, cache } = open.context;
  const { resource, finalizer } = dialect.runs;
  const { object, controls } = open;
  const kinds = [pods, jobs].filter((kind) => cache.watches(kind));
  // No dependency is recorded: a workload wakes its controller anyway, and finished runs are many.
  const workloads = kinds.flatMap((kind) => cache.list<Workload>(kind, BY_OWNER, object.metadata.uid));
  await settleAll(workloads.map((workload) => letGo(open, workload)));

  if (finalizer && object.metadata.finalizers?.includes(finalizer.name)) {
    const ownsCleanup = finalizer.until === "deleted";
    if (ownsCleanup && open.deleted) await settleAll(workloads.map((workload) => remove(open, workload)));
    const done = !ownsCleanup || (open.deleted && workloads.length === 0);
    if (done && (await session.ask((world) => isOnRecord(open, world)))) {
      await writer.dropFinalizer(resource, object, finalizer.name);
    }
  }

  if (controls.ttlMs === undefined || open.deleted || outboxOf(object).length > 0) return undefined;
  if (finishedAt + controls.ttlMs > open.context.clock.now()) return finishedAt + controls.ttlMs;
  await writer.delete(resource, object.metadata, { ...BOOKKEEPING, uid: object.metadata.uid });
  return undefined;
}

/** A create that timed out can land after its attempt was given up; that workload is stopped. */
async function letGo(open: OpenRun, workload: Workload): Promise<void> {
  const attempt = open.run.state.attempts.find(({ name }) => name === workload.metadata.name);
  if (attempt?.verdict === "stopped") {
    await stopIfDue(open, attempt, await open.context.session.ask((world) => see(workload, [], world)), {
      stopBy: "delete",
    });
  }
  await release(open, workload);
}

async function remove({ context: { writer } }: OpenRun, workload: Workload): Promise<void> {
  const { metadata } = workload;
  if (!metadata.deletionTimestamp) await writer.delete(resourceOf(workload), metadata, { uid: metadata.uid });
}

/** Whether its definition has stored all that it must know of the run, or is no longer there to care. */
function isOnRecord({ context: { dialect }, object, run }: OpenRun, world: World): boolean {
  const { definitions } = dialect;
  const owner = object.metadata.ownerReferences?.find(({ kind }) => kind === definitions?.resource.kind);
  if (!definitions || !owner) return true;
  const stored = world.get(definitions.resource, { namespace: object.metadata.namespace, name: owner.name });
  if (stored?.metadata.uid !== owner.uid || stored.metadata.deletionTimestamp) return true;
  const definition = definitions.read(stored, world);
  return !definition || isRecorded(definitions.memory(stored, world), run, definition, world.now);
}
