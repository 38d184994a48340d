import type { KeyFormat } from "./keys.js";
import type { Plan } from "./plan.js";
import type { Results, StoredOutput } from "./run.js";

export const MAX_INDEXES = 1000;
export const MAX_RESULT_BYTES = 32 * 1024;

export interface Step {
  /** A run's only step may have none. */
  readonly name?: string;
  readonly needs: readonly string[];
  /** Judged over all the steps that it needs, directly or not. */
  readonly when: "Success" | "NoFailure" | "Failure" | "Always";
  /** Unless it succeeds or its own `if` skips it, only handlers may follow it. */
  readonly isGuard?: boolean;
  /** The steps whose work a handler takes back. It bears only on resuming. */
  readonly undoes?: readonly string[];
  /** Each names a result or a parameter. */
  readonly if?: string;
  readonly keysFrom?: string;
  readonly keyFormat?: KeyFormat;
  /** What it reads of the outputs of the steps that it needs. It is skipped unless this run has written them all. */
  readonly reads?: readonly (Pick<StoredOutput, "kind" | "name"> & {
    /** The run that this one resumes has written it, which is enough unless its step runs again and fails as allowed. */
    readonly isInherited?: boolean;
  })[];
  /** Its failure counts as a success. A follower then fails if it needs a result, or an output by its label, in `gives`. */
  readonly allowFailure?: { readonly gives: readonly string[] };
  /** With `keysFrom`, its `indexes` are 0 until the keys are known. */
  readonly plan: Plan;
}

/** How a started run proceeds. */
export interface Pipeline {
  /** It was given a secret, which any text that its containers leave could hold. */
  readonly withholdsText?: boolean;
  /** Each comes after those that it needs. */
  readonly steps: readonly Step[];
  readonly runMs?: number;
  readonly parameters?: Results;
  /** Release 1.x froze it: an `if` must be spelt exactly, and the run's timeout stops `Failure` steps. */
  readonly hasOldRules?: boolean;
  /** What the run's status has room for, over all steps. */
  readonly room?: { readonly attempts: number; readonly resultBytes: number };
}

export function singleStep(plan: Plan): Pipeline {
  return { steps: [{ needs: [], when: "Success", plan }] };
}

export function isHandler({ when }: Partial<Pick<Step, "when">>): boolean {
  return when === "Failure" || when === "Always";
}
