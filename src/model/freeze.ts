import type { Reason, Result } from "./result.js";
import type { Instant } from "./time.js";
import type { Write } from "./write.js";

export interface Frozen<Work> {
  readonly work: Work;
  /** It does what its definition describes, so it serves the definition's triggers and decides its readiness. */
  readonly counts: boolean;
}

/** A dialect's answer to whether a queued run could start now, and with what. */
export type Freeze<T> =
  /** `invalid` fails the run, so it is believed only if direct reads give the same answer. */
  | Result<T>
  | { readonly kind: "wait"; readonly why: Reason; readonly until?: Instant }
  /** The run's object must be completed before it can be queued. */
  | { readonly kind: "patchFirst"; readonly write: Write }
  /** Another install starts this run. */
  | { readonly kind: "ignore" };
