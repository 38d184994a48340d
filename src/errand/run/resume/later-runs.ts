/** What an errand's other runs mean for resuming one of them. */

import { type Errand, errands } from "../../../api/errand/resources.js";
import { absorb } from "../../../engine/triggers/absorb.js";
import { handlersSince } from "../../../engine/triggers/resume-record.js";
import { slotOf } from "../../../engine/triggers/slot-record.js";
import { type ClusterReader, derivation } from "../../../model/cluster-reader.js";
import type { Memory } from "../../../model/definition.js";
import type { Reason } from "../../../model/result.js";
import type { Run } from "../../../model/run.js";
import { storedMemoryOf } from "../../../model/stored/status.js";
import type { Instant, LogicalTime } from "../../../model/time.js";
import { definitionOf, errandDefinitions } from "../../definition/adapter.js";
import { targetsOf } from "../work.js";

export interface RunHistory {
  /** With the finished runs absorbed. */
  readonly memory: Pick<Memory, "outputs" | "slotRecord" | "resumeRecord">;
  /** The runs that have started and not finished, and the backfills that are queued. */
  readonly unfinished: readonly {
    readonly name: string;
    readonly logicalTime?: LogicalTime;
    readonly slot?: Instant;
    readonly handlers?: readonly string[];
  }[];
}

export function historyOf(errand: Errand, runs: readonly Run[]): RunHistory {
  // The time bears only on the triggers' cursors, which are left out.
  const { outputs, slotRecord, resumeRecord } = absorb(storedMemoryOf(errand), runs, definitionOf(errand), 0);
  const unfinished = runs
    .filter(({ state, trigger }) => !state.finish && (state.start || trigger.backfill))
    .map((run) => ({
      name: run.name,
      logicalTime: run.state.start?.logicalTime,
      slot: slotOf(run),
      handlers: run.handlers,
    }));
  return { memory: { outputs, slotRecord, resumeRecord }, unfinished };
}

/** Derived, so that the Errand and its runs are of one instant: a run that is gone is then in the memory. */
const HISTORY = derivation("run history", (at, cluster) => {
  const errand = cluster.get(errands, at);
  return errand && historyOf(errand, errandDefinitions.runs(errand, cluster));
});

export function historyIn(cluster: ClusterReader, errand: Errand): RunHistory {
  return cluster.derive(HISTORY, errand.metadata) ?? historyOf(errand, []);
}

/** The handlers that may have taken back some of `earlier`'s work. */
export function handlersAfter(earlier: Run, { memory, unfinished }: RunHistory): string[] {
  const underWay = unfinished.flatMap(({ handlers = [] }) => handlers);
  return [...new Set([...(earlier.handlers ?? []), ...handlersSince(earlier, memory), ...underWay])];
}

/** A run whose end may rule the resume out. Started beside it, the resume could overwrite its outputs or repeat its slot. */
export function awaitedRun(
  resume: string,
  earlier: Run,
  errand: Errand,
  { unfinished }: RunHistory,
): Reason | undefined {
  const [since, slot] = [earlier.state.start?.logicalTime ?? 0, slotOf(earlier)];
  const hasOutputs = targetsOf(errand.spec).length > 0;
  for (const { name, logicalTime, slot: its } of unfinished) {
    if (name === resume || (logicalTime !== undefined && logicalTime <= since)) continue;
    const clash =
      slot !== undefined && its === slot
        ? "is for the same slot"
        : hasOutputs && logicalTime
          ? "writes the same outputs"
          : undefined;
    if (clash) return { reason: "LaterRun", message: `Waiting for run ${name}, which ${clash}` };
  }
  return undefined;
}
