/** What the library and the commands need of a cluster. One implementation has a kubeconfig, and one goes through the server. */
import type { RunRequest } from "../client/actions.js";
import type { ShownProposal } from "../client/approval.js";
import type { Cluster } from "../client/cluster.js";
import type { Name, TypedName } from "../client/find.js";
import type { FollowOptions } from "../client/follow.js";
import type { Offer } from "../client/permissions.js";
import type { Explanation, Parameter, Ref, RunDetail, RunEvent, RunSummary, Values } from "../client/types.js";
import type { View } from "../client/view.js";

/** What a run is made from: an errand, or an earlier run that it repeats or, with `resume`, carries on from. */
export type RunOrigin =
  | { readonly errand: Name }
  /** `archived` is the archive's copy, for a link that cannot read the archive itself. */
  | { readonly run: Name; readonly resume?: boolean; readonly archived?: RunDetail };

export type RunOptions = Omit<RunRequest, "earlier" | "repeats" | "resume" | "backfill">;

/** What an errand takes and gives. Of one that the caller may not get, nothing is known. */
export interface Signature {
  readonly parameters: readonly Parameter[];
  readonly results?: readonly string[];
  /** Whether a secret parameter would be sealed before it is stored. */
  readonly canSeal: boolean;
  /** Why this one of the values would be refused, where that can be told without asking. */
  refusalOf?(name: string, parameters: Values): string | undefined;
}

export interface StartResult {
  readonly ref: Ref & { readonly kind: string };
  readonly parameters: Values;
  /** False if an earlier request with the same key made it. */
  readonly isNew: boolean;
  /** All that is known of it, if it was pruned before this request. */
  readonly pruned?: RunDetail;
  /** If they were asked for, and it has not been pruned. */
  readonly events?: AsyncIterable<RunEvent>;
}

export type Overview = Pick<View, "definitions" | "runs" | "summary" | "run" | "forbidden" | "problem" | "subscribe">;

export interface ErrandView {
  readonly view: Pick<View, "definition" | "progress" | "isPartial" | "problem" | "subscribe">;
  readonly ref: Ref;
  /** Rejects when it cannot go on, as when a token has expired. */
  readonly refused?: Promise<never>;
}

export interface Link {
  readonly namespace: string;
  /** Only with a kubeconfig, for what the server has no right to do. */
  readonly cluster?: Omit<Cluster, "signal">;
  /** Reads `NAME` or `KIND/NAME`. */
  nameIn(text: string): Promise<TypedName>;
  /** The errand of that name, or else the run. */
  lookUp(text: string, signal: AbortSignal): Promise<Name & { readonly isRun: boolean }>;

  signature(source: RunOrigin, signal: AbortSignal): Promise<Signature>;
  start(source: RunOrigin, request: RunOptions, signal: AbortSignal, events?: FollowOptions): Promise<StartResult>;
  /** Undefined if the run has nothing to carry on from, or that cannot be told. */
  offerToResume(run: Name, signal: AbortSignal): Promise<Offer | undefined>;
  get(run: Name, signal: AbortSignal): Promise<RunDetail>;
  /** The last has the type `end`. */
  events(run: Name, options: FollowOptions, signal: AbortSignal): AsyncIterable<RunEvent>;
  /** False if the run had already finished. */
  cancel(run: Name, signal: AbortSignal): Promise<boolean>;
  proposal(run: Name, signal: AbortSignal): Promise<ShownProposal>;
  approve(run: Name, digest: string, signal: AbortSignal): Promise<void>;
  reject(run: Name, signal: AbortSignal): Promise<void>;

  /** Those that still exist, newest first. They come from no cache, unless that is allowed. */
  runsOf(errand: Name, signal: AbortSignal, fromWatchCache?: boolean): Promise<readonly RunSummary[]>;
  explain(errand: Name, signal: AbortSignal): Promise<Explanation>;
  /** These two are kept up to date until the signal aborts. */
  viewOf(errand: Name, signal: AbortSignal): Promise<ErrandView>;
  overview(
    scope: { readonly allNamespaces?: boolean; readonly runs?: boolean },
    signal: AbortSignal,
  ): Promise<Overview>;
}
