/** Lets go of a finished run and its workloads. Its state is never written again. */
import type { Resource } from "../../kube/objects.js";
import { attemptsOf } from "../../model/run.js";
import type { Action, RunDecision, RunFacts } from "./decision.js";
import { STATUS_REFUSED } from "./progress.js";
import { isRetained, type RetentionFacts } from "./retention.js";
import { releaseOf, stopOf } from "./stopping.js";
import { type ObservedWorkload, resourceOf } from "./workload.js";

export interface CleanupFacts extends RunFacts {
  readonly resource: Resource;
  /** Absent once the run no longer has it. */
  readonly finalizer?: { readonly name: string; readonly until: "recorded" | "deleted" };
  readonly workloads: readonly ObservedWorkload[];
  readonly unrecorded: boolean;
  readonly unarchived?: RetentionFacts["unarchived"];
  /** A call for the run, such as a create, has not been answered yet. The answer wakes the run. */
  readonly isCalling?: boolean;
}

export function decideCleanup(facts: CleanupFacts): RunDecision {
  const { object, run, resource, finalizer, workloads, unrecorded, unarchived, now } = facts;
  const deleted = object.metadata.deletionTimestamp !== undefined;
  const ownsCleanup = finalizer?.until === "deleted";
  const outlivesWorkloads = ownsCleanup && (!deleted || workloads.length > 0);
  const retention = { object, unrecorded, unarchived, outlivesWorkloads };

  const deletesWorkloads = ownsCleanup && deleted && !unarchived?.finalizer;
  const doomed = deletesWorkloads ? workloads.filter(({ workload }) => !workload.metadata.deletionTimestamp) : [];
  const unguard: Action[] =
    finalizer && !isRetained("finalizer", retention)
      ? [{ kind: "removeFinalizer", resource, object, finalizer: finalizer.name }]
      : [];
  // The finalizer goes after it, so this is tried until it is done, and never again.
  const workspace = unguard.length > 0 ? facts.controls.spentWorkspace : undefined;
  const { spentConfig = [], release } = facts.controls;
  const stops: Action[] = [{ kind: "releaseGates" }, ...workloads.flatMap((observed) => stopLate(facts, observed))];
  // If a workload went now, a second try at its create would make it again.
  if (facts.isCalling && workloads.length > 0) return { stages: [stops] };
  const stages: Action[][] = [
    stops,
    [
      ...workloads.flatMap(({ workload }) => releaseOf(workload)),
      ...spentConfig.map((config): Action => ({ kind: "deleteConfig", config })),
      ...(release ? [{ kind: "write", write: release } as const] : []),
    ],
    doomed.map(({ workload }) => ({ kind: "delete", resource: resourceOf(workload), object: workload, urgent: true })),
    workspace ? [{ kind: "deleteWorkspace", workspace }] : [],
    unguard,
  ];

  const { ttlMs } = facts.controls;
  if (ttlMs === undefined || deleted || isRetained("pruning", retention)) return { stages };
  const expiresAt = (run.state.finish?.at ?? now) + ttlMs;
  if (expiresAt > now) return { stages, wakeAt: expiresAt };
  return { stages: [...stages, [{ kind: "delete", resource, object, urgent: false }]] };
}

/** A create that timed out can land after its attempt was given up. A run with no room in its status lists no attempts. */
function stopLate({ run, now }: CleanupFacts, observed: ObservedWorkload): Action[] {
  const { workload, observation } = observed;
  const attempt = attemptsOf(run.state).find(({ name }) => name === workload.metadata.name);
  const isStopped = attempt ? attempt.verdict === "stopped" : run.state.why?.reason === STATUS_REFUSED;
  // A collector that is not told to end would keep its pod running for ever.
  if (!(isStopped || observation.awaitsCollector) || observation.ended) return [];
  const stop = stopOf(observed, { stopBy: "delete" }, now);
  return stop.kind === "wait" ? [] : [{ kind: "stopWorkload", workload, stop }];
}
