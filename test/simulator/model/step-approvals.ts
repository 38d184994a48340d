/** docs/steps.md: when a step that waits for approval may go on, and how it ends without. */
import { isDeepStrictEqual } from "node:util";
import { taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { approvalsOf, isFrozen } from "./admission.js";
import { attemptsOf, hasLasted } from "./attempts.js";
import { editionFor, parametersOf, type Run, statusOf } from "./ledger.js";
import { millisecondsIn, type Step } from "./plan.js";
import type { Breaches, Facts } from "./rules.js";

export function isUngranted(run: Run, step: Step): boolean {
  const isAsked = step.approval && (!run.takenOver.has(step.name) || run.askedAgain.has(step.name));
  return isAsked && !statusOf(run, step).approval?.grantTime;
}

/** For each write of the status of a run that has started. */
export function* grantBreaches(run: Run, before: Json, facts: Facts): Breaches {
  for (const step of editionFor(run).steps.filter(({ approval }) => approval)) {
    const { phase, startTime, approval } = statusOf(run, step);
    const title = `step ${step.name}`;
    if (isUngranted(run, step) && (phase === "Succeeded" || attemptsOf(run, step).length > 0))
      yield ["Approvals", `went on with ${title} before it was approved`];
    if (!approval?.grantTime || (before.status.steps && statusOf({ ...run, object: before }, step).approval?.grantTime))
      continue;
    const { spec } = run.object;
    if (spec.rejectedBy || spec.cancel) yield ["Approvals", `let ${title} go on after a rejection or a cancel`];
    if (hasLasted(startTime, approval.grantTime, step.approval.expiresAfter))
      yield ["Approvals", `let ${title} go on after it had expired`];
    if (
      Number(facts.policy?.read) < run.made &&
      !spec.overrideFreeze &&
      isFrozen(facts, Date.parse(approval.grantTime))
    )
      yield ["Policies", `let ${title} go on during a freeze`];
  }
}

/** For a step that was approved, with the results that reach it: enough people were shown what it then did. */
export function* shownBreaches(run: Run, step: Step, results: Json): Breaches {
  const isTrue = ({ work, ...shown }: Json): boolean => {
    const pod = work.script ? { containers: [work.script] } : (work.template ?? work.jobTemplate?.spec.template)?.spec;
    return (
      taskTextOf(pod) === JSON.stringify(step.task) &&
      isDeepStrictEqual([{ ...shown.parameters }, shown.results], [parametersOf(run), results])
    );
  };
  const approvers = new Set(approvalsOf(run, step.name).flatMap(({ by, shown }) => (isTrue(shown) ? by : []))).size;
  if (approvers < step.approval.count)
    yield ["Approvals", `went on with step ${step.name} on ${approvers} approvals of what it runs`];
}

/** The reasons for which a step that was never approved may have failed. */
export function denialsOf(run: Run, step: Step): string[] {
  const { startTime, finishTime } = statusOf(run, step);
  const hasExpired = hasLasted(startTime, finishTime, step.approval.expiresAfter);
  return [run.object.spec.rejectedBy && "Rejected", hasExpired && "ApprovalExpired"].filter(Boolean);
}

/** Without faults: whether a step that is not approved may still wait, after nothing has been written since `at`. */
export function mayAwaitApproval(run: Run, step: Step, at: number, facts: Facts): boolean {
  const { startTime, reason, approval } = statusOf(run, step);
  const { count, expiresAfter } = step.approval;
  const { rejectedBy, overrideFreeze, approvals = [] } = run.object.spec;
  if (rejectedBy || !approval?.digest || at >= Date.parse(startTime) + millisecondsIn(expiresAfter)) return false;
  const isStored = (by: string): boolean =>
    approvals.some((entry: Json) => isDeepStrictEqual({ ...entry }, { by, digest: approval.digest, step: step.name }));
  const approvers = new Set(
    approvalsOf(run, step.name)
      .map(({ by }) => by)
      .filter(isStored),
  );
  if (approvers.size < count) return reason === "AwaitingApproval";
  return reason === "Frozen" && !overrideFreeze && isFrozen(facts, at);
}
