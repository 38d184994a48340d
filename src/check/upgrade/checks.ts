/** One check for each default that this release changes, as CHANGELOG.md lists them. */
import type { Inspection } from "../inspect.js";
import { ALARM_CHECKS } from "./checks/alarms.js";
import { APPROVAL_CHECKS } from "./checks/approval.js";
import { POLICY_CHECKS } from "./checks/policies.js";
import { ROLLOUT_CHECKS } from "./checks/rollouts.js";
import { TASK_CHECKS } from "./checks/scripts.js";
import { STEP_CHECKS } from "./checks/steps.js";

const UPGRADE_CHECKS = [POLICY_CHECKS, TASK_CHECKS, ROLLOUT_CHECKS, ALARM_CHECKS, APPROVAL_CHECKS, STEP_CHECKS].flat();

/** Keeps the errors, which this release would refuse, and puts what the upgrade changes in place of the warnings. */
export function withUpgradeFindings(inspection: Inspection): Inspection {
  const { entries, findings, context } = inspection;
  const changes = entries.flatMap(({ object, about }) =>
    UPGRADE_CHECKS.flatMap((check) => (object ? check(object, context) : [])).map((error) => about(error, "warning")),
  );
  return { ...inspection, findings: [...findings.filter(({ severity }) => severity === "error"), ...changes] };
}
