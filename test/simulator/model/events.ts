/** docs/notifications.md and docs/reasons.md: the events of runs. Any one may be lost, but none is false or repeated. */
import { outcomeOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { SECOND } from "../scheduler.js";
import { editionFor, type Run } from "./ledger.js";
import type { Breaches } from "./rules.js";
import { isGarbled } from "./status.js";

/** Faults do not take the events of this many different seconds. */
const MOST_LOST_IN_A_ROW = 10;
const WARNINGS = ["Failed", "Retrying", "Slow"];

/** The events that its status calls for so far. */
function dueOf({ object, start }: Run): string[] {
  const { conditions = [], steps = [object.status] } = object.status;
  const isSlow = conditions.some(({ type }: Json) => type === "Slow");
  const hasRetried = steps.some((step: Json) => step.attempts?.some(({ number }: Json) => number > 1));
  return [start && "Started", outcomeOf(object), isSlow && "Slow", hasRetried && "Retrying"].filter(Boolean);
}

export class Events {
  private readonly sent = new Map<Run, string[]>();

  /** For an event about the run that has just been made. */
  *breachesOf(run: Run, { type, reason, message }: Json): Breaches {
    const { status } = run.object;
    const { retry, approval } = editionFor(run).spec;
    const earlier = this.sent.get(run) ?? [];
    this.sent.set(run, [...earlier, reason]);
    const mayRepeat = { Retrying: retry?.maxAttempts > 1 || retry?.disruptions > 0, AwaitingApproval: approval };
    if (!(mayRepeat[reason] ?? (dueOf(run).includes(reason) && !earlier.includes(reason))))
      yield ["Events", `has the event ${reason}, which is false or repeated`];
    const due = reason === "Started" ? status.cause.message : reason === status.phase ? status.message : message;
    if (type !== (WARNINGS.includes(reason) ? "Warning" : "Normal") || message !== due || isGarbled(message))
      yield ["Events", `has the event ${type} ${reason}: ${message}`];
  }

  /** For the runs of an errand at rest. */
  *lossesAmong(runs: readonly Run[]): Breaches {
    for (const reason of ["Started", "Succeeded", "Failed", "Canceled", "Skipped"]) {
      // A run that ends in the write that starts it has only the event of its end.
      const due = runs.filter((run) => dueOf(run).includes(reason) && run.start?.stored !== run.ended);
      const seconds = new Set(due.map(({ endedAt = 0 }) => Math.floor(endedAt / SECOND)));
      if (seconds.size >= MOST_LOST_IN_A_ROW && !due.some((run) => this.sent.get(run)?.includes(reason)))
        yield ["Events", `has ${due.length} runs that lack the event ${reason}, and none that has it`];
    }
  }
}
