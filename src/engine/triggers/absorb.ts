/**
 * A definition learns everything from its runs' stored state. Each step here gives the same result when repeated,
 * so a crash or a lost write costs nothing, provided that a run is kept until its definition has absorbed it.
 */
import type { Definition, Memory, Served } from "../../model/definition.js";
import { own, sameJson } from "../../model/json.js";
import { relayed } from "../../model/reasons.js";
import type { Claim, Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import { countsForAlarms, noteCrowdedOut, noteTriggeredResult } from "./alarms.js";
import { noteCreated } from "./cursors.js";
import { noteKey } from "./request-keys.js";
import { noteRequesters } from "./requesters.js";
import { noteForResuming } from "./resume-record.js";
import { changedParts } from "./revision.js";
import { noteSlot } from "./slot-record.js";

export const MAX_ONCE_KEYS = 100;

export function absorb(stored: Memory, runs: readonly Run[], definition: Definition, now: Instant): Memory {
  const order = ({ state }: Run): number => state.start?.ticket ?? state.finish?.ticket ?? 0;
  const counted = noteCrowdedOut(noteCreated(stored, runs, definition, now), runs, definition);
  return runs
    .toSorted((a, b) => order(a) - order(b))
    .reduce((memory, run) => absorbOne(memory, run, definition), counted);
}

/** Whether the run could vanish without its definition forgetting or repeating anything. */
export function isRecorded(memory: Memory, run: Run, definition: Definition, now: Instant): boolean {
  return sameJson(memory, absorb(memory, [run], definition, now));
}

/** When the success that `memory.successTicket` stands for happened. Undefined if that was by a clock set ahead. */
export function successTimeOf(memory: Memory, runs: readonly Run[], now: Instant): Instant | undefined {
  const finish = runs.find(({ state }) => state.finish && state.finish.ticket === memory.successTicket)?.state.finish;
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
  return claim.basis.once && isDone ? withOnceKey(memory, claim.basis.once.key) : memory;
}

function noteLastRun(memory: Memory, { name, trigger, state }: Run): Memory {
  const { start, finish, phase, why } = state;
  const ticket = start?.ticket ?? finish?.ticket;
  if (ticket === undefined || phase === "Skipped") return memory;
  const last = memory.lastRun;
  // Runs that another operator started can share a ticket. Without a winner, neither would ever count as recorded.
  if (last && (ticket < last.ticket || (ticket === last.ticket && name < last.name))) return memory;
  const reason = finish && why?.reason;
  const cause = trigger.cause.type;
  return { ...memory, lastRun: { ticket, name, phase, reason, cause, startedAt: start?.at, finishedAt: finish?.at } };
}

function noteClaim(memory: Memory, { ticket, basis }: Claim): Memory {
  const { served, requests } = memory;
  if (served && ticket <= served.ticket) return memory;
  const again = served && !served.stale && changedParts(served.revision, basis.revision).length === 0;
  const streak = again ? { since: served.since, succeeded: served.succeeded } : { since: ticket };
  const after = Object.entries(basis.after ?? {}).map(([name, seen]) => [
    name,
    Math.max(seen, own(memory.after, name) ?? 0),
  ]);
  return {
    ...memory,
    served: { revision: basis.revision, once: basis.once, ticket, ...streak },
    after: after.length > 0 ? { ...memory.after, ...Object.fromEntries(after) } : memory.after,
    rollouts: basis.rollouts ? { ...memory.rollouts, ...basis.rollouts } : memory.rollouts,
    requests: requests && { ...requests, served: Math.max(requests.served, basis.requests ?? 0) },
  };
}

function noteOutcome(memory: Memory, { name, state }: Run, { ticket }: Claim): Memory {
  const { served } = memory;
  if (!served || !state.finish) return memory;
  const update = (change: Partial<Served>): Memory => ({ ...memory, served: { ...served, ...change } });
  if (state.phase === "Succeeded") return ticket >= served.since ? update({ succeeded: true }) : memory;
  if (ticket !== served.ticket) return memory;
  const { reason, message } = state.why ?? { reason: relayed(state.phase), message: "" };
  return update({ failure: { reason, message: `Run ${name} did not succeed: ${message}` } });
}

function noteFinish(stored: Memory, run: Run, definition: Definition): Memory {
  const { start, finish, phase, claim, outputs = [] } = run.state;
  if (!start || !finish) return stored;
  let memory = stored;
  for (const { kind, name } of outputs) {
    const target = `${kind}/${name}`;
    if (start.ticket > (own(memory.outputs, target) ?? 0)) {
      memory = { ...memory, outputs: { ...memory.outputs, [target]: start.ticket } };
    }
  }
  if (phase !== "Succeeded" || !countsForAlarms(run, definition)) return memory;
  return {
    ...memory,
    lastSuccessAt: Math.max(memory.lastSuccessAt ?? 0, finish.at),
    successTicket: claim ? Math.max(memory.successTicket ?? 0, finish.ticket) : memory.successTicket,
  };
}
