/** The changes of a takeover. Each is listed only while it is needed, so a second run goes on where one stopped. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Crd } from "../../api/crd.js";
import type { Client } from "../../kube/client/client.js";
import { type Deployment, deployments, LIVE_PODS, pods } from "../../kube/objects.js";
import { sameJson } from "../../model/json.js";
import { selectorText } from "../../model/selector.js";
import { MINUTE } from "../../model/time.js";
import type { Retirement } from "./handover/handover.js";
import { crds, mutatingWebhooks, type StoredCrd, titleOf, validatingWebhooks } from "./resources.js";

const STOP_WITHIN_MS = 5 * MINUTE;
const POLL_MS = 250;

export interface PlanStep {
  readonly description: string;
  perform(): Promise<unknown>;
}

export async function retirementSteps(
  client: Client,
  retirement: Retirement,
  found: readonly Deployment[],
): Promise<PlanStep[]> {
  if (retirement.kind === "stop") {
    return (
      await Promise.all(found.filter(retirement.matches).map((deployment) => stopSteps(client, deployment)))
    ).flat();
  }
  const named = [
    [mutatingWebhooks, retirement.mutating],
    [validatingWebhooks, retirement.validating],
  ] as const;
  const steps = named.map(async ([resource, name]): Promise<PlanStep[]> => {
    const webhooks = await client.get(resource, { namespace: "", name });
    if (!webhooks) return [];
    const description = `Delete ${titleOf(webhooks)}, which would refuse requests once its server has stopped`;
    return [{ description, perform: () => client.delete(resource, webhooks.metadata, { uid: webhooks.metadata.uid }) }];
  });
  return (await Promise.all(steps)).flat();
}

async function stopSteps(client: Client, deployment: Deployment): Promise<PlanStep[]> {
  if (deployment.spec?.replicas === 0 && !(await hasPods(client, deployment))) return [];
  const perform = async (): Promise<void> => {
    await client.patch(deployments, deployment.metadata, { spec: { replicas: 0 } });
    const deadline = performance.now() + STOP_WITHIN_MS;
    while (await hasPods(client, deployment)) {
      if (performance.now() > deadline) {
        throw new Error(`the pods of ${titleOf(deployment)} have not stopped. See to that, and run this again`);
      }
      await sleep(POLL_MS);
    }
  };
  return [{ description: `Scale ${titleOf(deployment)} to zero, and wait until its pods have stopped`, perform }];
}

/** By name as well as by label, because a chart may give several Deployments the same selector. */
async function hasPods(client: Client, { metadata: { namespace, name }, spec }: Deployment): Promise<boolean> {
  const labelSelector = selectorText(spec?.selector);
  const live = await client.list(pods, {
    namespace,
    labelSelector,
    fieldSelector: LIVE_PODS,
  });
  return live.some(({ metadata: { ownerReferences, labels } }) =>
    ownerReferences?.some((owner) => owner.name === `${name}-${labels?.["pod-template-hash"]}`),
  );
}

/** In place: deleting a CRD would delete its objects. */
export function crdSteps(client: Client, ours: Crd, stored: StoredCrd): PlanStep[] {
  const { name } = ours.metadata;
  if (sameJson(stored.spec.versions, ours.spec.versions) && stored.spec.conversion?.strategy !== "Webhook") return [];
  const operations = [
    { op: "test", path: "/metadata/uid", value: stored.metadata.uid },
    { op: "replace", path: "/spec", value: ours.spec },
  ];
  const description = `Update the schema of the CRD ${name}, keeping its objects`;
  return [{ description, perform: () => client.patch(crds, stored.metadata, operations, { type: "json" }) }];
}
