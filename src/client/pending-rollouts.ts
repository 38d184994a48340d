/** The rollouts that an Errand has yet to run for. The operator tells of one only once it is complete. */
import { errands } from "../api/errand/resources.js";
import { hasGivenUp, hasNoReplicas, ROLLING, type Rolling, rolloutLeft, rolloutOf } from "../engine/observe/rollout.js";
import type { Client } from "../kube/client/client.js";
import type { Address } from "../kube/objects.js";
import { own } from "../model/json.js";
import { workloadLabel } from "../model/rollout.js";
import { statusMemory } from "../model/stored/status.js";
import { isSameRollout } from "../model/trigger-inputs.js";

export interface PendingRollout {
  readonly message: string;
  /** Its controller has given up on it. */
  readonly hasFailed: boolean;
}

export async function pendingRollouts(client: Client, at: Address): Promise<PendingRollout[]> {
  const errand = await client.get(errands, at);
  const { rollouts } = (errand && statusMemory.decodeOrSkip(errand)) ?? {};
  const pending = (errand?.spec.triggers.afterRollout ?? []).map(async (ref) => {
    const workload = await client.get(ROLLING[ref.kind], { ...at, name: ref.name });
    const label = workloadLabel(ref);
    return (workload && pendingRollout(label, workload, own(rollouts, label))) ?? [];
  });
  return (await Promise.all(pending)).flat();
}

/** `served` is the rollout that the Errand last ran for. */
export function pendingRollout(label: string, workload: Rolling, served?: string): PendingRollout | undefined {
  if (hasNoReplicas(workload) || (served && isSameRollout(served, rolloutOf(workload)))) return undefined;
  const message = `${label} ${rolloutLeft(workload) ?? "has rolled out, and the run for that has yet to start"}`;
  return { message, hasFailed: hasGivenUp(workload) };
}
