/** Errands under an ErrandPolicy with a limit of 1 and a freeze. People ask for runs and for backfills. */
import { errandFor } from "../../faults/rig/manifests.js";
import { endingOf, isStartOf } from "../invariants.js";
import { SECOND, timestamp } from "../scheduler.js";
import type { Workload } from "../tenant.js";
import { ask, deleteSomehow, deleteSomePod, someRun, someTask } from "./common.js";

const NAMES = ["dump-orders", "dump-users", "dump-stock"];
const DAY = 24 * 3600 * SECOND;

export const policies: Workload = (tenant) => {
  const { random } = tenant;
  const labels = { fleet: tenant.namespace };
  const from = (Math.ceil(tenant.now / SECOND) + random.between(5, 60)) * SECOND;
  const until = from + random.between(5, 40) * SECOND;
  const freezes = [{ name: "release", from: timestamp(from), until: timestamp(until) }];
  const policy = tenant.share({
    apiVersion: "errand.dev/v1",
    kind: "ErrandPolicy",
    spec: { selector: { matchLabels: labels }, limit: 1, freezes },
  });
  for (const name of NAMES) {
    // The checker holds tasks that name one `exclusive` to one at a time, and only the policy can make it so.
    const task = { ...someTask(tenant, name), takesMs: random.pick([50, 1000]), exclusive: "policy" };
    const concurrency = { policy: random.pick(["Allow", "Queue", "Skip", "Replace"]), maxQueued: 3 };
    const manifest = errandFor(task, { concurrency });
    tenant.apply({ ...manifest, metadata: { ...manifest.metadata, labels } });
  }
  const some = (): string => random.pick(NAMES);
  // A policy is in force from when its status shows that the operator has read it.
  const request = (spec = {}): void => {
    if (policy()?.status.observedGeneration > 0) ask(tenant, some(), spec);
  };
  const pastSlot = (): string => timestamp((Math.floor(tenant.now / DAY) - random.between(1, 30)) * DAY);
  tenant.busyUntil = Math.max(tenant.busyUntil, until);
  return {
    actions: {
      ask: [5, () => request(), 3],
      askDespiteFreeze: [1, () => request({ overrideFreeze: true })],
      backfill: [1, () => request({ backfill: true, scheduledTime: pastSlot() }), 4],
      cancel: [1, () => tenant.patch(someRun(tenant, some()), { spec: { cancel: true } })],
      deleteRun: [1, () => deleteSomehow(tenant, someRun(tenant, some()))],
      deletePod: [1, () => deleteSomePod(tenant, some())],
    },
    observe(change) {
      const { after } = change;
      if (!NAMES.includes(after?.spec?.errand)) return;
      const startedAt = Date.parse(after.status.startTime);
      if (isStartOf(after.spec.errand, change) && !after.spec.overrideFreeze && startedAt >= from && startedAt < until)
        tenant.fail("Policies", after, "started during a freeze");
      if (after.spec.backfill && endingOf(change) === "Skipped")
        tenant.fail("Policies", after, `is a backfill, and was skipped: ${after.status.reason}`);
    },
  };
};
