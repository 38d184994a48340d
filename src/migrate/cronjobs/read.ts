import { type Errand, type ErrandRun, errandRuns, errands } from "../../api/errand/resources.js";
import { belongsTo } from "../../errand/definition/adapter.js";
import type { Client } from "../../kube/client/client.js";
import { hasStatus } from "../../kube/errors.js";
import { type Address, type CronJob, controllerOf, cronJobs, type Job, jobs } from "../../kube/objects.js";
import { declaredValue, readWithManagers } from "../deploy-source.js";
import type { CronJobPair } from "./state.js";

export interface CronJobSelection {
  /** Absent for all. */
  readonly namespace?: string;
  /** Empty for all. */
  readonly names: readonly string[];
}

/** Children are listed after their parents, so they are at least as new as the parents' status. */
export async function readPairs(client: Client, { namespace, names }: CronJobSelection): Promise<CronJobPair[]> {
  const all = await client.list(cronJobs, { namespace });
  const absent = names.find((name) => !all.some(({ metadata }) => metadata.name === name));
  if (absent !== undefined)
    throw new Error(`there is no CronJob ${absent} in namespace ${namespace ?? ""}. Check the name and -n`);
  const found = await client.list(errands, { namespace }).catch((error: unknown) => {
    throw hasStatus(error, 404) ? new Error("Errand is not installed in this cluster. Install it first") : error;
  });
  const [allJobs, runs] = await Promise.all([client.list(jobs, { namespace }), client.list(errandRuns, { namespace })]);
  return all
    .filter(({ metadata }) => names.length === 0 || names.includes(metadata.name))
    .map((cronJob) => {
      const { namespace, name } = cronJob.metadata;
      const errand = found.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
      return pairOf(cronJob, allJobs, errand, runs);
    });
}

/** `spec.suspend` as the CronJob's source has it, if it has it. */
export async function declaredSuspend(client: Client, at: Address): Promise<unknown> {
  const live = await readWithManagers(client, cronJobs, at);
  return live && declaredValue(client, live, ["spec", "suspend"]);
}

function pairOf(
  cronJob: CronJob,
  all: readonly Job[],
  errand: Errand | undefined,
  runs: readonly ErrandRun[],
): CronJobPair {
  const { namespace, name, uid } = cronJob.metadata;
  return {
    cronJob,
    jobs: all.filter((job) => controllerOf(job)?.uid === uid),
    errand,
    runs: runs.filter(
      (run) => errand && run.spec.errand === name && run.metadata.namespace === namespace && belongsTo(errand, run),
    ),
  };
}
