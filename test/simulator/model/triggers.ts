/** docs/triggers.md and docs/schedules.md: which runs must be made, and when an Errand is `Ready`. */
import { slotOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { conditionOf } from "../../support/manifests.js";
import { chainOf, type Doer, type Errand, editionFor, endOf, hasSucceeded, newestOf, type Run } from "./ledger.js";
import { millisecondsIn, workOf } from "./plan.js";
import type { Bounds, Breaches, Facts } from "./rules.js";

/** It was made for a trigger that stays due until it has run. */
export function isOwed({ object }: Run): boolean {
  return ["Once", "Change", "After", "Rollout"].includes(object.status?.cause?.type);
}

/** Whether it takes the place of a triggered run, and so decides `Ready` and starts followers. */
export function counts(run: Run): Bounds<boolean> {
  const { earlier, object, errand, start } = run;
  if (!start || run.parent || object.spec.sealedParameters) return { must: false, may: false };
  if (!earlier) {
    const given = Object.entries(object.spec.parameters ?? {});
    const declared = start.edition.spec.parameters ?? [];
    const isUsual = given.every(([name, value]) =>
      declared.some((it: Json) => it.name === name && it.default === value),
    );
    return { must: isUsual && !object.spec.backfill, may: isUsual && !object.spec.backfill };
  }
  const [now, then] = [editionFor(run), editionFor(earlier)];
  const isEdited = now.steps.some(
    (step, place) => isInherited(run, step.name) && workOf(step) !== workOf(then.steps[place]),
  );
  const { once, after, afterRollout } = now.spec.triggers;
  const holds = !isEdited && once?.key === then.spec.triggers.once?.key;
  const isUnchanged =
    errand.inputs.length === 1 && !after && !afterRollout && now.spec.parameters === then.spec.parameters;
  return { must: holds && isUnchanged && counts(earlier).must, may: holds && counts(earlier).may };
}

function isInherited(run: Run, step: string): boolean {
  const own: Doer[] = [...run.pods, ...run.children];
  return run.takenOver.has(step) || [...(run.work.get(step)?.values() ?? [])].some((it) => it && !own.includes(it));
}

export function keysDoneOf({ runs }: Errand): Bounds<Set<string>> {
  const keys = (bound: keyof Bounds<unknown>): Set<string> =>
    new Set(
      runs
        .filter((run) => hasSucceeded(run) && counts(run)[bound])
        .map((run) => editionFor(run).spec.triggers.once?.key),
    );
  return { must: keys("must"), may: keys("may") };
}

function upstreamsOf(errand: Errand, { ledger }: Facts): Errand[] {
  return (newestOf(errand).spec.triggers.after ?? []).map(({ errand }: Json) => ledger.errands.get(errand));
}

/** Whether a run upstream has failed, and so may hold it. */
export function mayBeHeld(errand: Errand, facts: Facts): boolean {
  return upstreamsOf(errand, facts).some((upstream) => {
    const lastSuccess = upstream.runs.findLast((run) => hasSucceeded(run) && counts(run).must)?.start?.sent ?? 0;
    return upstream.runs.some((run) => !hasSucceeded(run) && endOf(run) > lastSuccess) || mayBeHeld(upstream, facts);
  });
}

/** For a run that the operator has just taken up: something called for it. */
export function* causeBreaches(run: Run, facts: Facts): Breaches {
  const { errand, object } = run;
  const { type } = object.status.cause;
  const successes = upstreamsOf(errand, facts).flatMap(({ runs }) =>
    runs.filter((it) => hasSucceeded(it) && counts(it).may),
  );
  const edits = new Set(errand.editions.map(({ spec }) => spec.timeouts.pending)).size;
  const causes: Record<string, number> = {
    Once: edits + errand.inputs.length - 1,
    Change: new Set(errand.editions.map(({ work }) => work)).size + errand.inputs.length - 1,
    After: successes.length,
    // The first may still be under way when the operator first looks.
    Rollout: errand.rollouts.length + 1,
  };
  // A run that is deleted before it starts may be made again. So may one that ends before a cache shows its input.
  const mayRepeat = (it: Run): unknown =>
    !it.start && (it.deleted || it.waits.has("MissingInput") || it === errand.runs[0]);
  const made = errand.runs.filter((it) => it.object.status?.cause?.type === type && !it.isLate && !mayRepeat(it));
  if (made.length > causes[type]) yield ["P1", `is run ${made.length} for ${causes[type]} causes of type ${type}`];
}

/** For an errand at rest that is not suspended. */
export function* restBreaches(errand: Errand, facts: Facts): Breaches {
  const { spec, work } = newestOf(errand);
  const { once, onChange, afterRollout } = spec.triggers;
  const isServedSince = (moment: number): boolean =>
    mayBeHeld(errand, facts) ||
    errand.runs.some((run) =>
      run.start ? counts(run).may && run.start.sent >= moment : isOwed(run) && endOf(run) > moment,
    );
  const lastEdit = Number(errand.editions.find((edition) => edition.work === work)?.made);
  const lastChange = Math.max(lastEdit, Number(errand.inputs.at(-1)?.made));
  // An errand whose only work is a restart does not run at its creation.
  const needsRun = onChange && !(spec.restart && lastChange < Number(errand.seen));
  if (needsRun && !isServedSince(lastChange)) yield ["P2", "never ran for its last change"];
  const keys = keysDoneOf(errand);
  const firstSet = errand.editions.find((it) => it.spec.triggers.once?.key === once?.key) ?? newestOf(errand);
  if (once && !keys.may.has(once.key) && !isServedSince(firstSet.made)) yield ["P1", `never ran for key ${once.key}`];
  if (afterRollout && errand.rollouts.length > 0 && !isServedSince(Number(errand.rollouts.at(-1))))
    yield ["P1", "never ran for the last rollout"];
  for (const { name, runs } of upstreamsOf(errand, facts)) {
    const successes = runs.filter((run) => hasSucceeded(run) && counts(run).must && run.made > Number(errand.seen));
    if (successes.length > 0 && !facts.clockJumped && !isServedSince(Math.max(...successes.map(endOf))))
      yield ["P1", `never ran after the last success of ${name}`];
  }

  yield* slotBreaches(errand);

  const isReady = conditionOf(errand.object, "Ready").status === "True";
  const current = errand.runs.filter((run) => hasSucceeded(run) && counts(run).may && isCurrent(run));
  if (isReady && ((once && !keys.may.has(once.key)) || (needsRun && current.length === 0)))
    yield ["P6", "is Ready, but its revision has not succeeded"];
  if (!isReady && !onChange && (!once || keys.must.has(once.key))) yield ["P6", "is wrongly not Ready"];
}

/** Each slot gets a run or is counted as missed. The generator's schedules have both bounds, and one fixed step. */
function* slotBreaches(errand: Errand): Breaches {
  const { editions, runs, object, seen } = errand;
  const { schedule } = editions[0].spec.triggers;
  // An edit before the operator's first look moves the start of the schedule to that look.
  if (
    !schedule ||
    editions.some(({ spec, made }, place) => spec.triggers.suspend || (place > 0 && made < Number(seen)))
  )
    return;
  const stepMs = millisecondsIn(schedule.cron[0].slice("*/".length));
  const slots = (Date.parse(schedule.notAfter) - Date.parse(schedule.notBefore)) / stepMs + 1;
  const made = runs.filter((run) => slotOf(run.object));
  const surplus = new Set(made.map(({ slot }) => slot)).size + object.status.missed - slots;
  // A slot counts as missed if its run was made too late, and again if that run gave way to others.
  const twice = [
    ...made.filter(({ isLate }) => isLate),
    ...made.filter(({ object }) => ["QueueFull", "Replaced"].includes(object.status?.reason)),
  ];
  if (surplus < 0 || surplus > twice.length)
    yield ["P1", `has ${slots} slots, but ${made.length} ran and ${object.status.missed} were missed`];
}

/** All its work, taken over or not, was done on the Errand's newest work and input. */
function isCurrent(run: Run): boolean {
  const { errand } = run;
  const lastInput = Number(errand.inputs.at(-1)?.made);
  const doers = chainOf(run).filter(({ pods }) =>
    [...run.work.values()].some((step) => [...step.values()].some((pod) => pods.includes(pod))),
  );
  return (
    editionFor(run).work === newestOf(errand).work &&
    [run, ...doers].every(({ start }) => Number(start?.sent) >= lastInput)
  );
}

/** A run for whose sake a backfill passes over the slot. A rerun that had the slot's time may stand for it. */
export function holderOf({ runs }: Errand, slot: number): Bounds<Run | undefined> {
  const alive = runs.filter((run) => !run.ended || hasSucceeded(run));
  const hasTime = (run: Run): boolean =>
    !run.parent && chainOf(run).some(({ object }) => Date.parse(object.spec.scheduledTime) === slot);
  const must = alive.find((run) => run.slot === slot && !(run.earlier && !run.start && run.earlier.deleted));
  return { must, may: alive.find((run) => run.slot === slot || hasTime(run)) };
}
