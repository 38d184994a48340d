import type { DefinitionDialect } from "../../dialects/contract/definitions.js";
import { clip } from "../../engine/run/progress.js";
import { hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Memory } from "../../model/definition.js";
import type { ReconcileContext } from "../../runtime/context.js";
import { faultsOf, isInvalid, isMalformed } from "../../runtime/refusals.js";

/** Has the API server validate the workload, which a CRD cannot. Its answer is remembered, so a restart asks nothing. */
export async function withDryRun(
  { reader, client }: ReconcileContext,
  dialect: DefinitionDialect,
  object: KubeObject,
  memory: Memory,
): Promise<Memory> {
  const { generation = 0 } = object.metadata;
  if (memory.checked?.generation === generation) return memory;
  const probe = await reader.ask((cluster) => dialect.dryRun?.probe(object, cluster));
  if (!probe) return memory;
  try {
    await client.create(probe.workload.resource, probe.workload.manifest, { dryRun: true, strict: !probe.lenient });
  } catch (error) {
    if (isMalformed(error)) {
      const problem = clip({ reason: "InvalidTemplate", message: `In ${probe.field}: ${faultsOf(error)}` });
      return { ...memory, checked: { generation, problem } };
    }
    // A quota, a policy or a webhook can relent without an edit. While it refuses, a run says so.
    if (!isInvalid(error) && !hasStatus(error, 403, 500)) throw error;
  }
  return { ...memory, checked: { generation } };
}
