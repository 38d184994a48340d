import type { Reason } from "./result.js";
import type { StoredOutput } from "./run.js";
import type { Write } from "./write.js";

/** One Secret or ConfigMap to store. */
export interface SaveTarget {
  readonly output: StoredOutput;
  /** In order. They are worked out again after any failure or crash, so none is left for what is stored. */
  readonly writes: readonly Write[];
  /** The run's values are in the target already. */
  readonly written?: boolean;
  /** It is stored even if another output of the run is refused. */
  readonly always: boolean;
}

/** How a run's outputs get stored. */
export interface Save {
  readonly targets: readonly SaveTarget[];
  /** Outputs that are left out because a later run has written them. */
  readonly superseded?: readonly StoredOutput[];
  /** Values that are stored as they were written, and may not be what their writer meant. */
  readonly warnings?: readonly string[];
  /** An output that cannot be stored, which fails the run. */
  readonly problem?: Reason;
}

/** What came of a save. */
export interface Saved extends Pick<Save, "superseded" | "warnings" | "problem"> {
  readonly stored: readonly StoredOutput[];
}
