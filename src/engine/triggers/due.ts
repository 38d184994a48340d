/** The triggers that follow from state: requests, `once`, `onChange`, `after` and `afterRollout`. */

import type { Definition, LastHandledInputs, Memory } from "../../model/definition.js";
import { own } from "../../model/json.js";
import { listOf } from "../../model/names.js";
import { type Cause, isActive, isQueued, type Run } from "../../model/run.js";
import { type Instant, SECOND } from "../../model/time.js";
import { isSameRollout, type TriggerInputs } from "../../model/trigger-inputs.js";
import { withOnceKey } from "./absorb.js";
import { changedParts, rebase, rolledOut } from "./revision.js";

export interface DefinitionFacts {
  readonly definition: Definition;
  /** With its runs absorbed. */
  readonly memory: Memory;
  readonly runs: readonly Run[];
  /** Absent if no trigger looks at it. */
  readonly inputs?: TriggerInputs;
  /** When each errand in `after` last succeeded. Needed only for those that have no cursor yet. */
  readonly upstreamSuccessTimes?: ReadonlyMap<string, Instant | undefined>;
  /** The newest write of each upstream that has stored an output. Only for a follower with `onChange`. */
  readonly upstreamWrites?: Memory["upstreamWrites"];
}

export function followsState({ once, onChange, after, afterRollout, requested }: Definition, memory: Memory): boolean {
  return Boolean(once || onChange || after?.length || afterRollout || requested || memory.requests);
}

/** Brings the memory up to date with everything that starts no run. */
export function remember(facts: DefinitionFacts): Memory {
  const steps = [awaitBaseline, takeBaseline, trackRevision, trackUpstreams, trackRollouts, trackRequests];
  return steps.reduce((memory, step) => step({ ...facts, memory }), facts.memory);
}

function awaitBaseline({ definition: { baselineAt }, memory }: DefinitionFacts): Memory {
  if (baselineAt !== undefined) return { ...memory, awaitsBaseline: true };
  return memory.awaitsBaseline ? { ...memory, awaitsBaseline: undefined } : memory;
}

function takeBaseline({ definition, memory, inputs }: DefinitionFacts): Memory {
  if (!definition.baseline || memory.served || !inputs) return memory;
  const served: LastHandledInputs = { revision: inputs.revision, logicalTime: 0, since: 0, succeeded: true };
  return inputs.once ? withOnceKey({ ...memory, served }, inputs.once.key) : { ...memory, served };
}

function trackRevision(facts: DefinitionFacts): Memory {
  const { definition, memory, inputs, runs } = facts;
  // A spec that was refused may not show all its inputs, and they must not look new once it is mended.
  if (!memory.served || !inputs || definition.problem) return memory;
  // Going to another key and back is an edit like any other.
  const once = memory.served.once?.key === inputs.once?.key ? memory.served.once : undefined;
  const served = { ...memory.served, once };
  if (changes(facts).length === 0) {
    return { ...memory, served: { ...served, revision: rebase(served.revision, inputs.revision) } };
  }
  const underWay = runs.some((run) => isActive(run) && run.state.claim?.logicalTime === served.logicalTime);
  return { ...memory, served: definition.onChange && underWay ? { ...served, stale: true } : served };
}

/** A new edge starts at the upstream's latest success, unless that came after this definition was created. */
function trackUpstreams({ definition, memory, inputs, upstreamSuccessTimes }: DefinitionFacts): Memory {
  if (!inputs?.after) return { ...memory, after: undefined };
  const since = definition.unedited ? definition.createdAt + SECOND : Number.POSITIVE_INFINITY;
  const isNews = (name: string): boolean => (upstreamSuccessTimes?.get(name) ?? 0) > since;
  const cursors = Object.entries(inputs.after).map(([name, logicalTime]) => [
    name,
    own(memory.after, name) ?? (isNews(name) ? 0 : logicalTime),
  ]);
  return { ...memory, after: Object.fromEntries(cursors) };
}

