import type { Ticket } from "../../model/ticket.js";
import type { ErrandSpec } from "./spec.js";

/** What a run freezes of its Errand. */
export interface Work
  extends Pick<ErrandSpec, "template" | "jobTemplate" | "script" | "parallel" | "outputs" | "retry" | "timeouts"> {
  readonly errandUid: string;
  /** Stamps on its outputs' targets that were in the future when it started, as a clock set ahead leaves them. */
  readonly precededBy?: readonly Ticket[];
  /** The parameters that the run's own spec does not give. */
  readonly defaults?: Readonly<Record<string, string>>;
}
