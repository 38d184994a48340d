/** What quarks-job had done, inferred from the little that it stored. */

import type { QuarksWork } from "../../../api/quarks/frozen-work.js";
import { ONCE_KEY, type QuarksJob, type Records, strategyOf } from "../../../api/quarks/resources.js";
import type { Job } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Memory } from "../../../model/definition.js";
import type { Run } from "../../../model/run.js";
import { decodeRun, encodeRun, withOneStep } from "../../../model/stored/run.js";
import { statusErrand } from "../../../model/stored/status.js";
import { MINUTE, parseTime, SECOND } from "../../../model/time.js";
import { createdAt, deletesPods, endOf, jobsOf, orphansOf } from "./children.js";

/** How old a `lastReconcile` may be and still stand for a trigger that quarks-job was stopped before serving. */
const HANDOVER_MS = 15 * MINUTE;
/** Before v1.0.178, `lastReconcile` was written just after the Job was created. */
const STAMP_LAG_MS = 2 * SECOND;

export function inferMemory(object: QuarksJob, cluster: ClusterReader): Memory {
  const strategy = strategyOf(object);
  const starts = [...jobsOf(object, cluster), ...orphansOf(object, cluster)].map(createdAt);
  const hasRun = strategy === "done" || object.status?.completed === true || starts.length > 0;
  const runsAnyway = strategy === "now" || (strategy === "once" && !hasRun);
  const stamp = parseTime(object.status?.lastReconcile);
  const isOwed =
    stamp !== undefined && cluster.now - stamp <= HANDOVER_MS && starts.every((at) => at < stamp - STAMP_LAG_MS);
  return {
    ...(hasRun && { onceKeys: [ONCE_KEY] }),
    ...(isOwed && strategy && !runsAnyway && { requests: { made: 1, served: 0 } }),
  };
}

export function runOf(object: QuarksJob, cluster: ClusterReader): Run<QuarksWork> | undefined {
  return object.status?.errand ? storedRunOf(object) : inferRun(object, cluster);
}

export function storedRunOf(object: QuarksJob): Run<QuarksWork> | undefined {
  const run = statusErrand.decodeOrSkip(object)?.run;
  return run && { ...run, state: decodeRun(run.state) };
}

export function toRecord(run: Run<QuarksWork> | undefined): Records["run"] {
  return run && { ...run, state: encodeRun(run.state) };
}

/** The newest Job, as a run under way: the engine then finds out how it ends. Older ones are only waited for. */
function inferRun(object: QuarksJob, cluster: ClusterReader): Run<QuarksWork> | undefined {
  const job = jobsOf(object, cluster).findLast(({ metadata }) => !metadata.deletionTimestamp);
  if (!job || isSupersededFailure(object, job, cluster)) return undefined;
  const { name, uid } = job.metadata;
  const at = createdAt(job);
  return {
    name,
    definition: object.metadata.name,
    trigger: { cause: { type: "Manual", message: "Started by quarks-job" }, at },
    createdAt: at,
    state: withOneStep({
      phase: "Running",
      start: { at, logicalTime: at, gates: [] },
      work: { kind: "adopted", containers: job.spec.template.spec?.containers.map(({ name }) => name) ?? [] },
      attempts: [{ index: 0, number: 1, name, uid, createdAt: at }],
    }),
  };
}

/** A failed Job stays, while a later success leaves only its pods, or with `delete: pod` nothing. */
function isSupersededFailure(object: QuarksJob, job: Job, cluster: ClusterReader): boolean {
  if (endOf(job) !== "Failed" || !object.status?.completed) return false;
  return deletesPods(job) || orphansOf(object, cluster).some((pod) => createdAt(pod) > createdAt(job));
}
