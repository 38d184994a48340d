/** Removes the finalizers that an uninstalled operator left, so that nothing is stuck when it is deleted. */

import { errands } from "../../api/errand/resources.js";
import type { Client } from "../../kube/client/client.js";
import { hasStatus } from "../../kube/errors.js";
import { jobs, type KubeObject, pods, type Resource } from "../../kube/objects.js";
import { latestOf, retryOnConflict } from "../../kube/retry.js";
import { isRecord } from "../../model/json.js";
import { FINALIZER } from "../../model/marks.js";
import { isOurGate } from "../../model/scheduling-gate.js";
import { FOREIGN_DIALECTS, loadDialects } from "../../registry.js";
import type { Danger } from "./handover/handover.js";
import { liveLeases } from "./operators.js";
import { titleOf } from "./resources.js";
import type { PlanStep } from "./steps.js";

/** `namespaces` is absent for the whole cluster. */
export async function planRelease(
  client: Client,
  namespaces?: readonly string[],
): Promise<{ dangers: Danger[]; steps: PlanStep[] }> {
  // Which namespaces an operator serves cannot be seen from here, so naming some says that it does not serve those.
  const running = namespaces ? [] : await runningOperators(client);
  const dialects = await loadDialects(FOREIGN_DIALECTS, { collectorImage: "" });
  const kinds: (readonly [Resource, string])[] = [
    [pods, FINALIZER],
    [jobs, FINALIZER],
    [errands, FINALIZER],
    ...dialects.flatMap(({ runs }) => (runs.adoption ? [[runs.resource, runs.adoption.finalizer.name] as const] : [])),
  ];
  const steps: PlanStep[] = [];
  for (const [resource, finalizer] of kinds) {
    for (const namespace of namespaces ?? [undefined])
      steps.push(...(await stepsFor(client, resource, finalizer, namespace)));
  }
  const held = await Promise.all((namespaces ?? [undefined]).map((namespace) => heldPods(client, namespace)));
  return { dangers: [...running, ...held.flat()], steps };
}

async function stepsFor(
  client: Client,
  resource: Resource,
  finalizer: string,
  namespace: string | undefined,
): Promise<PlanStep[]> {
  const steps: PlanStep[] = [];
  const isForeign = finalizer !== FINALIZER;
  try {
    for await (const { items } of client.pages(resource, { namespace, metadataOnly: !isForeign })) {
      for (const object of items.filter(({ metadata }) => metadata.finalizers?.includes(finalizer))) {
        // A finalizer with another operator's name is ours only on what we have served.
        if (isForeign && !(isRecord(object.status) && object.status.errand)) continue;
        steps.push({
          description: `Remove ${finalizer} from ${titleOf(object)}`,
          perform: () => unpin(client, resource, object, finalizer),
        });
      }
    }
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  }
  return steps;
}

function unpin(client: Client, resource: Resource, listed: KubeObject, finalizer: string): Promise<void> {
  const reread = (): Promise<KubeObject | undefined> => latestOf(client, resource, listed);
  return retryOnConflict(listed, reread, ({ metadata: { finalizers = [], resourceVersion } }) => {
    const metadata = { resourceVersion, finalizers: finalizers.filter((other) => other !== finalizer) };
    return client.patch(resource, listed.metadata, { metadata });
  });
}

/** Only reported: a gate stands for work that may not have been done. */
async function heldPods(client: Client, namespace: string | undefined): Promise<Danger[]> {
  const unscheduled = await client.list(pods, { namespace, fieldSelector: "spec.nodeName=" });
  return unscheduled.flatMap((pod) => {
    const gates = (pod.spec.schedulingGates ?? []).filter(isOurGate).map(({ name }) => name);
    const message = `${titleOf(pod)} is held at ${gates.join(", ")}, which only an operator opens. Free it with errand ungate WORKLOAD, and remove the gate from its template`;
    return gates.length > 0 ? { message } : [];
  });
}

async function runningOperators(client: Client): Promise<Danger[]> {
  return (await liveLeases(client)).map(({ metadata: { namespace } }) => ({
    message: `An operator is running in namespace ${namespace}, and could lose or repeat runs without its finalizers. Uninstall it, or name the namespaces that it does not serve with --namespaces`,
    blocks: true,
  }));
}
