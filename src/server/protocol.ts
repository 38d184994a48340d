/** What the dashboard's server and its page say to each other. Both come from one build, so it may change freely. */
import type { DefinitionDetail, DefinitionSummary, Explanation, LogLine, Ref, RunDetail } from "../client/types.js";

export const LOG_LINES_KEPT = 2000;
export const RUNS_LISTED = 200;
export const HEARTBEAT_MS = 10_000;

export interface Scope {
  /** The API server's host. */
  readonly cluster: string;
  /** Absent for all of them. */
  readonly namespace?: string;
  /** Kinds that this user may not list. */
  readonly forbidden: readonly string[];
}

/** The first of a stream has a `scope`, and replaces all that came before. */
export interface OverviewMessage {
  readonly scope?: Scope;
  readonly changed: readonly DefinitionSummary[];
  readonly removed: readonly Ref[];
  /** Why the server's own view of the cluster may be out of date. */
  readonly problem?: string;
}

export type RunMessage =
  | { readonly type: "run"; readonly run: RunDetail; readonly canCancel: boolean }
  | { readonly type: "line"; readonly line: LogLine }
  | { readonly type: "warning"; readonly message: string }
  | { readonly type: "end"; readonly deleted: boolean };

export interface DefinitionAnswer {
  readonly definition: DefinitionDetail;
  readonly explanation: Explanation;
  readonly slots: readonly string[];
}

export function keyOf({ dialect, namespace, name }: Ref): string {
  return `${dialect}/${namespace}/${name}`;
}
