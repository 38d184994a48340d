import type { Upkeep } from "../dialects/contract/upkeep.js";
import { ApiError, hasStatus } from "../kube/errors.js";
import type { KubeObject } from "../kube/objects.js";
import type { ReconcileContext } from "../runtime/context.js";
import { BOOKKEEPING } from "../runtime/writer.js";

export async function keepUp(
  { reader, writer, recorder, cache }: ReconcileContext,
  upkeep: Upkeep,
  object: KubeObject,
): Promise<undefined> {
  const { writes, events = [], notice, status } = await reader.ask((cluster) => upkeep.review(object, cluster));
  for (const write of writes) {
    await writer.perform(write).catch(async (error: unknown) => {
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
    });
  }
  if (writes.length > 0) recorder.record(object, events);
  if (notice) recorder.recordIfNew(object, notice);
  if (status !== undefined) await writer.setStatus(upkeep.resource, object, status, BOOKKEEPING);
  return undefined;
}
