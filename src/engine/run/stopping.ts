import { isA, type Job, type Pod, pods } from "../../kube/objects.js";
import { TASK_ENDED_ANNOTATION } from "../../model/collector.js";
import { FINALIZER, hasOurFinalizer } from "../../model/marks.js";
import type { WorkloadPlan } from "../../model/plan.js";
import type { Attempt } from "../../model/run.js";
import { type Instant, MINUTE, parseTime, SECOND } from "../../model/time.js";
import type { Observation } from "../observe/observation.js";
import type { StepAction, Stop } from "./kinds/step.js";
import type { ObservedWorkload } from "./workload.js";
import { resourceOf, type Workload } from "./workload.js";

/** Whatever the wall clock says, a kubelet gets up to this long after the grace period to end its pod. */
const KILL_MARGIN_MS = MINUTE;
/** A collector that has not heard of the annotation by then gets SIGTERM, at which it seals the files too. */
const COLLECTOR_MS = 30 * SECOND;

type StopRules = Pick<WorkloadPlan, "stopBy" | "forceAfterMs">;

/** A workload that has failed or succeeded by itself is left to wind down, which lets its collector finish. */
export function mustStop({ verdict }: Attempt, { ended, lingering }: Observation): boolean {
  return !ended && verdict !== undefined && (verdict === "stopped" || verdict === "lost" || lingering === true);
}

export function stopOf(observed: ObservedWorkload, plan: StopRules, now: Instant): Stop {
  const { workload, observation, terminatingMs = 0 } = observed;
  if (!isA(pods, workload)) return stopJob(workload);
  return (observation.awaitsCollector && finishCollector(workload, now)) || stopPod(workload, terminatingMs, plan, now);
}

function finishCollector({ metadata, spec }: Pod, now: Instant): Stop | undefined {
  if (metadata.deletionTimestamp || spec.activeDeadlineSeconds === 1) return undefined;
  const toldAt = parseTime(metadata.annotations?.[TASK_ENDED_ANNOTATION]);
  if (toldAt === undefined) return { kind: "tellCollector", at: now };
  return now < toldAt + COLLECTOR_MS ? { kind: "wait", until: toldAt + COLLECTOR_MS } : undefined;
}

function stopPod({ metadata, spec }: Pod, terminatingMs: number, plan: StopRules, now: Instant): Stop {
  const graceEnd = parseTime(metadata.deletionTimestamp);
  if (graceEnd === undefined) {
    // Only a kubelet enforces a deadline.
    if (plan.stopBy === "delete" || !spec.nodeName) return { kind: "delete" };
    return spec.activeDeadlineSeconds === 1 ? { kind: "wait" } : { kind: "deadline" };
  }
  if (plan.forceAfterMs === undefined || metadata.deletionGracePeriodSeconds === 0) return { kind: "wait" };
  // The API server's clock set `graceEnd`. If ours is ahead, a retry would start beside a pod that still runs.
  const leastMs = (metadata.deletionGracePeriodSeconds ?? 0) * SECOND + Math.min(plan.forceAfterMs, KILL_MARGIN_MS);
  const until = Math.max(graceEnd + plan.forceAfterMs, now + leastMs - terminatingMs);
  return until <= now ? { kind: "force" } : { kind: "wait", until };
}

export function stopJob({ metadata }: Job): Stop {
  return metadata.finalizers?.includes("foregroundDeletion") ? { kind: "wait" } : { kind: "deleteWithPods" };
}

/**
 * What to try when the API server refuses a stop. A deadline moves a pod into the quota scope `Terminating`, which may
 * be full, and an admission policy may forbid either the edit or the deletion.
 */
export function otherStop({ kind }: Stop, { spec }: Pod | Job): Stop | undefined {
  if (kind === "tellCollector") return { kind: "deadline" };
  if (kind === "deadline") return { kind: "delete" };
  const enforced = kind === "deleteWithPods" || (kind === "delete" && "nodeName" in spec && Boolean(spec.nodeName));
  return enforced && spec.activeDeadlineSeconds !== 1 ? { kind: "deadline" } : undefined;
}

export function releaseOf(workload: Workload): StepAction[] {
  if (!hasOurFinalizer(workload)) return [];
  return [{ kind: "removeFinalizer", resource: resourceOf(workload), object: workload, finalizer: FINALIZER }];
}
