/** What the command line and the dashboard need to know of a dialect, beyond what the engine does. All of it is pure. */
import type { Address, KubeObject, Resource } from "../../kube/objects.js";
import type { Readiness } from "../../model/definition.js";
import type { Result } from "../../model/result.js";
import type { Run } from "../../model/run.js";
import type { Calendar, Instant } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import type { Dialect } from "./dialect.js";

export type Values = Readonly<Record<string, string>>;

/** Every value is text: `true` or `false` for a boolean, and what `joinChoices` makes for `choices`. */
export interface Parameter {
  readonly name: string;
  readonly type: "string" | "integer" | "boolean" | "choice" | "choices" | "date" | "secret";
  readonly required: boolean;
  readonly default?: string;
  readonly pattern?: string;
  readonly values?: readonly string[];
  /** `values` are only suggestions. */
  readonly allowCustom?: boolean;
  readonly description?: string;
}

export interface ConfigName {
  readonly kind: "Secret" | "ConfigMap";
  readonly name: string;
}

export interface Input extends ConfigName {
  readonly optional: boolean;
  /** A change to it starts a run. */
  readonly triggers: boolean;
}

export interface Timetable {
  readonly cron: readonly string[];
  readonly timeZone: string;
  /** Such as "At 03:17, only on Monday". */
  readonly words: string;
  /** Absent if the schedule is invalid. */
  readonly calendar?: Calendar;
  /** The days whose slots are skipped, and a ConfigMap with more. */
  readonly except?: {
    readonly dates?: readonly string[];
    readonly configMap?: { readonly name: string; readonly key: string };
  };
}

export interface Description {
  /** As the operator last reported it. Absent if it has not, or if this API has no such thing. */
  readonly readiness?: Readiness;
  /** Its status predates its latest edit, or tells of an active run, which the client may not have seen yet. */
  readonly unsettled?: boolean;
  readonly overdue?: boolean;
  /** Mistakes that the operator has found, and that do not stop it from running. */
  readonly warning?: string;
  readonly schedule?: Timetable;
  readonly takesWebhooks?: true;
  readonly parameters: readonly Parameter[];
  readonly inputs: readonly Input[];
  readonly outputs: readonly ConfigName[];
  /** The names of the results that its runs give. */
  readonly results?: readonly string[];
}

export interface StartRequest<R extends KubeObject = KubeObject> {
  readonly parameters: Values;
  /** The run that this one repeats. What it was given, other than parameters, is given again. */
  readonly earlier?: R;
  /** In place of `earlier`, once that has been pruned: the slot that it was for. */
  readonly repeats?: Instant;
  /** Carries on from `earlier`, with its parameters, instead of repeating it. */
  readonly resume?: boolean;
  /** With `resume`: steps to run again although they succeeded. */
  readonly redo?: readonly string[];
  readonly startAfter?: Instant;
  readonly note?: string;
  readonly requestedBy?: string;
  /** Requests with one key make one run. */
  readonly key?: string;
  readonly overrideFreeze?: boolean;
  /** The slot that it makes up. */
  readonly backfill?: Instant;
  /** The name of the file that the definition has just been applied from. */
  readonly fromFile?: string;
  /** Random, to end the run's name with. */
  readonly suffix: string;
}

/** What someone who resumes a run can choose to run again. */
export interface RedoChoice {
  /** The handlers that have started and do not say what they undo. If there are any, the user must choose. */
  readonly handlers: readonly string[];
  /** The steps that succeeded and run again in any case, since a handler undid them or a step that they need. */
  readonly undone: readonly string[];
  /** The other steps that succeeded, in whole or in part. */
  readonly kept: readonly string[];
}

export interface Start {
  /** Without the values of secret parameters. */
  readonly write: Write;
  readonly run: string;
  /** The write with those values in envelopes, if there are any. `now` is by the API server's clock. */
  sealed?(now: Instant): Promise<Result<Write>>;
}

/** For an API whose runs can need approval. */
export interface Approving<D, R> {
  /** The definition's work, as an approver is shown it. */
  workOf(definition: D, run: R): object;
  /** The same for a definition that a step calls. */
  calledWorkOf(definition: D): object;
  /** A step's frozen work, and the results that it gets. */
  stepOf(run: R, step: string): { readonly work: object; readonly results: Readonly<Record<string, string>> };
  /** Guarded by the run's version. */
  approve(object: R, entry: { readonly by: string; readonly digest: string; readonly step?: string }): Write;
  reject(object: R, by: string): Write;
}

/** Refusals are sentences for the user, with the cure. */
export interface ClientAdapter<D extends KubeObject = KubeObject, R extends KubeObject = KubeObject> {
  /** Only its readers are used, and they see nothing but definitions and runs. */
  readonly dialect: Dialect;
  /** What runs are made from, whether or not it has triggers. */
  readonly definitions: Resource<D>;
  /** The actions and the parts of a request that this API has. */
  readonly can: Readonly<Record<"cancel" | "suspend" | "startAfter" | "note", boolean>>;
  /** It also has keys, backfills, a way past a freeze, suspensions that end, and the verbs `start` and `cancel`. */
  readonly isNative?: true;
  describe(definition: D): Description;
  /**
   * `definition` is absent if the user may not read it. `run` is the name that the run will have. A refusal that no
   * other request would avoid has the reason `Unsupported`.
   */
  start(at: Address, definition: D | undefined, request: StartRequest<R>): Result<Start>;
  /** Where the operator makes the runs that people ask for: the name of one that is due and not yet made. */
  awaitedRun?(definition: D): string | undefined;
  /** For an API whose runs can be resumed: the name of the run that has asked to resume this one. */
  resumerOf?(object: R): string | undefined;
  redoChoiceOf?(definition: D, object: R): RedoChoice;
  /** The values that the run was given, in the form that `start` takes. */
  parametersOf(object: R): Values;
  /** In that form, the values that it may have had by default. A rerun is given them, since a default can change. */
  defaultedParametersOf?(object: R, definition: D | undefined): Values;
  /** Where the operator resolves them: the values that the work gets, defaults included. None is secret or undeclared. */
  resolvedParametersOf?(object: R): Values;
  /** Elsewhere, for the archive: those values as the task saw them, which is not always a form that `start` takes. */
  renderedParametersOf?(object: R): Values;
  /** Writes that each end the run, best first. The first that the user may make is used. */
  cancel(object: R, run: Run, now: Instant, by?: string): Result<readonly Write[]>;
  suspend(definition: D, suspended: boolean, until?: Instant): Result<Write>;
  readonly approving?: Approving<D, R>;
  /** A label selector that matches at least the run's pods. */
  podsOf(object: R | undefined, at: Address): string;
}
