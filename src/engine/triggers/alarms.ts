/** What a definition's alarms go by. A dry run must not silence the alarm of the backup that it stands beside. */

import type { Definition, DefinitionStatus, Memory } from "../../model/definition.js";
import type { ChannelFormats } from "../../model/outbox.js";
import { hasDoneWork, leftQueueAt, type Run } from "../../model/run.js";

/** How a slot's run ends when other runs stand in its way. One that the policy Skip drops for a running one is meant. */
const CROWDED_OUT: readonly (string | undefined)[] = ["QueueFull", "Replaced"];

/** It was triggered or takes the place of a triggered run, unless the definition's alarms go by every run. */
export function countsForAlarms(
  { trigger, state }: Run,
  { alarmsFollowTriggers }: Pick<Definition, "alarmsFollowTriggers">,
): boolean {
  return !alarmsFollowTriggers || state.claim !== undefined || trigger.slot !== undefined;
}

/** Comes before the run is noted as `lastRun`. */
export function noteTriggeredResult(memory: Memory, run: Run, definition: Definition): Memory {
  const { finish, phase } = run.state;
  const logicalTime = leftQueueAt(run);
  if (!definition.alarmsFollowTriggers || logicalTime === undefined) return memory;
  const last = lastTriggeredOf(memory);
  const isNewer = finish && phase !== "Skipped" && logicalTime > (last?.logicalTime ?? 0);
  return { ...memory, lastTriggered: isNewer && countsForAlarms(run, definition) ? { logicalTime, phase } : last };
}

/** Until one is stored, the last run stands in, if a trigger made it. */
export function lastTriggeredOf({ lastTriggered, lastRun }: Memory): Memory["lastTriggered"] {
  if (lastTriggered || lastRun?.finishedAt === undefined || lastRun.cause === "Manual" || lastRun.cause === "Step")
    return lastTriggered;
  return { logicalTime: lastRun.logicalTime, phase: lastRun.phase };
}

/** Counts the slots whose runs gave way to others before they had done anything. */
export function noteCrowdedOut(memory: Memory, runs: readonly Run[], { alarmsFollowTriggers }: Definition): Memory {
  if (!alarmsFollowTriggers) return memory;
  const logicalTimes = runs
    .filter(({ trigger, state }) => trigger.slot !== undefined && CROWDED_OUT.includes(state.why?.reason))
    .flatMap(({ state }) => (state.finish && !hasDoneWork(state) ? state.finish.logicalTime : []))
    .filter((logicalTime) => logicalTime > (memory.lastCrowdedOut ?? 0));
  if (logicalTimes.length === 0) return memory;
  return { ...memory, missed: (memory.missed ?? 0) + logicalTimes.length, lastCrowdedOut: Math.max(...logicalTimes) };
}

/** What the oldest run that has yet to do any work waits for. */
export function whatOldestAwaits(runs: readonly Run[]): string | undefined {
  const [oldest] = runs
    .filter(({ state }) => !state.finish && state.why && !hasDoneWork(state))
    .sort((a, b) => a.createdAt - b.createdAt);
  return oldest && `Run ${oldest.name}: ${oldest.state.why?.message}`;
}

/**
 * A definition whose failures could reach nobody is stalled, so that a deployment and the alerts notice. Its triggers go
 * on. With `once` or `onChange` it stays ready: rollouts wait for that, and a failed run stalls it anyway.
 */
export function withUnknownChannel(
  standing: DefinitionStatus,
  definition: Definition,
  channels: ChannelFormats,
): DefinitionStatus {
  const unknown = definition.channels?.find((name) => !channels.formatOf(name));
  if (!unknown || standing.readiness.state !== "ready" || definition.once || definition.onChange) return standing;
  const message = `The operator has no channel ${unknown}, so a failure would not reach it. Runs go on. Correct the name, or have it added`;
  return {
    ...standing,
    readiness: { state: "stalled", why: { reason: "ChannelNotFound", message }, about: "problem" },
  };
}
