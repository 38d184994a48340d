import type { LogicalTime } from "../../model/time.js";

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
