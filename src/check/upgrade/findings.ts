import type { Inspection } from "../inspect.js";
import { UPGRADE_CHECKS } from "./checks.js";

/** Keeps the errors, which this release would refuse, and puts what the upgrade changes in place of the warnings. */
export function withUpgradeFindings(inspection: Inspection): Inspection {
  const { entries, findings, context } = inspection;
  const changes = entries.flatMap(({ object, about }) =>
    UPGRADE_CHECKS.flatMap((check) => (object ? check(object, context) : [])).map((text) => about(text, "warning")),
  );
  return { ...inspection, findings: [...findings.filter(({ severity }) => severity === "error"), ...changes] };
}
