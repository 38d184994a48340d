/** docs/steps.md: when a resume is refused, and what it takes over. */
import { slotOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { unfinishedChildrenOf } from "./children.js";
import {
  chainOf,
  contemporariesOf,
  type Edition,
  editionFor,
  endOf,
  hasSucceeded,
  isDone,
  parametersOf,
  type Run,
  scheduledTimeOf,
  statusOf,
} from "./ledger.js";
import { keysOf, type Step } from "./plan.js";
import { type Bounds, type Breaches, listed } from "./rules.js";
import { counts } from "./triggers.js";

/** A wish to resume `earlier`, judged on the editions that the operator or the client could have read. */
export interface Request {
  readonly earlier: Run;
  readonly redo?: readonly string[];
  readonly editions: readonly Edition[];
  /** Absent while the client is still deciding. */
  readonly run?: Run;
  /** What was stored before this moment was known for certain. */
  readonly known: number;
}

export function requestOf(run: Run, earlier: Run): Request {
  const readable = run.errand.editions.filter(({ generation }) => generation >= run.readGeneration);
  const editions = run.start ? [run.start.edition] : readable;
  return { earlier, run, editions, redo: run.object.spec.redo, known: run.start?.sent ?? run.made };
}

/** The names of the handlers that count for a resume. */
function handlersOf({ earlier, run, known }: Request): Bounds<string[]> {
  const since = earlier.start?.stored ?? Infinity;
  const runs = earlier.errand.runs.filter((other) => other !== run && endOf(other) > since);
  const startedIn = (other: Run): string[] =>
    editionFor(other).steps.flatMap(({ name, isHandler }) => (isHandler && other.stepStarts.has(name) ? name : []));
  return { must: runs.filter((other) => endOf(other) <= known).flatMap(startedIn), may: runs.flatMap(startedIn) };
}

function undoesOf({ steps }: Edition, handler: string): string[] | undefined {
  return steps.find(({ name }) => name === handler)?.spec.undoes;
}

/** The steps that run again although they may have succeeded. */
function redoneOf(request: Request, edition: Edition, bound: keyof Bounds<unknown>): Step[] {
  const undone = handlersOf(request)[bound].flatMap((name) => undoesOf(edition, name) ?? []);
  const named = [...undone, ...(request.redo ?? [])];
  return edition.steps.filter((step) => [step, ...step.ancestors].some(({ name }) => named.includes(name)));
}

/** The reasons to refuse it. */
export function refusalsOf(request: Request): Bounds<string[]> {
  const { earlier, run, redo, editions, known } = request;
  const { start, deleted, object, errand } = earlier;
  if (!start || !["Failed", "Canceled"].includes(object.status.phase)) {
    const reasons = ["it is no run that started and then failed"];
    return { must: reasons, may: reasons };
  }
  const refusals = { must: [] as string[], may: [] as string[] };
  const refuse = (why: string, isPossible: unknown, isCertain: unknown): void => {
    if (isPossible) refusals.may.push(why);
    if (isPossible && isCertain) refusals.must.push(why);
  };
  refuse("it is gone", deleted, deleted && deleted.stored < (run?.made ?? known));
  const handlers = handlersOf(request);
  const isUndeclared = (name: string): boolean => editions.some((edition) => !undoesOf(edition, name));
  const mayNeedRedo = handlers.may.some(isUndeclared);
  refuse("a handler without undoes has started", !redo && mayNeedRedo, handlers.must.some(isUndeclared));
  const childRedo = redo?.length === 0 && !mayNeedRedo ? [] : undefined;
  refuse(
    "its keys come from a step that runs again",
    editions[0].steps.some((step) => losesKeys(earlier, step)),
    false,
  );
  refuse(
    "one of its children cannot be resumed",
    unfinishedChildrenOf(earlier).some(
      (child) =>
        (child.start || child.deleted) &&
        refusalsOf({ earlier: child, redo: childRedo, editions: child.errand.editions, known }).may.length > 0,
    ),
    false,
  );

  for (const other of errand.runs.filter((each) => each !== run && each !== earlier)) {
    if (other.earlier === earlier)
      refuse(
        "another run has resumed it",
        other.start || !other.ended || (run && contemporariesOf(run).includes(other)),
        other.start,
      );
    // A backfill that is forced can come before the slot's own run.
    if (slotOf(earlier.object) && other.slot === earlier.slot && hasSucceeded(other))
      refuse("a later run has succeeded for its slot", true, false);
    if (!other.start || other.start.stored < start.sent) continue;
    const isKnown = other.start.sent >= start.stored && endOf(other) <= known;
    refuse(
      "a later run has written an output",
      other.object.status.outputs?.length || !other.ended,
      other.object.status.outputs?.length && isKnown,
    );
    if (!hasSucceeded(other)) continue;
    // A rerun has the time of a slot without standing for it.
    const isForSlot = Date.parse(other.object.status.scheduledTime) === scheduledTimeOf(earlier);
    const isTwin = earlier.slot !== undefined && other.slot === earlier.slot;
    refuse("a later run has succeeded for its slot", isForSlot, isKnown && isTwin);
    const revision = isOtherRevision(earlier, other);
    refuse("a later run has succeeded for another revision", revision.may, revision.must && isKnown);
  }
  return refusals;
}

function losesKeys(earlier: Run, step: Step): boolean {
  const source = step.ancestors.find(({ spec }) => spec.results?.includes(step.spec.parallel?.keysFrom));
  return Boolean(source && earlier.work.get(step.name)?.size && !isDone(earlier, source));
}

function isOtherRevision(earlier: Run, later: Run): Bounds<boolean> {
  const { work, spec } = editionFor(later);
  const { once, onChange } = spec.triggers;
  const differs = (run: Run): boolean =>
    editionFor(run).work !== work || editionFor(run).spec.triggers.once?.key !== once?.key;
  const isSure = counts(later).must && Boolean(once || onChange) && !earlier.earlier;
  const wasForChange = later.object.status.cause.type === "Change" && later.made > Number(earlier.start?.stored);
  return {
    may: counts(later).may && (chainOf(earlier).some(differs) || earlier.errand.inputs.length > 1),
    must: isSure && (differs(earlier) || (wasForChange && counts(earlier).must)),
  };
}

/** For a resume that has just started. It fills `run.work` with what is taken over. */
export function* takeoverBreaches(run: Run, earlier: Run): Breaches {
  const request = requestOf(run, earlier);
  const [refusal] = refusalsOf(request).must;
  if (refusal) return yield ["Resuming", `resumes ${earlier.name}, although ${refusal}`];
  const edition = editionFor(run);
  const [mustRedo, mayRedo] = [redoneOf(request, edition, "must"), redoneOf(request, edition, "may")];
  run.redone = { must: mustRedo.map(({ name }) => name), may: mayRedo.map(({ name }) => name) };
  const takenOver = new Set<string>();
  for (const step of edition.steps) {
    const { resumed, attempts = [] } = statusOf(run, step);
    const before = new Map(step.isHandler || mustRedo.includes(step) ? [] : earlier.work.get(step.name));
    const isInPlace = !step.isHandler && !mustRedo.includes(step) && isDone(earlier, step);
    if (resumed && !isInPlace) yield ["P9", `took over step ${step.name}, whose work is not in place`];
    if (!resumed && isInPlace && !mayRedo.includes(step))
      yield ["P9", `runs step ${step.name} again, which had succeeded`];
    if (resumed) {
      takenOver.add(step.name);
      run.work.set(step.name, before);
    } else if (step.spec.parallel || step.spec.errand) {
      const keys = keysOf(step, { ...parametersOf(run), ...run.object.status.results }) ?? [];
      const taken = attempts.flatMap(({ resumed, index }: Json) => (resumed ? keys[index] : []));
      const kept = [...before].filter(([key, pod]) => keys.includes(key) && !pod?.isDeleted && !mayRedo.includes(step));
      if (taken.some((key: string) => !before.has(key)) || kept.some(([key]) => !taken.includes(key)))
        yield [
          "P9",
          `took over the indexes ${listed(taken)} of ${step.name || "its work"}, and not ${listed(before.keys())}`,
        ];
      run.work.set(step.name, new Map([...before].filter(([key]) => taken.includes(key))));
    }
  }
  run.takenOver = takenOver;
  const toRun = edition.steps.filter(({ name, isHandler }) => !isHandler && !takenOver.has(name));
  for (const { name, approval } of toRun.flatMap(({ ancestors }) => ancestors))
    if (approval && takenOver.has(name)) run.askedAgain.add(name);
}

/** For a run that the operator has just pruned. It may have chosen it before it knew of a resume. */
export function* pruningBreaches(pruned: Run): Breaches {
  for (const { name, earlier, seen, ended } of pruned.errand.runs) {
    if (earlier !== pruned || !seen || ended) continue;
    const kept = pruned.errand.runs.filter(
      (run) => !run.parent && endOf(run) <= seen && !hasSucceeded(run) && run.object.status?.phase !== "Skipped",
    );
    const since = kept.filter(({ ended = 0 }) => ended >= pruned.made);
    if (since.length <= editionFor(pruned).spec.history.failed)
      yield ["Resuming", `was pruned while ${name}, which resumes it, had not finished`];
  }
}
