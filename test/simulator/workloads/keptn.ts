/** KeptnTasks of one definition, which is edited meanwhile. */
import { ownerOf } from "../../faults/rig/kinds.js";
import { keptn } from "../../faults/rig/manifests.js";
import { containerFor } from "../../faults/rig/tasks.js";
import { isA, JOBS } from "../cluster/resources.js";
import { endingOf } from "../invariants.js";
import type { Workload } from "../tenant.js";
import { deleteSomehow, deleteSomePod, someTask } from "./common.js";

const TASKS = { apiVersion: "lifecycle.keptn.sh/v1", kind: "KeptnTask" };
const NAME = "check";

export const keptnTasks: Workload = (tenant) => {
  const { random } = tenant;
  const withJob = new Set<string>();
  const edit = (): void => {
    const spec = { container: containerFor(someTask(tenant, NAME)), ttlSecondsAfterFinished: random.pick([0, 10]) };
    tenant.apply(keptn("KeptnTaskDefinition", NAME, spec));
  };
  const create = (): void => {
    tenant.trigger();
    const spec = { taskDefinition: NAME, timeout: "24h", retries: random.between(0, 1) };
    tenant.apply(keptn("KeptnTask", `${NAME}-${tenant.next()}`, spec));
  };
  edit();
  return {
    actions: {
      create: [10, create],
      edit: [1, edit],
      deleteTask: [2, () => deleteSomehow(tenant, random.pick(tenant.list(TASKS)))],
      deletePod: [1, () => deleteSomePod(tenant, NAME)],
    },
    observe(change) {
      const { object } = change;
      if (isA(JOBS, object)) withJob.add(ownerOf(object)?.uid);
      if (!isA(TASKS, object) || !endingOf(change) || object.metadata.deletionTimestamp || tenant.clockJumped) return;
      if (!withJob.has(object.metadata.uid)) tenant.fail("P1", object, "ended without a Job");
    },
  };
};
