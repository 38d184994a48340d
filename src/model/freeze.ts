import type { Proposal } from "./approval.js";
import type { Reason, Result } from "./result.js";
import type { RunState } from "./run.js";
import type { Instant } from "./time.js";
import type { TriggerInputs } from "./trigger-inputs.js";
import type { Write } from "./write.js";

export interface Frozen<Work> {
  readonly work: Work;
  /** It does what its definition describes, so it serves the definition's triggers and decides its readiness. */
  readonly counts: boolean;
  /** For a run that needs approval. */
  readonly proposal?: Proposal;
  /** What it takes over from the run that it resumes. */
  readonly headStart?: Partial<Pick<RunState, "steps" | "results" | "startedOn">>;
  /** What that work was done for. The run counts only if its definition still asks for the same. */
  readonly doneFor?: TriggerInputs;
}

/** A dialect's answer to whether a queued run could start now, and with what. */
export type Freeze<T> =
  /** `invalid` fails the run, so it is believed only if direct reads give the same answer. */
  | Result<T>
  | { readonly kind: "wait"; readonly why: Reason; readonly until?: Instant }
  | { readonly kind: "skip"; readonly why: Reason }
  /** The run's object must be completed before it can be queued. */
  | { readonly kind: "patchFirst"; readonly write: Write }
  /** It is not ours to start, or not yet, and nothing is to be written to it. */
  | { readonly kind: "ignore" };
