/** What a finished run waits for while it is on its way into the archive. */

export type Stage =
  /** It is not known yet what the database has of it. */
  | "queued"
  /** Its logs are being read, for some seconds at most. */
  | "reading"
  /** Reading the run, its pods or its namespace from the API server fails. */
  | "obstructed"
  | "writing"
  /** It is stored, but some log is still being tried for. */
  | "pending";

export interface HoldFacts {
  readonly stage: Stage;
  readonly isDeleted: boolean;
  readonly isDatabaseDown: boolean;
}

/**
 * The finalizer carries a run over a change of leader, and its pods are kept as long. A deletion waits only for a
 * database that works. While that is down, nothing waits longer than it takes to read the logs.
 */
export function keepsFinalizer({ stage, isDeleted, isDatabaseDown }: HoldFacts): boolean {
  if (isDatabaseDown) return !isDeleted && stage === "reading";
  return !isDeleted || (stage !== "pending" && stage !== "obstructed");
}
