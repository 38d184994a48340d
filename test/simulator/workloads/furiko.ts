/** A JobConfig, with Jobs that people create, kill and delete, and perhaps a schedule. */
import { slotOf } from "../../faults/rig/kinds.js";
import { furiko, jobConfig } from "../../faults/rig/manifests.js";
import { isA } from "../cluster/resources.js";
import { timestamp } from "../scheduler.js";
import type { Workload } from "../tenant.js";
import { deleteSomehow, deleteSomePod, someTask } from "./common.js";

const JOBS = { apiVersion: "execution.furiko.io/v1alpha1", kind: "Job" };
const NAME = "export";

export const furikoJobs: Workload = (tenant) => {
  const { random } = tenant;
  const policy = random.pick(["Enqueue", "Enqueue", "Forbid", "Allow"]);
  const cron = random.chance(0.5) && { expression: "*/5 * * * * * *" };
  const edit = (disabled: boolean): void => {
    const task = { ...someTask(tenant, NAME), exclusive: policy === "Allow" ? undefined : NAME };
    tenant.apply(
      jobConfig(task, policy, { maxAttempts: random.between(1, 2), ...(cron && { schedule: { cron, disabled } }) }),
    );
  };
  const create = (): void => {
    tenant.trigger();
    const spec = { configName: NAME, ttlSecondsAfterFinished: random.pick([0, 10]) };
    tenant.apply(furiko("Job", `${NAME}-asked-${tenant.next()}`, spec));
  };
  const kill = (job = random.pick(tenant.list(JOBS))): void =>
    tenant.patch(job, { spec: { killTimestamp: job?.spec.killTimestamp ?? timestamp(tenant.now) } });
  edit(false);
  return {
    actions: {
      create: [10, create],
      edit: [2, () => edit(random.chance(0.3))],
      kill: [1, kill],
      deleteJob: [1, () => deleteSomehow(tenant, random.pick(tenant.list(JOBS)))],
      deletePod: [1, () => deleteSomePod(tenant, NAME)],
    },
    leave: () => edit(true),
    observe({ before, object }) {
      if (!before && isA(JOBS, object) && slotOf(object)) tenant.trigger();
    },
  };
};
