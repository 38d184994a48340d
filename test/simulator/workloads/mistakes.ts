/** Objects that cannot work. They must say so (P7), and the other workloads must not notice (P8). */
import { errandFor, fromSecret, onChange } from "../../faults/rig/manifests.js";
import type { Json } from "../../support/cluster.js";
import { conditionOf } from "../../support/manifests.js";
import type { Workload } from "../tenant.js";
import { ask, ERRANDS } from "./common.js";

/** For each Errand, its spec and the condition that must say what is wrong. */
const MISTAKES: Readonly<Record<string, [spec: Json, condition: string]>> = {
  typo: [{ triggers: { schedule: { cron: ["61 * * * *"] } } }, "Stalled"],
  hen: [{ triggers: { after: [{ errand: "egg" }] } }, "Stalled"],
  egg: [{ triggers: { after: [{ errand: "hen" }] } }, "Stalled"],
  starved: [{ triggers: onChange, inputs: [fromSecret("absent")], concurrency: { locks: ["db"] } }, "Reconciling"],
};

export const mistakes: Workload = (tenant) => {
  const names = Object.keys(MISTAKES);
  const edit = (name: string): void => tenant.apply(errandFor({ name, edit: tenant.next() }, MISTAKES[name][0]));
  for (const name of names) edit(name);
  tenant.blocked.add("starved");
  return {
    actions: {
      askForNothing: [1, () => ask(tenant, "nobody")],
      edit: [3, () => edit(tenant.random.pick(names))],
    },
    converged() {
      for (const name of names) {
        const errand = tenant.get(ERRANDS, name);
        const { status, message } = conditionOf(errand, MISTAKES[name][1]) ?? {};
        if (status !== "True" || !message) tenant.fail("P7", errand, "does not say what is wrong");
        if (tenant.executions.some(({ task }) => task.name === name))
          tenant.fail("P1", errand, "ran, though it cannot");
      }
    },
  };
};