/** A rollout that is complete at first sight counts as served. */
function trackRollouts({ definition: { afterRollout }, memory, inputs }: DefinitionFacts): Memory {
  const cursors = afterRollout?.flatMap((label) => {
    const [served, current] = [own(memory.rollouts, label), own(inputs?.rollouts, label)];
    const rollout = served === undefined || (current && isSameRollout(served, current)) ? current : served;
    return rollout === undefined ? [] : [[label, rollout] as const];
  });
  return cursors || memory.rollouts ? { ...memory, rollouts: cursors && Object.fromEntries(cursors) } : memory;
}

function trackRequests({ definition, memory }: DefinitionFacts): Memory {
  const { made = 0, served = 0, open } = memory.requests ?? {};
  if (definition.requested) return open ? memory : { ...memory, requests: { made: made + 1, served, open: true } };
  return open ? { ...memory, requests: { made, served } } : memory;
}

/** The parts of the revision that differ from the one last served. */
export function changes({ definition, memory: { served }, inputs }: DefinitionFacts): string[] {
  if (!served || !inputs) return [];
  const changed = changedParts(served.revision, inputs.revision);
  return changed.length > 0 && definition.onChange?.counts?.(served.revision, inputs.revision) === false ? [] : changed;
}

function dueToRequest({ memory: { requests } }: DefinitionFacts): Cause | undefined {
  return requests && requests.made > requests.served ? { type: "Manual", message: "Asked for" } : undefined;
}

export function onceIsDone({ definition: { once }, memory }: DefinitionFacts): boolean {
  return !once || (memory.onceKeys?.includes(once.key) ?? false);
}

export function dueOnce(facts: DefinitionFacts): Cause | undefined {
  const { definition, memory, runs } = facts;
  if (!definition.once || onceIsDone(facts)) return undefined;
  const { key, edit } = definition.once;
  if (runs.some((run) => isActive(run) && run.state.claim?.inputs.once?.key === key)) return undefined;
  const tried = memory.served?.once?.key === key && memory.served.once.edit === edit && changes(facts).length === 0;
  return tried ? undefined : { type: "Once", message: key ? `Its one run for key ${key}` : "Its one run" };
}

export function dueToChange(facts: DefinitionFacts): Cause | undefined {
  const { definition, memory } = facts;
  if (!definition.onChange) return undefined;
  if (!memory.served) return { type: "Change", message: "The first revision" };
  const changed = changes(facts);
  if (changed.length > 0) return { type: "Change", message: `${listOf(changed)} changed` };
  return memory.served.stale ? { type: "Change", message: "The revision changed during the last run" } : undefined;
}

function dueAfter({ memory, inputs }: DefinitionFacts): Cause | undefined {
  const succeeded = Object.entries(inputs?.after ?? {}).filter(
    ([name, logicalTime]) => logicalTime > (own(memory.after, name) ?? logicalTime),
  );
  return succeeded.length > 0
    ? { type: "After", message: `${listOf(succeeded.map(([name]) => name))} succeeded` }
    : undefined;
}

function dueToRollout({ memory, inputs }: DefinitionFacts): Cause | undefined {
  const labels = Object.entries(rolledOut(inputs) ?? {})
    .filter(([label, template]) => template !== (own(memory.rollouts, label) ?? template))
    .map(([label]) => label);
  return labels.length > 0 ? { type: "Rollout", message: `${listOf(labels)} finished rolling out` } : undefined;
}

/** Why a run is owed. One run serves every reason there is. */
export function dueCause(facts: DefinitionFacts): Cause | undefined {
  return dueToRequest(facts) ?? dueOnce(facts) ?? dueToChange(facts) ?? dueAfter(facts) ?? dueToRollout(facts);
}

/** A run made because of state that has not frozen yet, and so will serve whatever is due by then. */
export function sharedRun(runs: readonly Run[]): Run | undefined {
  return runs.find((run) => isQueued(run) && run.trigger.sequence !== undefined);
}

/** A run made for `once` whose key has succeeded, or been rolled back, while it was queued must not run. */
export function isNeedless(run: Run, facts: DefinitionFacts): boolean {
  return run.trigger.cause.type === "Once" && dueCause(facts) === undefined;
}
