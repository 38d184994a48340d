/** The writes that quarks-job's users expect besides the Job: the strategy's next value, and cleanup after success. */

import type { QuarksWork } from "../../../api/quarks/frozen-work.js";
import { ONCE_KEY, type QuarksJob, type Strategy, setStrategy, strategyOf } from "../../../api/quarks/resources.js";
import { controlledBy, type Job, jobs, type Pod, pods } from "../../../kube/objects.js";
import { BY_OWNER, type ClusterReader } from "../../../model/cluster-reader.js";
import type { Event } from "../../../model/event.js";
import type { Run } from "../../../model/run.js";
import type { StoredMemory } from "../../../model/stored/memory.js";
import { statusErrand } from "../../../model/stored/status.js";
import { patch, remove, type Write } from "../../../model/write.js";
import { cleanupEvent } from "../events.js";
import { deletesPods, endOf, jobsOf, orphansOf } from "../run/children.js";
import { storedRunOf } from "../run/inherited.js";

interface UpkeepWrites {
  readonly writes: readonly Write[];
  readonly events?: readonly Event[];
}

export function upkeepOf(object: QuarksJob, cluster: ClusterReader): UpkeepWrites {
  const [memory, run] = [statusErrand.decodeOrSkip(object)?.memory, storedRunOf(object)];
  // Until the memory is stored, the old Jobs and pods are the only record of what has run.
  if (!memory || object.metadata.deletionTimestamp) return { writes: [] };
  const strategy = nextStrategy(strategyOf(object), memory);
  const tasks: UpkeepWrites[] = [
    { writes: strategy ? [setStrategy(object, strategy)] : [] },
    { writes: orphansOf(object, cluster).flatMap((pod) => keep(pod, object)) },
    ...jobsOf(object, cluster)
      .filter((job) => !job.metadata.deletionTimestamp)
      .map((job) => (isSpent(job, run) ? cleanUp(object, job, cluster) : { writes: restoreTtl(job, run) })),
  ];
  return { writes: tasks.flatMap(({ writes }) => writes), events: tasks.flatMap(({ events }) => events ?? []) };
}

function nextStrategy(strategy: Strategy | undefined, memory: StoredMemory): Strategy | undefined {
  if (strategy === "now") return memory.requests?.open ? "manual" : undefined;
  return strategy === "once" && memory.onceKeys?.includes(ONCE_KEY) ? "done" : undefined;
}

/** A Job whose output could not be stored is kept like a failed one, until the next run. */
function isSpent(job: Job, run: Run | undefined): boolean {
  return endOf(job) === "Complete" && (run?.name !== job.metadata.name || run.state.phase === "Succeeded");
}

function cleanUp(object: QuarksJob, job: Job, cluster: ClusterReader): UpkeepWrites {
  const own = cluster.list(pods, BY_OWNER, job.metadata.uid);
  const events = [cleanupEvent("DeletingJob", `Deleting succeeded Job ${job.metadata.name}`)];
  if (!deletesPods(job)) return { writes: [...own.flatMap((pod) => keep(pod, object)), remove(jobs, job)], events };
  return {
    writes: [...own.map((pod) => remove(pods, pod)), remove(jobs, job)],
    events: [...events, cleanupEvent("DeletingJobsPod", `Deleting the pods of succeeded Job ${job.metadata.name}`)],
  };
}

/** With the QuarksJob as a second owner, a pod outlives its Job and no more than that. */
function keep(pod: Pod, object: QuarksJob): Write[] {
  const owners = pod.metadata.ownerReferences ?? [];
  if (pod.metadata.deletionTimestamp || owners.some(({ uid }) => uid === object.metadata.uid)) return [];
  const owner = { ...controlledBy(object), controller: false, blockOwnerDeletion: false };
  return [patch(pods, pod, { metadata: { ownerReferences: [...owners, owner] } })];
}

/** The time to live is withheld from a Job until its output has been read. */
function restoreTtl(job: Job, run: Run<QuarksWork> | undefined): Write[] {
  if (run?.name !== job.metadata.name || !run.state.finish || run.state.work?.kind !== "own") return [];
  const { ttlSecondsAfterFinished } = run.state.work.job;
  const isWithheld = typeof ttlSecondsAfterFinished === "number" && job.spec.ttlSecondsAfterFinished === undefined;
  return isWithheld ? [patch(jobs, job, { spec: { ttlSecondsAfterFinished } })] : [];
}
