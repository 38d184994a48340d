/** docs/reference.md and docs/runs.md: what an Errand at rest says of its runs, and which of them it keeps. */
import { outcomeOf, slotOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { type Errand, hasSucceeded, newestOf, type Run } from "./ledger.js";
import { type Breaches, differences, type Facts } from "./rules.js";
import { isGarbled } from "./status.js";
import { counts } from "./triggers.js";

export function* summaryBreaches(errand: Errand, facts: Facts): Breaches {
  const { metadata, status } = errand.object;
  const { parameters } = newestOf(errand).spec;
  const states = status.conditions.filter(({ type }: Json) => ["Ready", "Reconciling", "Stalled"].includes(type));
  const held = states.filter((condition: Json) => condition.status === "True");
  yield* differences("Status", "is at rest with", {
    active: [status.active, 0],
    queued: [status.queued, errand.runs.filter(({ ended }) => !ended).length],
    nextScheduleTime: [status.nextScheduleTime, undefined],
    "a publicKey": [Boolean(status.publicKey), Boolean(parameters?.some(({ type }: Json) => type === "secret"))],
    "the conditions of its generation": [
      states.filter(({ observedGeneration }: Json) => observedGeneration === metadata.generation).length,
      3,
    ],
    "true conditions": [held.length, 1],
  });
  if (isGarbled(held[0]?.message)) yield ["Status", `says ${held[0]?.reason}: ${held[0]?.message}`];
  // A run that someone deletes may be gone before the operator has seen what became of it.
  const isSure = ({ deleted, isLate }: Run): boolean => !isLate && deleted?.byOperator !== false;
  if (!facts.clockJumped && !facts.ledger.hasLateWrites) yield* lastBreaches(errand, isSure);
  yield* historyBreaches(errand);
}

function* lastBreaches({ object: { status }, runs }: Errand, isSure: (run: Run) => boolean): Breaches {
  const started = runs.filter(({ leftQueue, object }) => leftQueue && outcomeOf(object) !== "Skipped");
  const last = started.findLast(({ name }) => name === status.lastRun?.name);
  const newer = started.find((run) => isSure(run) && Number(run.leftQueue?.sent) >= (last?.leftQueue?.stored ?? 0));
  if (newer) yield ["Status", `names ${status.lastRun?.name} as its last run, but ${newer.name} left the queue later`];
  if (last && isSure(last)) {
    const { phase, reason, cause, startTime, finishTime } = last.object.status;
    const due = { name: last.name, phase, reason, cause: cause.type, finishTime, ...(startTime && { startTime }) };
    yield* differences("Status", "has", { lastRun: [status.lastRun, due] });
  }

  const slots = runs.filter(({ object }) => slotOf(object)).map((run) => [Number(run.slot), isSure(run)] as const);
  const successes = runs.filter(hasSucceeded).map((run) => {
    const time = Date.parse(run.object.status.finishTime);
    return [time, isSure(run) && counts(run).must] as const;
  });
  for (const [field, times] of Object.entries({ lastScheduleTime: slots, lastSuccessTime: successes })) {
    const shown = Date.parse(status[field]) || 0;
    const isKnown = shown === 0 || times.some(([time]) => time === shown);
    if (!isKnown || times.some(([time, must]) => must && time > shown))
      yield ["Status", `has the wrong ${field}, ${status[field]}`];
  }
}

/** Runs of one kind share a limit of `history`. A child is under none. */
function kindOf({ object, earlier, start, parent }: Run): string | undefined {
  const outcome = parent ? undefined : outcomeOf(object);
  if (outcome !== "Failed" && outcome !== "Canceled") return outcome?.toLowerCase();
  return earlier && !start ? "resumes" : "failed";
}

function* historyBreaches(errand: Errand): Breaches {
  const { history } = newestOf(errand).spec;
  for (const [kind, limit] of Object.entries({ ...history, resumes: history.failed })) {
    const runs = errand.runs.filter((run) => kindOf(run) === kind);
    const kept = runs.filter(({ deleted }) => !deleted).length;
    const isPruned = runs.some(({ deleted }) => deleted?.byOperator);
    const removed = runs.filter(({ deleted }) => deleted?.byOperator === false).length;
    if (kept > Number(limit) || (isPruned && kept + removed < Number(limit)))
      yield ["History", `keeps ${kept} runs of the kind ${kind}, and not ${limit}`];
  }
}
