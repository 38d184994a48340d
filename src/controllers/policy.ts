import type { PolicyDialect } from "../dialects/contract/dialect.js";
import { stretchAfter } from "../engine/admission/policies.js";
import { policyGateKey } from "../model/policy.js";
import { earliest, SECOND } from "../model/time.js";
import { BOOKKEEPING } from "../runtime/writer.js";
import type { Reconciler } from "./context.js";

/** Only reports. Runs read their policies themselves. */
export function policyReconciler(dialect: PolicyDialect, install: string): Reconciler {
  return {
    resource: dialect.resource,
    async reconcile({ writer, admission, clock }, object) {
      const [policy, now] = [dialect.read(object), clock.now()];
      const usage = { install, ...admission.queues.cluster.usage(policyGateKey(policy.name)) };
      await writer.setStatus(dialect.resource, object, dialect.render(object, usage, now), BOOKKEEPING);
      const stretches = policy.freezes.flatMap((freeze) => stretchAfter(freeze, now) ?? []);
      return { wakeAt: earliest(stretches.map(({ from, until }) => (from > now ? from : until))), cooldownMs: SECOND };
    },
  };
}
