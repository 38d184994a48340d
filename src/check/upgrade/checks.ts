/** One check for each default that this release changes, as CHANGELOG.md lists them. */
import type { Inspection } from "../inspect.js";
import { alarmsFollowTriggers, defaultEvents, stuckRunsAreReplaced, unknownChannelStalls } from "./checks/alarms.js";
import {
  approvalCoversInputs,
  approvalCoversWrittenSecrets,
  approvalNeedsRequester,
  namesAreChecked,
  releasedEnvelope,
  requestersPassAlong,
  restartNeedsItsWritersRight,
  secretParametersAreBound,
} from "./checks/approval.js";
import { foreignOutputValues } from "./checks/outputs.js";
import { dormantPolicy } from "./checks/policies.js";
import { afterRolloutNeedsItsWatch, noRestartAtCreation, restartNeedsItsRight } from "./checks/rollouts.js";
import { handledSigterm, jobsLeftRunning, strictShell } from "./checks/scripts.js";
import {
  failureAfterTimeout,
  handlerNeeds,
  handlerReadsOutput,
  handlerUndoes,
  heldHandler,
  keysFromList,
  queuedResume,
} from "./checks/steps.js";
import { exitsAreConfirmed } from "./checks/templates.js";
import type { UpgradeCheck } from "./upgrade-check.js";

export const UPGRADE_CHECKS: readonly UpgradeCheck[] = [
  // Policies and the admission policy
  dormantPolicy,
  namesAreChecked,
  restartNeedsItsWritersRight,
  // Scripts and templates
  strictShell,
  handledSigterm,
  jobsLeftRunning,
  exitsAreConfirmed,
  // Restarts and rollouts
  restartNeedsItsRight,
  afterRolloutNeedsItsWatch,
  noRestartAtCreation,
  // Triggers and alarms
  defaultEvents,
  alarmsFollowTriggers,
  stuckRunsAreReplaced,
  unknownChannelStalls,
  // Approval and secret parameters
  approvalCoversInputs,
  approvalCoversWrittenSecrets,
  requestersPassAlong,
  approvalNeedsRequester,
  secretParametersAreBound,
  releasedEnvelope,
  // Outputs
  foreignOutputValues,
  // Steps and resuming
  failureAfterTimeout,
  handlerNeeds,
  handlerReadsOutput,
  handlerUndoes,
  heldHandler,
  keysFromList,
  queuedResume,
];

/** Keeps the errors, which this release would refuse, and puts what the upgrade changes in place of the warnings. */
export function withUpgradeFindings(inspection: Inspection): Inspection {
  const { entries, findings, context } = inspection;
  const changes = entries.flatMap(({ object, about }) =>
    UPGRADE_CHECKS.flatMap((check) => (object ? check(object, context) : [])).map((text) => about(text, "warning")),
  );
  return { ...inspection, findings: [...findings.filter(({ severity }) => severity === "error"), ...changes] };
}
