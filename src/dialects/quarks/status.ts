/** A QuarksJob is definition and run at once, so each of the two writes its part of one status. */

import type { QuarksJob, QuarksJobStatus, Records } from "../../api/quarks/resources.js";
import { sameJson } from "../../model/json.js";
import { relayed } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { formatSeconds } from "../../model/time.js";

/** `problem` is what is wrong with the spec. */
export function statusOf(
  object: QuarksJob,
  records: Records,
  problem: Reason | undefined,
): QuarksJobStatus | undefined {
  const { memory, run } = records;
  // As with quarks-job, an object that nothing has happened to has no status.
  if (!object.status && !run && !problem && sameJson({ ...memory, checked: undefined }, {})) return undefined;
  const window = memory?.pending ? formatSeconds(memory.pending.since) : null;
  return {
    lastReconcile: memory ? window : (object.status?.lastReconcile ?? null),
    completed: run?.state.start ? run.state.phase === "Succeeded" : (object.status?.completed ?? false),
    ...(problem ? { phase: "Invalid", ...problem } : progressOf(records)),
    errand: records,
  };
}

function progressOf({ memory, run }: Records): QuarksJobStatus | undefined {
  if (memory?.pending && (!run || run.state.finish)) {
    return { phase: "Queued", reason: "Merging", message: "Triggered; waiting for the merging window to close" };
  }
  return run && { phase: run.state.phase, ...run.state.why };
}

export function reportedProblem({ status }: QuarksJob): Reason | undefined {
  return status?.phase === "Invalid"
    ? { reason: relayed(status.reason ?? ""), message: status.message ?? "" }
    : undefined;
}
