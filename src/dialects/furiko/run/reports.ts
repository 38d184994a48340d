/** A Job's events and metrics. */

import { configOwnerOf, type FurikoJob } from "../../../api/furiko/resources.js";
import type { KubeObject } from "../../../kube/objects.js";
import { type Event, normal, warning } from "../../../model/event.js";
import { type Instrument, type Measurement, measurement } from "../../../model/measurement.js";
import type { Attempt, Run, RunState } from "../../../model/run.js";
import { attemptsOf } from "../../../model/run.js";
import { type Instant, SECOND } from "../../../model/time.js";
import { unusedOptions } from "./admission.js";
import { admissionErrorOf } from "./status.js";

/** A wide Job would otherwise bury its own outcome under the events of its tasks. */
const MAX_TASK_NOTICES = 10;

const firstTaskLatency: Instrument = {
  name: "furiko_first_task_creation_latency",
  kind: "histogram",
  description: "Seconds from a Job's start to the creation of its first pod",
  buckets: Array.from({ length: 15 }, (_, doublings) => 0.05 * 2 ** doublings),
};

export function jobEvents(job: FurikoJob, { state: before }: Run, { state: after }: Run): Event[] {
  const earlier = new Map(attemptsOf(before).map((attempt) => [attempt.name, attempt]));
  const ofTasks = attemptsOf(after).flatMap((attempt) => taskEvents(job, earlier.get(attempt.name), attempt));
  const unused = unusedOptions(job);
  const ofStart = [normal("Started", "Started the Job"), ...(unused ? [warning("UnknownOption", unused)] : [])];
  return [
    ...(after.start && !before.start ? ofStart : []),
    ...ofTasks.slice(0, MAX_TASK_NOTICES),
    ...(after.finish && !before.finish ? [ownEnd(job, after), ...endForConfig(job, after)] : []),
  ];
}

function taskEvents(job: FurikoJob, before: Attempt | undefined, after: Attempt): Event[] {
  const { name, uid, verdict, why } = after;
  const isNew = (field: keyof Attempt): boolean => after[field] !== undefined && before?.[field] === undefined;
  const wasForced = (): boolean =>
    job.status?.tasks?.find((task) => task.name === name)?.status.reason === "ForceDeleted";
  return [
    isNew("uid") && normal("Created", `Created task ${name}`),
    isNew("startedAt") && normal("Running", `Task ${name} is running`),
    uid && isNew("verdict") && verdict === "stopped" && warning("Deleted", `Deleted task ${name}: ${why?.message}`),
    isNew("endedAt") && verdict !== "succeeded" && wasForced() && warning("ForceDeleted", `Force-deleted task ${name}`),
  ].filter((event) => typeof event === "object");
}

function ownEnd(job: FurikoJob, state: RunState): Event {
  const refusal = admissionErrorOf(job, state);
  if (refusal !== undefined) return warning(state.phase === "Skipped" ? "AdmissionRefused" : "AdmissionError", refusal);
  if (state.phase === "Succeeded") return normal("Finished", "The Job succeeded");
  return warning("Failed", state.phase === "Canceled" ? "The Job was killed" : `The Job failed: ${state.why?.message}`);
}

function endForConfig(job: FurikoJob, { start }: RunState): Event[] {
  const owner = configOwnerOf(job);
  if (!owner || !start) return [];
  const { name, namespace, deletionTimestamp } = job.metadata;
  const metadata = { name: owner.name, uid: owner.uid, namespace, resourceVersion: "", creationTimestamp: "" };
  const about: KubeObject = { apiVersion: owner.apiVersion, kind: owner.kind, metadata };
  const event = deletionTimestamp
    ? normal("Deleted", `Job ${name} was deleted before it finished`)
    : normal("Finished", `Job ${name} has finished`);
  return [{ ...event, about }];
}

/** `now` is when the change was stored, which is just after the pod was created. */
export function jobMeasurements(
  job: FurikoJob,
  { state: before }: Run,
  { state: after }: Run,
  now: Instant,
): Measurement[] {
  const hasPod = (state: RunState): boolean => attemptsOf(state).some(({ uid }) => uid !== undefined);
  if (!after.start || hasPod(before) || !hasPod(after)) return [];
  const attributes = { namespace: job.metadata.namespace, job_type: job.spec?.type || "Adhoc" };
  return [measurement(firstTaskLatency, Math.max(0, now - after.start.at) / SECOND, attributes)];
}
