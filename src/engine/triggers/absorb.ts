/**
 * A definition learns everything from its runs' stored state. Each step here gives the same result when repeated,
 * so a crash or a lost write costs nothing, provided that a run is kept until its definition has absorbed it.
 */

import type { Definition, LastHandledInputs, Memory } from "../../model/definition.js";
import { own, sameJson } from "../../model/json.js";
import { relayed } from "../../model/reasons.js";
import type { Claim, Run } from "../../model/run.js";
import { leftQueueAt } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import { countsForAlarms, noteCrowdedOut, noteTriggeredResult } from "./alarms.js";
import { noteCreated } from "./cursors.js";
import { noteKey } from "./request-keys.js";
import { noteRequesters } from "./requesters.js";
import { noteForResuming } from "./resume-record.js";
import { changedParts } from "./revision.js";
import { noteBackfill, noteSlot } from "./slot-record.js";

export const MAX_ONCE_KEYS = 100;

export function absorb(stored: Memory, runs: readonly Run[], definition: Definition, now: Instant): Memory {
  const counted = noteCrowdedOut(noteCreated(stored, runs, definition, now), runs, definition);
  return runs
    .toSorted((a, b) => (leftQueueAt(a) ?? 0) - (leftQueueAt(b) ?? 0))
    .reduce((memory, run) => absorbOne(memory, run, definition), counted);
}

/** Whether the run could vanish without its definition forgetting or repeating anything. */
export function isRecorded(memory: Memory, run: Run, definition: Definition, now: Instant): boolean {
  return sameJson(memory, absorb(memory, [run], definition, now));
}

/** When the success that `memory.successLogicalTime` stands for happened. Undefined if that was by a clock set ahead. */
export function successTimeOf(memory: Memory, runs: readonly Run[], now: Instant): Instant | undefined {
  const finish = runs.find(({ state }) => state.finish && state.finish.logicalTime === memory.successLogicalTime)?.state
    .finish;
  const at = finish?.at ?? memory.lastSuccessAt;
  return at !== undefined && at <= now ? at : undefined;
}

export function withOnceKey(memory: Memory, key: string): Memory {
  const keys = memory.onceKeys ?? [];
  return keys.includes(key) ? memory : { ...memory, onceKeys: [...keys, key].slice(-MAX_ONCE_KEYS) };
}

/** What a definition learns from one run, in order. */
const NOTES: readonly ((memory: Memory, run: Run, definition: Definition) => Memory)[] = [
  noteTriggeredResult,
  noteLastRun,
  noteKey,
  noteRequesters,
  noteClaimed,
  noteForResuming,
  noteBackfill,
  noteSlot,
  noteFinish,
];

function absorbOne(stored: Memory, run: Run, definition: Definition): Memory {
  return NOTES.reduce((memory, note) => note(memory, run, definition), stored);
}

function noteClaimed(stored: Memory, run: Run, { once }: Definition): Memory {
  const { claim, phase } = run.state;
  if (!claim) return stored;
  const memory = noteOutcome(noteClaim(stored, claim), run, claim);
  const isDone = phase === "Succeeded" || once?.until === "started";
  return claim.inputs.once && isDone ? withOnceKey(memory, claim.inputs.once.key) : memory;
}

function noteLastRun(memory: Memory, run: Run): Memory {
  const { start, finish, phase, why } = run.state;
  const { name, trigger } = run;
  const logicalTime = leftQueueAt(run);
  if (logicalTime === undefined || phase === "Skipped") return memory;
  const last = memory.lastRun;
  // Runs that another operator started can share a logical time. Without a winner, neither would ever count as recorded.
  if (last && (logicalTime < last.logicalTime || (logicalTime === last.logicalTime && name < last.name))) return memory;
  const reason = finish && why?.reason;
  const cause = trigger.cause.type;
  return {
    ...memory,
    lastRun: { logicalTime, name, phase, reason, cause, startedAt: start?.at, finishedAt: finish?.at },
  };
}

function noteClaim(memory: Memory, { logicalTime, inputs }: Claim): Memory {
  const { served, requests } = memory;
  if (served && logicalTime <= served.logicalTime) return memory;
  const again = served && !served.stale && changedParts(served.revision, inputs.revision).length === 0;
  const streak = again ? { since: served.since, succeeded: served.succeeded } : { since: logicalTime };
  const after = Object.entries(inputs.after ?? {}).map(([name, seen]) => [
    name,
    Math.max(seen, own(memory.after, name) ?? 0),
  ]);
  return {
    ...memory,
    served: { revision: inputs.revision, once: inputs.once, logicalTime, ...streak },
    after: after.length > 0 ? { ...memory.after, ...Object.fromEntries(after) } : memory.after,
    rollouts: inputs.rollouts ? { ...memory.rollouts, ...inputs.rollouts } : memory.rollouts,
    requests: requests && { ...requests, served: Math.max(requests.served, inputs.requests ?? 0) },
  };
}

function noteOutcome(memory: Memory, { name, state }: Run, { logicalTime }: Claim): Memory {
  const { served } = memory;
  if (!served || !state.finish) return memory;
  const update = (change: Partial<LastHandledInputs>): Memory => ({ ...memory, served: { ...served, ...change } });
  if (state.phase === "Succeeded") return logicalTime >= served.since ? update({ succeeded: true }) : memory;
  if (logicalTime !== served.logicalTime) return memory;
  const { reason, message } = state.why ?? { reason: relayed(state.phase), message: "" };
  return update({ failure: { reason, message: `Run ${name} did not succeed: ${message}` } });
}

function noteFinish(stored: Memory, run: Run, definition: Definition): Memory {
  const { start, finish, phase, claim, outputs = [] } = run.state;
  if (!start || !finish) return stored;
  let memory = stored;
  for (const { kind, name } of outputs) {
    const target = `${kind}/${name}`;
    if (start.logicalTime > (own(memory.outputs, target) ?? 0)) {
      memory = { ...memory, outputs: { ...memory.outputs, [target]: start.logicalTime } };
    }
  }
  if (phase !== "Succeeded" || !countsForAlarms(run, definition)) return memory;
  return {
    ...memory,
    lastSuccessAt: Math.max(memory.lastSuccessAt ?? 0, finish.at),
    successLogicalTime: claim
      ? Math.max(memory.successLogicalTime ?? 0, finish.logicalTime)
      : memory.successLogicalTime,
  };
}
