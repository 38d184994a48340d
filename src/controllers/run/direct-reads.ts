import { redactPod } from "../../engine/observe/redact.js";
import type { Workload } from "../../engine/run/workload.js";
import { isA, pods, type Resource } from "../../kube/objects.js";
import { settleAll } from "../../runtime/calls.js";
import type { ReconcileContext } from "../context.js";

/** Beyond this, as when a wide run is canceled before it has its pods, one list costs less than a read for each. */
const MAX_SINGLE_READS = 32;
/** Metadata can be large, since it has the annotations. */
const PAGE_SIZE = 50;

/** Asks the API server for each of these workloads. */
export async function readDirectly(
  { client, cache }: ReconcileContext,
  resource: Resource<Workload>,
  namespace: string,
  names: readonly string[],
): Promise<(readonly [name: string, workload: Workload | undefined])[]> {
  const absent = new Set(names.length > MAX_SINGLE_READS ? names : []);
  if (absent.size > 0) {
    for await (const { items } of client.pages(resource, { namespace, metadataOnly: true, pageSize: PAGE_SIZE })) {
      for (const { metadata } of items) absent.delete(metadata.name);
    }
  }
  const read = async (name: string): Promise<Workload | undefined> => {
    const workload = absent.has(name) ? undefined : await cache.read(resource, { namespace, name });
    return isA(pods, workload) ? redactPod(workload) : workload;
  };
  return settleAll(names.map(async (name) => [name, await read(name)] as const));
}
