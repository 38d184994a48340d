/** A definition's last result, which the metrics, the command line and the dashboard all report. */

import type { Phase, Run } from "../../model/run.js";
import { leftQueueAt } from "../../model/run.js";
import type { LogicalTime } from "../../model/time.js";
import { lastTriggeredOf } from "./alarms.js";
import { type DefinitionFacts, onceIsDone } from "./due.js";

/**
 * How the run that started last ended. While that one is under way, the result before it stands. A run that vanished
 * unfinished keeps the phase that it was last seen in.
 */
export function resultOf(facts: DefinitionFacts): Phase | undefined {
  const { memory, runs } = facts;
  const { lastRun, lastSuccessAt = 0 } = memory;
  if (!lastRun) return undefined;
  const standing = (logicalTime: LogicalTime, phase: Phase): Phase =>
    logicalTime === rolledBackRun(facts) ? "Succeeded" : phase;
  if (!runs.some(({ name, state }) => name === lastRun.name && !state.finish))
    return standing(lastRun.logicalTime, lastRun.phase);
  const order = (run: Run): LogicalTime => leftQueueAt(run) ?? 0;
  const before = runs
    .filter(({ state }) => state.finish && state.phase !== "Skipped")
    .reduce<Run | undefined>((newest, run) => (newest && order(newest) > order(run) ? newest : run), undefined);
  // History may have kept an old failure and dropped the success that followed it.
  if (lastSuccessAt > (before?.state.finish?.at ?? 0)) return "Succeeded";
  return before && standing(order(before), before.state.phase);
}

/** The result that the failure metric and `Recovered` go by. */
export function alarmResultOf(facts: DefinitionFacts): Phase | undefined {
  if (!facts.definition.alarmsFollowTriggers) return resultOf(facts);
  const last = lastTriggeredOf(facts.memory);
  return last && (last.logicalTime === rolledBackRun(facts) ? "Succeeded" : last.phase);
}

/** The last run to finish, if it did not succeed but was for a `once` key that has given way to one that had. */
export function rolledBackRun(facts: DefinitionFacts): LogicalTime | undefined {
  const { lastRun, rolledBack } = facts.memory;
  if (lastRun?.finishedAt === undefined || lastRun.logicalTime === rolledBack) return rolledBack;
  const wasForKey = lastRun.cause === "Once" || lastRun.cause === "Manual";
  return wasForKey && lastRun.logicalTime === facts.memory.served?.logicalTime && isRolledBack(facts)
    ? lastRun.logicalTime
    : undefined;
}

function isRolledBack(facts: DefinitionFacts): boolean {
  const { once, onChange, after } = facts.definition;
  const { served } = facts.memory;
  if (once?.until !== "succeeded" || !served?.failure || served.once?.key === once.key) return false;
  // The run also served these triggers, and no other key makes up for that.
  return onceIsDone(facts) && !after?.length && (!onChange || served.succeeded === true);
}
