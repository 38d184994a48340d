/** What the dashboard's server and its page say to each other. Both come from one build, so it may change freely. */
import type { Offer } from "../client/permissions.js";
import type { DefinitionDetail, DefinitionSummary, Explanation, LogLine, Ref, RunDetail } from "../client/types.js";

export const LOG_LINES_KEPT = 2000;
export const RUNS_LISTED = 200;
/** A batch of this many messages has more behind it. */
export const BATCH_SIZE = 2000;

/** What a feed has said since it was last asked. */
export interface Batch<T> {
  readonly messages: readonly T[];
  /** The feed starts, or starts again, from the beginning. */
  readonly fresh: boolean;
  readonly ended: boolean;
}

export interface Scope {
  /** The API server's host. */
  readonly cluster: string;
  /** Absent for all of them. */
  readonly namespace?: string;
  /** Kinds that this user may not list. */
  readonly forbidden: readonly string[];
}

/** The first of a feed has a `scope`, and replaces all that came before. */
export interface OverviewMessage {
  readonly scope?: Scope;
  readonly changed: readonly DefinitionSummary[];
  readonly removed: readonly Ref[];
  /** Why the server's own view of the cluster may be out of date. */
  readonly problem?: string;
}

export type RunMessage =
  | { readonly type: "run"; readonly run: RunDetail; readonly canCancel: boolean }
  /** It has been asked for, and the operator has yet to make it. */
  | { readonly type: "awaited"; readonly definition: Ref }
  | { readonly type: "line"; readonly line: LogLine }
  | { readonly type: "warning"; readonly message: string }
  | { readonly type: "end"; readonly deleted: boolean };

/** An action that makes no sense for the object is absent. */
export type Offers = Partial<Record<"start" | "resume" | "suspend" | "cancel", Offer>>;

export interface DefinitionAnswer {
  readonly definition: DefinitionDetail;
  readonly explanation: Explanation;
  readonly slots: readonly string[];
}

export function keyOf({ dialect, namespace, name }: Ref): string {
  return `${dialect}/${namespace}/${name}`;
}
