/** An Errand restarts a Deployment, which its users meanwhile scale, pause, replace and delete. */
import type { Json } from "../../support/cluster.js";
import { errand } from "../../support/manifests.js";
import { DEPLOYMENTS, isA } from "../cluster/resources.js";
import { endingOf, isByOperator } from "../invariants.js";
import type { Workload } from "../tenant.js";
import { ask, deleteSomehow, someRun } from "./common.js";

const [NAME, TARGET] = ["bounce", "frontend"];

const restartOf = ({ spec }: Json): string | undefined =>
  spec.template.metadata.annotations?.["errand.dev/restarted-by"];

export const restarts: Workload = (tenant) => {
  const { random } = tenant;
  const patched = new Set<string>();
  const rolledOut = new Set<string>();
  const target = (): Json => tenant.get(DEPLOYMENTS, TARGET);
  /** As a tool does that keeps no field but its own. */
  const replace = (): void => {
    const labels = { app: TARGET };
    const spec = { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: {} } };
    tenant.apply({ ...DEPLOYMENTS, metadata: { name: TARGET }, spec });
  };
  const retry = { maxAttempts: random.pick([1, 2]), delay: "1s" };
  replace();
  tenant.apply(errand(NAME, { restart: [{ kind: DEPLOYMENTS.kind, name: TARGET }], retry }));
  return {
    actions: {
      ask: [6, () => ask(tenant, NAME), 2],
      scale: [2, () => tenant.patch(target(), { spec: { replicas: random.between(0, 3) } })],
      pauseOrResume: [1, () => tenant.patch(target(), { spec: { paused: random.chance(0.3) } })],
      replace: [2, replace],
      deleteTarget: [0.3, () => tenant.delete(target())],
      cancel: [0.5, () => tenant.patch(someRun(tenant, NAME), { spec: { cancel: true } })],
      deleteRun: [0.5, () => deleteSomehow(tenant, someRun(tenant, NAME))],
    },
    leave: () => tenant.patch(target(), { spec: { paused: false } }),
    observe(change) {
      const { before, after } = change;
      if (isA(DEPLOYMENTS, after) && after.metadata.name === TARGET) {
        const attempt = restartOf(after);
        if (attempt && isByOperator(change)) {
          if (patched.has(attempt)) tenant.fail("Restarts", after, `was restarted twice by ${attempt}`);
          if (before.spec.paused) tenant.fail("Restarts", after, "was restarted while it was paused");
          patched.add(attempt);
        }
        const { observedGeneration, updatedReplicas } = after.status ?? {};
        if (attempt && observedGeneration === after.metadata.generation && updatedReplicas === after.spec.replicas)
          rolledOut.add(attempt);
      }
      if (after?.spec?.errand !== NAME || endingOf(change) !== "Succeeded") return;
      if (![...rolledOut].some((attempt) => attempt.startsWith(`${after.metadata.name}-`)))
        tenant.fail("Restarts", after, "succeeded, but no restart of it had rolled out");
    },
  };
};
