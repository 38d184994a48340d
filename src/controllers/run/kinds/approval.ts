/** Looks at the steps of a run that wait for approval. They make no call of their own. */
import type { AdmissionFacts } from "../../../engine/admission/decide.js";
import { freezeAt } from "../../../engine/admission/policies.js";
import type { RunFacts } from "../../../engine/run/decision.js";
import type { ApprovalFacts, ApprovalSighting } from "../../../engine/run/kinds/approval.js";
import { whyPoliciesUnknown } from "../../../facts/policies.js";
import { awaitsApproval } from "../../../model/approval.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Reason } from "../../../model/result.js";
import type { ReconcileContext } from "../../context.js";

const POLICIES_NOT_READ: Reason = { reason: "PoliciesUnreadable", message: "Waiting for the policies to be read" };

export function observeApprovals(
  { dialect: { runs }, admission }: ReconcileContext,
  { object, run, controls, now, policies }: RunFacts & Pick<AdmissionFacts, "policies">,
  cluster: ClusterReader,
): Pick<ApprovalFacts, "approvals"> {
  const waiting = run.state.steps.filter(awaitsApproval);
  const { approvals } = runs;
  if (waiting.length === 0 || !approvals) return {};
  const unknown = whyPoliciesUnknown(admission.policies, cluster) ?? (policies ? undefined : POLICIES_NOT_READ);
  const hold = unknown ? { why: unknown } : freezeAt(controls.overridesFreeze ? [] : (policies ?? []), now);
  const sightings = waiting.map(({ name }): [string | undefined, ApprovalSighting] => [
    name,
    { ...approvals.ofStep(object, run, name, cluster), hold },
  ]);
  return { approvals: new Map(sightings) };
}
