/** The library's public types. They ship as they are, beside a declaration of `RunDetail` that the build makes. */
import type { RunDetail } from "../client/run-schema.js";

/** A run at one moment. It has finished once it has a `finishTime`. Times are in RFC 3339. */
export type RunState = Readonly<RunDetail>;
export type Step = Readonly<NonNullable<RunState["steps"]>[number]>;
export type Attempt = Readonly<RunState["attempts"][number]>;
export type Progress = Pick<RunState, "reason" | "message" | "startTime" | "finishTime">;
export type Phase = RunState["phase"];
export type Values = Readonly<Record<string, string>>;

export interface LogLine {
  readonly text: string;
  readonly pod: string;
  readonly container: string;
  readonly step?: string;
  readonly index: number;
  readonly attempt: number;
}

export interface Abortable {
  /** Ends the call with the signal's reason. It does not cancel the run. */
  readonly signal?: AbortSignal;
}

/** As for kubectl. Without a kubeconfig, a pod uses its own service account. */
export interface ByKubeconfig extends Abortable {
  readonly kubeconfig?: string;
  readonly context?: string;
  /** The default is the context's. */
  readonly namespace?: string;
}

export interface ThroughServer extends Abortable {
  /** The address of `errand server`. */
  readonly server: string;
  /** A Kubernetes token for the server's audience. A function is asked before each request. */
  readonly token: string | (() => string | Promise<string>);
  readonly namespace: string;
}

export interface StartOptions extends Abortable {
  /** Those of type `secret` too, which are sealed before they are stored. */
  readonly parameters?: Values;
  /** Requests with one key make one run. */
  readonly key?: string;
  readonly note?: string;
  readonly startAfter?: Date;
  readonly overrideFreeze?: boolean;
}

export interface ResumeOptions extends StartOptions {
  /** Only those of type `secret`. The others are the earlier run's. */
  readonly parameters?: Values;
  /** Steps to run again although they succeeded. Needed, even if empty, once a handler without `undoes` has started. */
  readonly redo?: readonly string[];
}

export interface LogOptions extends Abortable {
  /** Go on until the run has finished. The default is true. */
  readonly follow?: boolean;
  readonly step?: string;
  readonly index?: number;
  readonly attempt?: number;
  /** Hears of a log that is missing, late or cut short. */
  readonly onWarning?: (message: string) => void;
}

export interface Run {
  readonly namespace: string;
  readonly name: string;
  get(options?: Abortable): Promise<RunState>;
  /** Its present state and its later ones, up to the finished one. */
  follow(options?: Abortable): AsyncIterable<RunState>;
  /** Resolves only if the run succeeds. Any other end is a `RunFailed`. */
  wait(options?: Abortable): Promise<RunState>;
  /** Waits as `wait` does. */
  results(options?: Abortable): Promise<Values>;
  logs(options?: LogOptions): AsyncIterable<LogLine>;
  /** False if the run had already finished. */
  cancel(options?: Abortable): Promise<boolean>;
  /** Starts a run that carries on from this one, which has failed or was canceled. */
  resume(options?: ResumeOptions): Promise<StartedRun>;
}

export interface StartedRun extends Run {
  /** False if an earlier request with the same key made it. */
  readonly isNew: boolean;
}

/** The errands of one namespace. */
export interface Errands {
  readonly namespace: string;
  start(errand: string, options?: StartOptions): Promise<StartedRun>;
  /** A run by its name. Nothing is read until it is asked for. */
  run(name: string): Run;
  /** Ends the calls that are under way. The runs go on. */
  close(): void;
}
