/** Looks at the pods and Jobs of a run's steps, and makes the calls about them. */
import { newestFirst, observeJob } from "../../../engine/observe/job.js";
import { observePod } from "../../../engine/observe/pod.js";
import { withoutTaskText } from "../../../engine/observe/redact.js";
import type { Caller } from "../../../engine/run/decision.js";
import type { StepReplies } from "../../../engine/run/kinds/index.js";
import type { WorkloadCall } from "../../../engine/run/kinds/workload.js";
import {
  isWorkloadOf,
  type ObservedWorkload,
  resourceOf,
  type Workload,
  type Workloads,
  withExpected,
} from "../../../engine/run/workload.js";
import { isA, type Pod, pods, type Resource } from "../../../kube/objects.js";
import { BY_OWNER, type ClusterReader } from "../../../model/cluster-reader.js";
import { perObject } from "../../../model/memoize.js";
import type { Pipeline } from "../../../model/pipeline.js";
import type { WorkloadPlan } from "../../../model/plan.js";
import type { Signals } from "../../../runtime/calls.js";
import type { ReconcileContext } from "../../context.js";
import { readResults } from "../harvest.js";
import { first } from "../in-flight.js";
import { readLogTails } from "../log-tails.js";
import { saveOutputs } from "../outputs.js";
import { readEvents } from "../pod-events.js";
import { createWorkloads } from "../workloads.js";

/** The names of the workloads whose absence has to be confirmed, by kind. */
export type Doubted = ReadonlyMap<Resource<Workload>, readonly string[]>;

/** Workloads as direct reads found them, by name. */
export type DirectReads = ReadonlyMap<string, Workload | undefined>;

export function callForWorkloads(
  context: ReconcileContext,
  { object, run }: Caller,
  call: WorkloadCall,
  signals: Signals,
): Promise<StepReplies | undefined> {
  if (call.kind === "createWorkloads") return createWorkloads(context, object, run, call, signals);
  if (call.kind === "readEvents") return readEvents(context, object, call);
  if (call.kind === "readLogTails") return readLogTails(context, object, call);
  first(context.inFlight.firstSaves, call.step, { at: context.clock.now(), interrupted: call.interrupted });
  return call.kind === "readResults"
    ? readResults(context, object, call, signals)
    : saveOutputs(context, object, run, call, signals);
}

/** By the name of the step. */
const workloadPlans = perObject((steps: Pipeline["steps"]) => {
  const plans = new Map<string | undefined, WorkloadPlan>();
  for (const { name, plan } of steps) if (plan.kind === "Pod" || plan.kind === "Job") plans.set(name, plan);
  return plans;
});

export function observeWorkloads(
  context: ReconcileContext,
  { object, run }: Caller,
  pipeline: Pipeline,
  direct: DirectReads,
  cluster: ClusterReader,
): Workloads & { readonly doubted: Doubted } {
  const { namespace, uid } = object.metadata;
  const plans = workloadPlans(pipeline.steps);
  const kinds = new Set([...plans.values()].map(({ kind }) => resourceOf(kind)));
  const ownedWorkloads = [...kinds].flatMap((resource) => cluster.list(resource, BY_OWNER, uid));
  const owned = new Map(ownedWorkloads.map((workload) => [workload.metadata.name, workload]));
  const shown = pipeline.withholdsText ? withoutTaskText : undefined;
  const { expected } = context.inFlight;
  const observed = new Map<string, ObservedWorkload>();
  const gone = new Set<string>();
  const doubted = new Map<Resource<Workload>, string[]>();
  for (const attempt of run.state.steps.flatMap((step) => withExpected(step, expected).attempts)) {
    const { name } = attempt;
    const plan = plans.get(attempt.step);
    if (!plan) continue;
    const resource = resourceOf(plan.kind);
    const isLive = attempt.endedAt === undefined;
    const found =
      owned.get(name) ?? (isLive ? (cluster.get(resource, { namespace, name }) ?? direct.get(name)) : undefined);
    if (found && isWorkloadOf(attempt, object, found))
      observed.set(name, timed(context, observe(found, plan.taskContainers, cluster, shown)));
    else if (direct.has(name)) gone.add(name);
    // An absence that would end the attempt has to be confirmed.
    else if (isLive && (attempt.uid || attempt.verdict))
      doubted.set(resource, [...(doubted.get(resource) ?? []), name]);
  }
  return { observed, gone, doubted, unwatched: gone.size < direct.size, expected };
}

export function observe(
  workload: Workload,
  taskContainers: readonly string[],
  cluster: Pick<ClusterReader, "list">,
  shown = (pod: Pod): Pod => pod,
): ObservedWorkload {
  if (isA(pods, workload))
    return { workload, pods: [workload], observation: observePod(shown(workload), taskContainers) };
  const own = newestFirst(cluster.list(pods, BY_OWNER, workload.metadata.uid));
  return { workload, pods: own, observation: observeJob(workload, own.map(shown), taskContainers) };
}

function timed({ inFlight, clock }: ReconcileContext, observed: ObservedWorkload): ObservedWorkload {
  const { uid, deletionTimestamp } = observed.workload.metadata;
  if (!deletionTimestamp) return observed;
  const elapsed = clock.elapsed();
  return { ...observed, terminatingMs: elapsed - first(inFlight.terminatingSince, uid, elapsed) };
}
