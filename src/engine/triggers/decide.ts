import type { DefinitionStatus, Memory } from "../../model/definition.js";
import type { ReasonName } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { isQueued, type Trigger } from "../../model/run.js";
import { earliest, type Instant } from "../../model/time.js";
import { closesAt, windowFor } from "./debounce.js";
import { type DefinitionFacts, dueCause, sharedRun } from "./due.js";
import { readinessOf } from "./readiness.js";
import { alarmResultOf, rolledBackRun } from "./result.js";
import { rolledOut } from "./revision.js";
import { decideSlots, type Moment, scheduleInForce } from "./schedule.js";

export interface DefinitionDecision {
  readonly memory: Memory;
  /** The next run to make. Ask again once it is handled. */
  readonly trigger?: Trigger;
  readonly standing: DefinitionStatus;
  readonly wakeAt?: Instant;
}

/** What a definition does next. `hold` says why its upstreams hold it back, and is asked only when that matters. */
export function decideDefinition(
  facts: DefinitionFacts,
  clock: Moment,
  hold: () => Reason | undefined,
): DefinitionDecision {
  const { definition, runs, upstreamWrites } = facts;
  const { now } = clock;
  const slots = decideSlots(scheduleInForce(definition), facts.memory, clock);
  const owed = decideOwedRun(facts, now, hold);
  const memory = { ...slots.memory, pending: owed.pending, rolledBack: rolledBackRun(facts), upstreamWrites };

  const overdueAt = overdueAtOf(facts);
  const overdue = overdueAt === undefined ? undefined : overdueAt <= now && !definition.suspended;
  // Readiness depends on whether a run is due yet, which changes with time alone.
  const deadlines = [
    overdueAt,
    definition.resumesAt,
    definition.baselineAt,
    ...runs.filter(isQueued).map(({ startAfter }) => startAfter),
  ];
  const readiness = readinessOf(facts, owed.waiting, now);
  return {
    memory,
    trigger: slots.mustStore ? undefined : (owed.trigger ?? slots.trigger),
    standing: {
      readiness:
        readiness.state === "ready" && !owed.waiting && slots.silence
          ? { ...readiness, why: slots.silence.why }
          : readiness,
      result: alarmResultOf(facts),
      nextSlot: slots.nextSlot,
      overdue,
      warning: slots.silence?.why,
    },
    wakeAt: earliest([slots.nextSlot, slots.silence?.until, owed.wakeAt, ...deadlines.filter((at = 0) => at > now)]),
  };
}

function overdueAtOf({ definition: { overdueMs, createdAt }, memory }: DefinitionFacts): Instant | undefined {
  return overdueMs === undefined ? undefined : (memory.lastSuccessAt ?? createdAt) + overdueMs;
}

interface OwedRun {
  readonly trigger?: Trigger;
  readonly waiting?: Reason;
  readonly pending?: Memory["pending"];
  readonly wakeAt?: Instant;
}

function decideOwedRun(facts: DefinitionFacts, now: Instant, hold: () => Reason | undefined): OwedRun {
  const { definition, memory, runs } = facts;
  const cause = definition.problem || sharedRun(runs) ? undefined : dueCause(facts);
  if (!cause) return {};
  const wait = (reason: ReasonName, message: string): Reason => ({ reason, message: `${cause.message}; ${message}` });
  if (definition.baselineAt !== undefined && !memory.served)
    return { waiting: wait("Debouncing", "waiting for the inputs applied with it") };
  if (definition.suspended) return { waiting: wait("Suspended", "it runs when the suspension ends") };

  const pending = windowFor(cause, facts, now);
  const dueAt = pending ? closesAt(pending, definition) : now;
  if (dueAt > now) return { pending, wakeAt: dueAt, waiting: wait("Debouncing", "waiting for further changes") };
  if (memory.requests?.open) return { pending, waiting: wait("Requested", "waiting for the request to be reset") };
  if (definition.singleRun && runs.some(({ state }) => !state.finish)) {
    return { pending, waiting: wait("RunActive", "waiting for the present run to finish") };
  }
  const waiting = hold();
  if (waiting) return { pending, waiting };
  return {
    pending,
    trigger: { cause, at: dueAt, sequence: (memory.sequence ?? 0) + 1, rollouts: rolledOut(facts.inputs) },
  };
}
