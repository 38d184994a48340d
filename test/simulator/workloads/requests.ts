/** People ask for runs, and meanwhile edit, cancel and delete whatever they can. */
import { outcomeOf } from "../../faults/rig/kinds.js";
import { endingOf } from "../invariants.js";
import { SECOND, timestamp } from "../scheduler.js";
import type { Workload } from "../tenant.js";
import { ask, deleteSomehow, deleteSomePod, ERRANDS, Input, someErrand, someRun, someTask } from "./common.js";

export const requests: Workload = (tenant) => {
  const { random } = tenant;
  const input = new Input(tenant, "settings");
  const names = ["rotate", "vacuum"];
  const some = (): string => random.pick(names);
  const edit = (name: string): void => {
    const shape = random.pick(["plain", "output", "output", "job", "parallel"]);
    const task = { ...someTask(tenant, name), ...(shape === "output" && { writes: `${name}-result`, signs: true }) };
    tenant.apply(
      someErrand(tenant, task, {
        inputs: [input.source],
        asJob: shape === "job" ? { backoffLimit: random.between(0, 1) } : undefined,
        parallel: shape === "parallel" ? { count: 2 } : undefined,
        versions: random.pick([undefined, 2]),
        timeouts: random.pick([{}, {}, {}, { attempt: "2s" }, { run: "3s", queued: "10s" }]),
      }),
    );
  };
  for (const name of names) edit(name);
  return {
    actions: {
      ask: [8, () => ask(tenant, some()), 3],
      askForLater: [
        1,
        () => ask(tenant, some(), { startAfter: timestamp(tenant.now + random.between(1, 20) * SECOND) }),
      ],
      edit: [4, () => edit(some()), 5],
      changeInput: [3, () => input.change()],
      cancel: [1, () => tenant.patch(someRun(tenant, some()), { spec: { cancel: true } })],
      deleteRun: [1, () => deleteSomehow(tenant, someRun(tenant, some()))],
      deletePod: [1, () => deleteSomePod(tenant, some())],
      deleteErrand: [0.2, () => deleteSomehow(tenant, tenant.get(ERRANDS, some()))],
    },
    observe(change) {
      const { before, after, object, origin } = change;
      if (!names.includes(object.spec?.errand)) return;
      if (!after && origin.sentAt && !outcomeOf(before) && !before.metadata.deletionTimestamp) {
        tenant.fail("P1", before, "was removed by the operator before it had finished");
      }
      if (endingOf(change) && !after.status.reason) tenant.fail("P7", after, "ended without saying why");
    },
  };
};
