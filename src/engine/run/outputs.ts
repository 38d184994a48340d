/** Which of a run's outputs are written, and what that means for its outcome. */

import type { WorkloadPlan } from "../../model/plan.js";
import type { Attempt, Ending, StepState } from "../../model/run.js";
import type { Save, Saved, SaveTarget } from "../../model/save.js";
import type { LogicalTime } from "../../model/time.js";

const WARNINGS_SHOWN = 3;

/** The attempt whose outputs must be stored before its step may finish. */
export function attemptToSave({ attempts }: StepState, { collect }: WorkloadPlan): Attempt | undefined {
  const last = attempts.findLast(({ uid }) => uid !== undefined);
  return collect === "always" || (collect === "onSuccess" && last?.verdict === "succeeded") ? last : undefined;
}

/** The targets to try in a dry run first, so that a refusal is known before another target is written. */
export function targetsToProbe(save: Save): SaveTarget[] {
  const pending = targetsToWrite(save).filter(({ written }) => !written);
  return pending.length > 1 && pending.some(({ always }) => !always) ? pending : [];
}

/** A run that fails over one output writes no other, but for those that are stored whatever its outcome. */
export function targetsToWrite({ targets, problem }: Save): SaveTarget[] {
  return targets.filter(({ always, written }) => !problem || always || written);
}

/** A failed save fails a run that had succeeded, and is a footnote to one that had not. */
export function endingAfter(ending: Ending, { stored, superseded = [], warnings = [], problem }: Saved): Ending {
  const succeeded = ending.outcome === "Succeeded";
  const notes = [
    ...(problem && !succeeded ? [`Also: ${problem.message}`] : []),
    ...(problem && stored.length > 0 ? [`Written all the same: ${namesOf(stored)}`] : []),
    ...(superseded.length > 0 ? [`Not written, because a later run superseded it: ${namesOf(superseded)}`] : []),
    ...warnings.slice(0, WARNINGS_SHOWN).map((warning) => `Warning: ${warning}`),
    ...(warnings.length > WARNINGS_SHOWN ? [`Warnings not shown: ${warnings.length - WARNINGS_SHOWN}`] : []),
  ];
  const fails = succeeded && problem;
  const { reason, message } = fails ? problem : ending.why;
  return {
    outcome: fails ? "Failed" : ending.outcome,
    why: {
      reason: succeeded && !problem && superseded.length > 0 ? "Superseded" : reason,
      message: [message, ...notes].reduce((text, note) => `${text.replace(/\.$/, "")}. ${note}`),
    },
  };
}

/** A save that was cut may have written any of its targets, so the run cannot count as a success. */
export function endingAfterCut(ending: Ending, { outcome, why }: Ending): Ending {
  const note = "Storing the outputs hung and was given up, so they may not be stored";
  if (ending.outcome === "Succeeded") return { outcome, why: { ...why, message: `${why.message}. ${note}` } };
  return endingAfter(ending, { stored: [], problem: { reason: why.reason, message: note } });
}

function namesOf(outputs: Saved["stored"]): string {
  return outputs.map(({ kind, name }) => `${kind} ${name}`).join(", ");
}

/** Left on an output's target by the run that wrote it. */
export interface Stamp {
  readonly definitionUid: string;
  /** Grows with the order in which runs were admitted. */
  readonly logicalTime: LogicalTime;
}

/**
 * Which write wins. Logical times order the runs of different definitions too, so a run that outlives its deleted
 * definition cannot overwrite what a successor of the same name has stored.
 */
export function compareStamp(existing: Stamp | undefined, mine: Stamp): "write" | "alreadyWritten" | "superseded" {
  if (existing === undefined || existing.logicalTime < mine.logicalTime) return "write";
  if (existing.logicalTime > mine.logicalTime) return "superseded";
  return existing.definitionUid === mine.definitionUid ? "alreadyWritten" : "write";
}
