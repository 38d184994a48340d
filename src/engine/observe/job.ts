import type { Job, Pod } from "../../kube/objects.js";
import { relayed } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { earliest, type Instant, parseTime, SECOND } from "../../model/time.js";
import type { Observation } from "./observation.js";
import { lastRestartFailure, observePod, podEnded } from "./pod.js";

type Condition = NonNullable<NonNullable<Job["status"]>["conditions"]>[number];

/** How far the watch on pods may plausibly be behind the one on Jobs. */
const WATCH_LAG_MS = 30 * SECOND;

function condition(job: Job, ...types: string[]): Condition | undefined {
  return job.status?.conditions?.find(({ type, status }) => status === "True" && types.includes(type));
}

/** It will start no more pods. */
export function jobSettled(job: Job): boolean {
  return condition(job, "Complete", "Failed") !== undefined;
}

/** The condition by which it has failed, or is about to. */
export function jobFailure(job: Job): Condition | undefined {
  return condition(job, "Failed", "FailureTarget");
}

export function newestFirst(pods: readonly Pod[]): Pod[] {
  return pods.toSorted((a, b) => b.metadata.creationTimestamp.localeCompare(a.metadata.creationTimestamp));
}

export function observeJob(job: Job, pods: readonly Pod[], taskContainers: readonly string[]): Observation {
  const seen = newestFirst(pods).map((pod) => observePod(pod, taskContainers));
  const manager = managerOf(job);
  const releasedAt = parseTime(job.status?.startTime);
  const facts = {
    uid: job.metadata.uid,
    // The pods of a Job that is managed elsewhere may be in another cluster.
    startedAt: manager && pods.length === 0 ? releasedAt : earliest(seen.map(({ startedAt }) => startedAt)),
    ended: (jobSettled(job) || isDeletedWithAllSeen(job, pods)) && pods.every(podEnded),
  };

  const restarted = newestFirst(pods).map(lastRestartFailure).find(Boolean);
  const success = condition(job, "Complete", "SuccessCriteriaMet");
  if (success) {
    const endedAt = parseTime(job.status?.completionTime ?? success.lastTransitionTime);
    return { ...facts, endedAt, ...completion(job, pods, seen, endedAt) };
  }
  const failure = jobFailure(job);
  if (failure) {
    const last =
      seen.find(({ verdict }) => verdict === "failed") ?? restarted ?? seen.find(({ verdict, why }) => why && !verdict);
    const message = [failure.message, last?.why?.message].filter(Boolean).join(". ");
    const why = { reason: relayed(failure.reason ?? "JobFailed"), message };
    return {
      ...facts,
      verdict: "failed",
      exitCode: last?.exitCode,
      why,
      unexplained: !last,
      endedAt: parseTime(failure.lastTransitionTime),
    };
  }
  const single = (job.spec.completions ?? 1) === 1 && (job.spec.parallelism ?? 1) === 1;
  const done = single ? seen.find(({ verdict }) => verdict === "succeeded") : undefined;
  // An injected sidecar keeps the pod, and so the Job, from ever completing.
  if (done?.lingering || (done && job.metadata.deletionTimestamp)) {
    return { ...facts, verdict: "succeeded", exitCode: 0, lingering: true, endedAt: done.endedAt };
  }
  const endless = seen.find(({ why }) => why?.reason === "InvalidTemplate");
  if (endless) return { ...facts, verdict: "failed", why: endless.why, lingering: true };
  if (job.metadata.deletionTimestamp) {
    const message = `Job ${job.metadata.name} was deleted before it had finished`;
    return { ...facts, verdict: "lost", why: { reason: "JobDeleted", message } };
  }
  const doubt = single ? doubtOfOnlyPod(seen) : counted(pods).find(({ verdict }) => verdict !== "succeeded")?.why;
  const hold = holdOn(job, seen);
  if (hold) return { ...facts, startedAt: manager ? undefined : facts.startedAt, doubt, suspended: true, why: hold };
  return { ...facts, doubt, releasedAt, why: restarted?.why ?? seen[0]?.why };
}

/** The watch on pods may lag. The garbage collector and the Job's status tell of pods that it has yet to show. */
function isDeletedWithAllSeen(job: Job, pods: readonly Pod[]): boolean {
  const { deletionTimestamp, finalizers = [] } = job.metadata;
  const { active = 0, terminating = 0 } = (managerOf(job) ? undefined : job.status) ?? {};
  const least = Math.max(active + terminating, finalizers.includes("foregroundDeletion") ? 1 : 0);
  return deletionTimestamp !== undefined && pods.length >= least;
}

/** The controller that runs the Job in place of Kubernetes' own, as MultiKueue does. */
function managerOf({ spec: { managedBy } }: Job): string | undefined {
  return managedBy === "kubernetes.io/job-controller" ? undefined : managedBy;
}

/** Why it waits for admission, if it does. */
function holdOn(job: Job, seen: readonly Observation[]): Reason | undefined {
  const { name } = job.metadata;
  if (job.spec.suspend) return { reason: "JobSuspended", message: `Job ${name} is suspended, and waits to be resumed` };
  const manager = managerOf(job);
  if (manager && !job.status?.startTime && seen.length === 0) {
    return { reason: "JobManagedElsewhere", message: `Job ${name} waits for admission by ${manager}` };
  }
  const live = seen.filter(({ verdict }) => !verdict);
  return live.every(({ suspended }) => suspended) ? live[0]?.why : undefined;
}

/** The pods that the Job controller takes for successes. It goes by the phase alone. */
function counted(pods: readonly Pod[]): Observation[] {
  return pods.flatMap((pod) => {
    const { phase, containerStatuses = [] } = pod.status ?? {};
    const names = containerStatuses.map(({ name }) => name);
    return phase === "Succeeded" ? observePod(pod, names) : [];
  });
}

/** A deleted pod is removed as soon as it is counted, before the Job says as what. A replacement shows that it failed. */
function doubtOfOnlyPod(seen: readonly Observation[]): Observation["doubt"] {
  const [newest] = seen;
  if (!newest) return undefined;
  return newest.verdict === "lost" ? newest.why : null;
}

/** A Job's success is believed as far as its pods bear it out. */
function completion(
  job: Job,
  pods: readonly Pod[],
  seen: readonly Observation[],
  completedAt: Instant = 0,
): Pick<Observation, "verdict" | "why" | "exitCode" | "confirmBy" | "unwitnessed"> {
  const removedAfterwards = (parseTime(job.metadata.deletionTimestamp) ?? -1) >= completedAt;
  const successes = counted(pods);
  const spoiled = successes.filter(
    ({ verdict, onlyDeleted }) => verdict !== "succeeded" && !(onlyDeleted && removedAfterwards),
  );
  const needed = job.spec.completions === undefined ? 1 : (job.status?.succeeded ?? job.spec.completions);
  if (successes.length - spoiled.length >= needed) return { verdict: "succeeded", exitCode: 0 };
  const [first] = spoiled;
  if (first) return { verdict: first.verdict, why: first.why };
  if (seen.some(({ ended }) => !ended)) return { confirmBy: completedAt + WATCH_LAG_MS };
  return { verdict: "succeeded", exitCode: 0, unwitnessed: true };
}
