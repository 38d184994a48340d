import type { PolicyDialect } from "../dialects/contract/policies.js";
import { stretchAfter } from "../engine/admission/policies.js";
import type { KubeObject } from "../kube/objects.js";
import type { WorkResult } from "../kube/queue/work-queue.js";
import { policyGateKey } from "../model/policy.js";
import { earliest, SECOND } from "../model/time.js";
import type { ReconcileContext } from "./context.js";
import { BOOKKEEPING } from "../runtime/writer.js";

/** Only reports. Runs read their policies themselves. */
export async function reconcilePolicy(
  { writer, queues, clock, install }: ReconcileContext,
  dialect: PolicyDialect,
  object: KubeObject,
): Promise<WorkResult> {
  const [policy, now] = [dialect.read(object), clock.now()];
  const usage = { install, ...queues.cluster.usage(policyGateKey(policy.name)) };
  await writer.setStatus(dialect.resource, object, dialect.render(object, usage, now), BOOKKEEPING);
  const stretches = policy.freezes.flatMap((freeze) => stretchAfter(freeze, now) ?? []);
  return { wakeAt: earliest(stretches.map(({ from, until }) => (from > now ? from : until))), cooldownMs: SECOND };
}
