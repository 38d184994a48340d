import type { ApprovedInput } from "../../model/approval.js";
import type { LogicalTime } from "../../model/time.js";
import type { ErrandSpec, ParameterSpec, StepSpec } from "./spec.js";

type WorkField = "template" | "jobTemplate" | "script" | "restart" | "outputs" | "results";

/** The fields of a spec that say what runs. */
export type WorkSpec = Pick<ErrandSpec, WorkField | "parallel" | "steps" | "workspace" | "retry" | "timeouts">;

/** What a run freezes of its Errand. */
export interface ErrandWork extends WorkSpec {
  readonly errandUid: string;
  /** The major release whose rules the run ends under. Absent where release 1 froze it. */
  readonly rules?: 2;
  /** Stamps on its outputs' targets that were in the future when it started, as a clock set ahead leaves them. */
  readonly precededBy?: readonly LogicalTime[];
  /** The parameters that the run's own spec does not give, or spells otherwise than its task gets them. */
  readonly defaults?: Readonly<Record<string, string>>;
  /** Of each step's definition, so that a run which resumes this one can tell what has been edited. */
  readonly digests?: Readonly<Record<string, string>>;
  /** The declarations of its secret parameters. */
  readonly secrets?: readonly ParameterSpec[];
  readonly logTail?: number;
  /** Those that `propagateLabels` names. A network policy can go by them, so an approval covers them. */
  readonly labels?: Readonly<Record<string, string>>;
  /** The parameters of type `choices` that a `keysFrom` names. */
  readonly choices?: readonly string[];
  /** For each `errand` step, the labels of the outputs that the Errands below it write. */
  readonly childOutputs?: Readonly<Record<string, readonly string[]>>;
  /** For a child: what was approved above it, of Errands' work by name, and of inputs. */
  readonly approved?: { readonly calls: Readonly<Record<string, string>>; readonly inputs: readonly ApprovedInput[] };
  /** What it has from the run that it resumes. */
  readonly resumed?: {
    readonly claim?: string;
    readonly scheduledTime?: string;
    /** That run stood for the slot at that time. */
    readonly inheritsSlot?: true;
    /** The labels of the outputs that that run, or one that it resumed, has written. */
    readonly outputs?: readonly string[];
    /** The steps that had succeeded, in whole or in part, and run again. */
    readonly redone?: string[];
    /** The children that its own are to resume, by step and index. */
    readonly children?: Readonly<Record<string, string>>;
    /** Its empty `redo` answers for their handlers. */
    readonly childrenRedoNothing?: true;
  };
}

/** A step with all that it inherits, or the work of an Errand without steps. */
export interface Task
  extends Pick<StepSpec, WorkField | "parallel" | "if" | "allowFailure" | "undoes" | "errand" | "approval">,
    Pick<ErrandSpec, "retry" | "timeouts"> {
  /** Absent without steps. */
  readonly name?: string;
  /** Where it is in the Errand: `spec`, or `spec.steps[2]`. */
  readonly field: string;
  readonly needs: readonly string[];
  readonly when: NonNullable<StepSpec["when"]>;
}
