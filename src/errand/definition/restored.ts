/** Velero drops status by default, and with it all that an Errand has run. Only the user knows what is still to do. */

import { BASELINE_ANNOTATION, type Errand } from "../../api/errand/resources.js";
import type { Reason } from "../../model/result.js";
import { conditionIn } from "../conditions.js";

const RESTORE_LABEL = "velero.io/restore-name";

const RESTORED: Reason = {
  reason: "RestoredWithoutStatus",
  message: `It was restored without its status, so it may have run already. If it has, annotate it ${BASELINE_ANNOTATION}=true; to run it, ${BASELINE_ANNOTATION}=false`,
};

/** The operator has decided nothing for it yet. */
function isNew(errand: Errand): boolean {
  const { memory } = errand.status ?? {};
  return !memory || (!memory.served && conditionIn(errand, "Stalled")?.reason === RESTORED.reason);
}

/** Only while it is new, or an annotation left in place would swallow a trigger that is added later. */
export function takesBaseline(errand: Errand): boolean {
  return errand.metadata.annotations?.[BASELINE_ANNOTATION] === "true" && isNew(errand);
}

export function whyHeldAfterRestore(errand: Errand): Reason | undefined {
  const { labels, annotations } = errand.metadata;
  const { once, onChange } = errand.spec.triggers;
  const isAnswered = ["true", "false"].includes(annotations?.[BASELINE_ANNOTATION] ?? "");
  return labels?.[RESTORE_LABEL] && (once || onChange) && !isAnswered && isNew(errand) ? RESTORED : undefined;
}
