import type { LogicalTime } from "../../../model/logical-time.js";
import type { ErrandSpec } from "../schema/spec.js";

/** What a run freezes of its Errand. */
export interface ErrandWork
  extends Pick<ErrandSpec, "template" | "jobTemplate" | "script" | "parallel" | "outputs" | "retry" | "timeouts"> {
  readonly errandUid: string;
  /** Stamps on its outputs' targets that were in the future when it started, as a clock set ahead leaves them. */
  readonly precededBy?: readonly LogicalTime[];
  /** The parameters that the run's own spec does not give, or spells otherwise than its task gets them. */
  readonly defaults?: Readonly<Record<string, string>>;
}
