import type { LogicalTime } from "../../model/logical-time.js";

/** Left on an output's target by the run that wrote it. */
export interface Stamp {
  readonly definitionUid: string;
  /** Grows with the order in which runs were admitted. */
  readonly ticket: LogicalTime;
}

/**
 * Which write wins. Tickets order the runs of different definitions too, so a run that outlives its deleted
 * definition cannot overwrite what a successor of the same name has stored.
 */
export function compareStamp(existing: Stamp | undefined, mine: Stamp): "write" | "alreadyWritten" | "superseded" {
  if (existing === undefined || existing.ticket < mine.ticket) return "write";
  if (existing.ticket > mine.ticket) return "superseded";
  return existing.definitionUid === mine.definitionUid ? "alreadyWritten" : "write";
}
