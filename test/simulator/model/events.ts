/** docs/notifications.md and docs/reasons.md: the events of runs. A fault may lose one, but none is false or repeated. */
import { outcomeOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { editionFor, type Run } from "./ledger.js";
import type { Breaches } from "./rules.js";
import { isGarbled } from "./status.js";

const WARNINGS = ["Failed", "Retrying", "Slow", "StopRefused"];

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
  *breachesOf(run: Run, { type, reason, message }: Json, isFaultless: boolean): Breaches {
    const { status } = run.object;
    const { spec, steps } = editionFor(run);
    const { retry, approval } = spec;
    const earlier = this.sent.get(run) ?? [];
    this.sent.set(run, [...earlier, reason]);
    const mayRepeat = {
      Retrying: retry?.maxAttempts > 1 || retry?.disruptions > 0,
      AwaitingApproval: approval ?? steps.find((step) => step.approval),
      StopRefused: !isFaultless,
    };
    if (!(mayRepeat[reason] ?? (dueOf(run).includes(reason) && !earlier.includes(reason))))
      yield ["Events", `has the event ${reason}, which is false or repeated`];
    const due = reason === "Started" ? status.cause.message : reason === status.phase ? status.message : message;
    if (type !== (WARNINGS.includes(reason) ? "Warning" : "Normal") || message !== due || isGarbled(message))
      yield ["Events", `has the event ${type} ${reason}: ${message}`];
  }

  /** For a run at rest, after a round without faults. One write gives only the event that matters most. */
  *lossesOf(run: Run): Breaches {
    const { start, ended, object, waits } = run;
    const due = [
      (waits.has("AwaitingApproval") || object.status.steps?.some(({ approval }: Json) => approval?.digest)) &&
        "AwaitingApproval",
      start && start.stored !== ended && "Started",
      outcomeOf(object),
    ];
    for (const reason of due.filter(Boolean))
      if (!this.sent.get(run)?.includes(reason)) yield ["Events", `lacks the event ${reason}`];
  }
}
