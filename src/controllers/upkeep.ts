import type { Upkeep } from "../dialects/contract/dialect.js";
import { ApiError, hasStatus } from "../kube/errors.js";
import { jobs, type KubeObject, pods } from "../kube/objects.js";
import type { Write } from "../model/write.js";
import { namespaceIsTerminating } from "../runtime/refusals.js";
import { BOOKKEEPING } from "../runtime/writer.js";
import type { ReconcileContext, Reconciler } from "./context.js";

/** Makes the writes that a dialect wants for an object, apart from its runs. */
export function upkeepReconciler(upkeep: Upkeep): Reconciler {
  return { resource: upkeep.resource, reconcile: (context, object) => keepUp(context, upkeep, object) };
}

async function keepUp(context: ReconcileContext, upkeep: Upkeep, object: KubeObject): Promise<undefined> {
  const { reader, writer, recorder, cache } = context;
  const { writes: due, events = [], notice, status } = await reader.ask((cluster) => upkeep.review(object, cluster));
  const isEarly = context.archive && due.some(isToWorkload) && (await awaitsArchive(context, upkeep, object));
  const writes = isEarly ? due.filter((write) => !isToWorkload(write)) : due;
  for (const write of writes) {
    try {
      await writer.perform(write);
    } catch (error) {
      // The object is about to go with its namespace, which takes nothing new until then.
      if (namespaceIsTerminating(error)) return undefined;
      // The cache had not heard of it, and the retry would otherwise ask for the same create.
      if (write.kind === "create" && hasStatus(error, 409)) {
        await cache.read(write.resource, {
          namespace: object.metadata.namespace,
          name: write.manifest.metadata.name ?? "",
        });
      }
      if (error instanceof ApiError && error.status !== 404 && error.status !== 409) {
        recorder.record(object, upkeep.refused?.(object, error.message) ?? []);
      }
      throw error;
    }
  }
  if (writes.length > 0 && !isEarly) recorder.record(object, events);
  if (notice) recorder.recordIfNew(object, notice);
  if (status !== undefined) await writer.setStatus(upkeep.resource, object, status, BOOKKEEPING);
  return undefined;
}

/** A patch too can end in a pod's deletion, by giving its Job a time to live. */
function isToWorkload({ resource }: Write): boolean {
  return resource === pods || resource === jobs;
}

/** Whether the object holds a finished run whose pods must stay until the archive has their logs. */
async function awaitsArchive(context: ReconcileContext, { resource }: Upkeep, object: KubeObject): Promise<boolean> {
  const { archive, dialect, reader } = context;
  if (!archive || resource !== dialect.runs.resource) return false;
  const run = await reader.ask((cluster) => dialect.runs.read(object, cluster));
  return run?.state.finish !== undefined && archive.holds("finalizer", context, { object, run });
}
