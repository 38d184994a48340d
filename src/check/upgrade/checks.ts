/** A check for each default that this release changes, as CHANGELOG.md lists them. */
import {
  type Errand,
  type ErrandPolicy,
  type ErrandRun,
  errandPolicies,
  errandRuns,
  errands,
} from "../../api/errand/resources.js";
import { isA } from "../../kube/objects.js";
import { partsOf } from "../../model/envelope.js";
import { fieldError } from "../../model/result.js";
import type { Inspection } from "../inspect.js";
import { checkErrand } from "./checks/errand.js";
import type { Warn } from "./checks/task.js";

/** Keeps the errors, which this release would refuse, and puts what the upgrade changes in place of the warnings. */
export function withUpgradeFindings(inspection: Inspection): Inspection {
  const findings = inspection.findings.filter(({ severity }) => severity === "error");
  const all = inspection.context.objects.filter((each) => isA(errands, each));
  for (const { object, about } of inspection.entries) {
    if (!object) continue;
    const warn: Warn = (field, detail) => findings.push(about(fieldError(field, detail), "warning"));
    const neighbors = all.filter(({ metadata }) => metadata.namespace === object.metadata.namespace);
    if (isA(errands, object)) checkErrand(object, neighbors, warn);
    if (isA(errandRuns, object)) checkRun(object, neighbors, warn);
    if (isA(errandPolicies, object)) warn("", policyChange(object));
  }
  return { ...inspection, findings };
}

/** The operator writes a status to each policy that it serves. That stays when policies are switched off again. */
function policyChange({ status }: ErrandPolicy): string {
  return status?.conditions?.length
    ? "policies are now on by default. If you have switched them off, this one takes effect again, unless you delete it"
    : "policies are now on by default, so this one takes effect. Delete it if it is not meant to";
}

function checkRun({ spec, status }: ErrandRun, neighbors: readonly Errand[], warn: Warn): void {
  // The admission policy judges a request when it is made, so a run that has a status is past it.
  const isNew = !status?.phase;
  const on = "the admission policy is now on by default";
  if (isNew && spec.requestedBy)
    warn("spec.requestedBy", `${on}. Give the user name of whoever creates the run, or leave it out`);
  if (isNew && spec.overrideFreeze)
    warn("spec.overrideFreeze", `${on}. Give whoever creates the run the verb override on the Errand`);
  if (status?.startTime) return;
  const needsApproval = neighbors.some((each) => each.metadata.name === spec.errand && each.spec.approval);
  if (needsApproval && (status?.cause?.type ?? "Manual") === "Manual" && !spec.requestedBy)
    warn("spec", "a run that needs approval now fails without requestedBy. Ask with errand run, which fills it in");
  if (isNew && Object.values(spec.sealedParameters ?? {}).some((each) => partsOf(each).sealedAt === undefined))
    warn("spec.sealedParameters", "these open only in a run that release 1 has seen. Ask with errand run instead");
  if (spec.resume !== undefined && !spec.redo)
    warn(
      "spec.resume",
      "it is now refused if a handler without undoes has started, or a later run has superseded it. Set redo, or give the handlers undoes",
    );
}
