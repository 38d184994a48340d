import { errandPolicies, errandRuns, errands } from "../../../api/errand/resources.js";
import { tasksOf } from "../../../errand/run/tasks.js";
import { fieldError } from "../../../model/result.js";
import { forKind } from "../../manifest-kind.js";

/** The operator writes a status to each policy that it serves. That stays when policies are switched off again. */
const dormantPolicy = forKind(errandPolicies, ({ status }) => [
  fieldError(
    "",
    status?.conditions?.length
      ? "policies are now on by default. If you have switched them off, this one takes effect again, unless you delete it"
      : "policies are now on by default, so this one takes effect. Delete it if it is not meant to",
  ),
]);

const restartNeedsItsWritersRight = forKind(errands, ({ spec }) =>
  tasksOf(spec)
    .filter(({ restart }) => restart)
    .map(({ field }) =>
      fieldError(
        `${field}.restart`,
        "the admission policy is now on by default. Give whoever applies this Errand the verb patch on these kinds of workload",
      ),
    ),
);

/** The policy judges a request when it is made, so a run that has a status is past it. */
const namesAreChecked = forKind(errandRuns, ({ spec, status }) => {
  if (status?.phase) return [];
  const on = "the admission policy is now on by default";
  return [
    spec.requestedBy &&
      fieldError("spec.requestedBy", `${on}. Give the user name of whoever creates the run, or leave it out`),
    spec.overrideFreeze &&
      fieldError("spec.overrideFreeze", `${on}. Give whoever creates the run the verb override on the Errand`),
  ].flatMap((finding) => finding || []);
});

export const POLICY_CHECKS = [dormantPolicy, namesAreChecked, restartNeedsItsWritersRight];
