/** The write that a dialect wants between a run's start and its workload. */
import type { CreateOptions } from "../../kube/api.js";
import { hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Run } from "../../model/run.js";
import type { Creation, Write } from "../../model/write.js";
import { isInvalid } from "../../runtime/refusals.js";
import type { ReconcileContext } from "../context.js";

/** The start is stored, so the workload is still made after a crash here. Throws what its create would. */
export async function writeBeforeWorkload(
  { dialect: { runs }, cache, writer }: ReconcileContext,
  { metadata }: KubeObject,
  run: Run,
  workload: Creation,
  options: CreateOptions,
): Promise<void> {
  const wanted = (): Write | undefined => {
    const object = cache.get(runs.resource, metadata);
    return object?.metadata.uid === metadata.uid ? runs.beforeWorkload?.(object, run) : undefined;
  };
  if (!runs.beforeWorkload || !wanted()) return;
  // The write tells of a workload, so it waits for as long as that would be refused.
  await writer.dryRun(workload, options).catch((error: unknown) => {
    if (!hasStatus(error, 409)) throw error;
  });
  const write = wanted();
  if (!write) return;
  await writer.perform(write, options).catch((error: unknown) => {
    // A policy against the write must not cost the run.
    if (!isInvalid(error) && !hasStatus(error, 403)) throw error;
  });
}
