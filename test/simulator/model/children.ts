/** docs/steps.md: what the child of an `errand` step is given, and how it stands to its parent. */
import { outcomeOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import {
  ancestorsOf,
  chainOf,
  editionFor,
  expanded,
  hasSucceeded,
  type Ledger,
  newestOf,
  parametersOf,
  type Run,
  scheduledTimeOf,
  statusOf,
} from "./ledger.js";
import type { Step } from "./plan.js";
import { type Breaches, differences, type Facts } from "./rules.js";

type Values = Record<string, string | undefined>;

export function childOf({ children }: Run, { uid }: Json): Run | undefined {
  return children.find(({ object }) => object.metadata.uid === uid);
}

/** The attempt of its parent's that it is named after. */
function attemptOf({ name, parent, object }: Run): Json {
  const step = parent?.object.status.steps.find((each: Json) => each.name === object.spec.parent.step);
  return step?.attempts?.find((attempt: Json) => attempt.name === name);
}

export function isLinked(child: Run): boolean {
  return attemptOf(child)?.uid === child.object.metadata.uid;
}

/** By a person or, for a child, by its parent. */
export function isCanceled(run: Run): boolean {
  const { object, parent } = run;
  return Boolean(object.spec.cancel || (parent && (parent.ended || attemptOf(run)?.result === "Stopped")));
}

/** For a child that has just started. */
export function* childStartBreaches(child: Run, parent: Run): Breaches {
  if (!isLinked(child)) yield ["Children", "started unknown to its parent"];
  if (outcomeOf(parent.object)) yield ["Children", "started after its parent had finished"];
  if (parent.children.some((other) => other !== child && other.name === child.name && other.start))
    yield ["P1", "is the second child to start for its attempt"];
}

/** For a run that has just finished, and so gives up its gates. */
export function* survivorBreaches(run: Run): Breaches {
  for (const { name } of run.children.filter((child) => isLinked(child) && !child.ended))
    yield ["Children", `finished before its child ${name}`];
}

/** The parameters that the step gives to one child, or undefined if it lacks a value for one. */
export function argumentsOf(run: Run, { spec }: Step, values: Values): Values | undefined {
  const known: Values = { ...values, TOKEN: run.secret };
  const given = Object.entries<string>(spec.errand.parameters ?? {});
  if (given.some(([, text]) => text.startsWith("$(") && !known[text.slice(2, -1)])) return undefined;
  return Object.fromEntries(given.flatMap(([name, text]) => (name === "TOKEN" ? [] : [[name, expanded(text, known)]])));
}

/** For an attempt of a run that has ended: its result is its child's, and that ran on this run's values. */
export function* callBreaches(run: Run, step: Step, attempt: Json, key: string, values: Values): Breaches {
  const { name, number, result, reason } = attempt;
  const child = childOf(run, attempt);
  const given = argumentsOf(run, step, values);
  const isRight = {
    Succeeded: child && hasSucceeded(child),
    Failed: child ? reason === "ChildFailed" && outcomeOf(child.object) && !hasSucceeded(child) : !given,
    Lost: reason === "ChildDeleted" && child?.deleted,
    Stopped: !child || !hasSucceeded(child) || child.deleted,
  };
  if (!isRight[result]) yield ["P9", `calls attempt ${name} ${result} (${reason}), which its child was not`];
  if (number > 1) yield ["P1", `made another child, ${name}, for one index`];
  if (!child) return;
  const { spec } = child.object;
  yield* differences("Children", `made ${name} with`, {
    errand: [spec.errand, step.spec.errand.name],
    requestedBy: [spec.requestedBy, run.object.spec.requestedBy],
    overrideFreeze: [Boolean(spec.overrideFreeze), Boolean(run.object.spec.overrideFreeze || step.isHandler)],
    scheduledTime: [scheduledTimeOf(child), scheduledTimeOf(run)],
    parameters: [{ ...parametersOf(child), ...given }, given && parametersOf(child)],
  });
  const { must, may } = predecessorsOf(run, step, key);
  if (child.earlier && !may.includes(child.earlier))
    yield ["P9", `had ${name} resume ${child.earlier.name}, whose work does not stand for it`];
  const hasOtherValues = must?.start && Object.keys({ ...given }).some((it) => parametersOf(must)[it] !== given?.[it]);
  if (must && child.earlier !== must && !hasOtherValues)
    yield ["P9", `made ${name} afresh, although ${must.name} had done some of its work`];
}

/** The children that earlier runs had for the index, since the step was last redone. The newest must be resumed if it did work. */
function predecessorsOf(run: Run, step: Step, key: string): { must?: Run; may: Run[] } {
  const since = (bound: "must" | "may"): Run[] => {
    const chain = chainOf(run);
    const last = chain.findIndex(({ redone }) => step.isHandler || !redone || redone[bound].includes(step.name));
    return chain.slice(1, last + 1).flatMap(({ calls }) => calls.get(`${step.name}/${key}`) ?? []);
  };
  const newest = since("may").find(({ start }) => start);
  const hasWork = newest && [...newest.work.values()].some(({ size }) => size > 0);
  return { must: hasWork ? newest : undefined, may: since("must") };
}

/** The children that a resume of the run may have to resume. */
export function unfinishedChildrenOf(earlier: Run): Run[] {
  const children = chainOf(earlier).flatMap((run) => run.children);
  return children.filter((child) => isLinked(child) && attemptOf(child).result !== "Succeeded");
}

/** Whether the step's failure is no failure of a child's approval. Undefined where either may be said. */
export function isExcusable(run: Run, step: Step): boolean | undefined {
  const children = (statusOf(run, step).attempts ?? []).flatMap((attempt: Json) => childOf(run, attempt) ?? []);
  if (children.some(wasDenied)) return false;
  return step.spec.errand && needsApproval(step.spec.errand.name, run.ledger) ? undefined : true;
}

function wasDenied({ object: { status = {} }, children }: Run): boolean {
  const isDenial = ({ reason }: Json): boolean => reason === "Rejected" || reason === "ApprovalExpired";
  return [status, ...(status.steps ?? [])].some(isDenial) || children.some(wasDenied);
}

function needsApproval(errand: string, ledger: Ledger): boolean {
  const { spec, steps } = newestOf(ledger.errands.get(errand) as Json);
  return (
    spec.approval ||
    steps.some((step) => step.approval || (step.spec.errand && needsApproval(step.spec.errand.name, ledger)))
  );
}

/** A deadlock takes another child that waits, below a run that is not above this one and that holds one of its gates. */
export function mayBeDeadlocked(child: Run, { ledger, policy }: Facts): boolean {
  const locksOf = (run: Run): unknown => editionFor(run).spec.concurrency.locks;
  const isInTheWay = (run: Run): unknown =>
    !ancestorsOf(child).includes(run) &&
    (policy?.spec.limit || run.errand === child.errand || (locksOf(run) && locksOf(child)));
  return [...ledger.runs.values()].some(
    (other) =>
      other !== child && (other.leftQueue?.stored ?? Infinity) > child.made && ancestorsOf(other).some(isInTheWay),
  );
}

/** At rest: a child is kept as long as its parent, and no longer. */
export function* keepingBreaches({ parent, deleted }: Run): Breaches {
  if (parent && deleted?.byOperator) yield ["History", "is a child, and was pruned by itself"];
  if (parent?.deleted && !deleted) yield ["History", "is kept, although its parent is gone"];
}
