/**
 * An Errand's status has all that it has run. Velero drops it by default, and a set's member loses it when it is deleted
 * and made anew. Only the user knows what is still to do.
 */

import { BASELINE_ANNOTATION, type Errand, SET_RECREATED_ANNOTATION } from "../../api/errand/resources.js";
import type { Reason } from "../../model/result.js";
import { conditionIn } from "../conditions.js";
import { startsOnItsInputs } from "../rollouts/first-inputs.js";

const RESTORE_LABEL = "velero.io/restore-name";

const QUESTION = `so it may have run already. If it has, annotate it ${BASELINE_ANNOTATION}=true; to run it, ${BASELINE_ANNOTATION}=false`;
const RESTORED: Reason = {
  reason: "RestoredWithoutStatus",
  message: `It was restored without its status, ${QUESTION}`,
};
const RECREATED: Reason = {
  reason: "MemberRecreated",
  message: `It was deleted and its ErrandSet made it anew, ${QUESTION}`,
};

function isRecreated({ metadata }: Errand): boolean {
  return metadata.annotations?.[SET_RECREATED_ANNOTATION] !== undefined;
}

/** The operator has decided nothing for it yet. */
function isNew(errand: Errand): boolean {
  const { memory } = errand.status ?? {};
  if (!memory) return true;
  return !memory.served && (isRecreated(errand) || conditionIn(errand, "Stalled")?.reason === RESTORED.reason);
}

/** Only while it is new, or an annotation left in place would swallow a trigger that is added later. */
export function takesBaseline(errand: Errand): boolean {
  return errand.metadata.annotations?.[BASELINE_ANNOTATION] === "true" && isNew(errand);
}

export function whyHeldAfterRestore(errand: Errand): Reason | undefined {
  const { labels, annotations } = errand.metadata;
  const { once, onChange } = errand.spec.triggers;
  const isAnswered = ["true", "false"].includes(annotations?.[BASELINE_ANNOTATION] ?? "");
  if (!(once || onChange) || isAnswered || !isNew(errand)) return undefined;
  if (labels?.[RESTORE_LABEL]) return RESTORED;
  return isRecreated(errand) && !startsOnItsInputs(errand.spec) ? RECREATED : undefined;
}
