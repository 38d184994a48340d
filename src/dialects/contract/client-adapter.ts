/** What the command line and the dashboard need to know of a dialect, beyond what the engine does. All of it is pure. */
import type { Address, KubeObject, Resource } from "../../kube/objects.js";
import type { Calendar } from "../../model/calendar.js";
import type { Readiness } from "../../model/definition.js";
import type { Result } from "../../model/result.js";
import type { Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import type { Dialect } from "./dialect.js";

export type Values = Readonly<Record<string, string>>;

/** Every value is text: `true` or `false` for a boolean, and joined by commas for `choices`. */
export interface Parameter {
  readonly name: string;
  readonly type: "string" | "integer" | "boolean" | "choice" | "choices" | "date";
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
}

export interface Description {
  /** As the operator last reported it. Absent if it has not, or if this API has no such thing. */
  readonly readiness?: Readiness;
  readonly overdue?: boolean;
  readonly schedule?: Timetable;
  readonly parameters: readonly Parameter[];
  readonly inputs: readonly Input[];
  readonly outputs: readonly ConfigName[];
}

export interface StartRequest {
  readonly parameters: Values;
  readonly startAfter?: Instant;
  readonly note?: string;
  readonly requestedBy?: string;
  /** Random, to end the run's name with. */
  readonly suffix: string;
}

/** Refusals are sentences for the user, with the cure. */
export interface ClientAdapter<D extends KubeObject = KubeObject, R extends KubeObject = KubeObject> {
  /** Only its readers are used, and they see nothing but definitions and runs. */
  readonly dialect: Dialect;
  /** What runs are made from, whether or not it has triggers. */
  readonly definitions: Resource<D>;
  /** The actions and the parts of a request that this API has. */
  readonly can: Readonly<Record<"cancel" | "suspend" | "startAfter" | "note", boolean>>;
  describe(definition: D): Description;
  /** `definition` is absent if the user may not read it. `run` is the name that the run will have. */
  start(at: Address, definition: D | undefined, request: StartRequest): Result<{ write: Write; run: string }>;
  /** The values that the run was given, in the form that `start` takes. */
  parametersOf(object: R): Values;
  cancel(object: R, run: Run, now: Instant): Result<Write>;
  suspend(definition: D, suspended: boolean): Result<Write>;
  /** A label selector that matches at least the run's pods. */
  podsOf(object: R | undefined, at: Address): string;
}
