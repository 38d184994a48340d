/** What the dashboard's server and its page say to each other. It may change freely, but for what /api/v1 gives too. */

import type { Offer } from "../client/permissions.js";
import type { FreezeStretch, PolicySummary } from "../client/policies.js";
import type { SetSummary } from "../client/sets.js";
import type {
  DefinitionDetail,
  DefinitionSummary,
  Explanation,
  LogLine,
  RedoChoice,
  Ref,
  RunSummary,
  Values,
  WaitProgress,
} from "../client/types.js";
import type { Instant } from "../model/time.js";

export const LOG_LINES_KEPT = 2000;
export const LONGEST_LOG_LINE = 8000;
/** Beyond these, the layout of a graph is slow and nobody could read it. */
export const MOST_DRAWN = { nodes: 300, edges: 600 };
export const SLOTS_LISTED = 200;
export const RUNS_LISTED = 200;
export const ERRANDS_LISTED = 200;
/** A batch of this many messages has more behind it. */
export const BATCH_SIZE = 2000;

/** What a feed has said since it was last asked. */
export interface Batch<T> {
  readonly messages: readonly T[];
  /** The feed starts, or starts again, from the beginning. */
  readonly fresh: boolean;
  readonly ended: boolean;
}

/** How a page's user gets in: with the token of `errand ui` or of `errand dev`, by OIDC, or not at all. */
export type SignInMethod = "ui" | "dev" | "oidc" | "none";

export interface DashboardScope {
  /** The API server's host. Empty for `errand server`. */
  readonly cluster: string;
  /** Absent for all of them. */
  readonly namespace?: string;
  /** Kinds that this user may not list. */
  readonly forbidden: readonly string[];
  /** Why the cluster no longer lets this user read anything. */
  readonly refusal?: string;
  /** The user may get every errand, so an empty list means that there are none. */
  readonly seesAll: boolean;
  readonly seesSets: boolean;
  readonly hasArchive: boolean;
  /** Who is signed in to `errand server`. */
  readonly user?: string;
}

/** One with a `scope`, as the first of a feed is, replaces all that came before. */
export interface OverviewMessage {
  readonly scope?: DashboardScope;
  readonly changed: readonly DefinitionSummary[];
  readonly removed: readonly Ref[];
  /** One of those has a run that waits for approval, or had one. */
  readonly approvalsChanged?: true;
  /** Why the server's own view of the cluster may be out of date. */
  readonly problem?: string;
}

/** In /api/v1. */
export interface HistoryPage {
  readonly runs: readonly RunSummary[];
  /** Asks for the following page, as `after`. Absent on the last. */
  readonly next?: string;
}

/** In /api/v1. */
export interface ProgressAnswer {
  readonly errand: DefinitionDetail;
  readonly progress: WaitProgress;
  /** The caller may not get the namespace's other errands, so they do not count. */
  readonly withoutUpstreams: boolean;
}

/** An action that makes no sense for the object is absent. */
export type Offers = Partial<Record<"start" | "resume" | "suspend" | "cancel" | "approve" | "reject", Offer>>;

export interface DefinitionAnswer {
  readonly definition: DefinitionDetail;
  readonly explanation: Explanation;
  readonly slots: readonly string[];
}

export interface CalendarSlot {
  readonly errand: Ref;
  readonly at: Instant;
  /** Why a coming slot will get no run. */
  readonly skipped?: string;
  /** How a past slot ended, as far as that is on record. */
  readonly phase?: RunSummary["phase"];
  readonly run?: Pick<RunSummary, "name" | "uid" | "message">;
}

export interface CalendarHour {
  readonly at: Instant;
  readonly slots: number;
  readonly skipped: number;
  readonly failed: number;
  /** The most that start in one minute. */
  readonly together: number;
  readonly frozen: boolean;
}

export interface CalendarAnswer {
  readonly hours: readonly CalendarHour[];
  /** The hour that was asked for, and its slots. */
  readonly hour?: Instant;
  readonly slots: readonly CalendarSlot[];
  readonly freezes: readonly FreezeStretch[];
  /** Left out, since they have too many slots. */
  readonly frequent: readonly Ref[];
  readonly frequentCount: number;
  /** What may be missing. */
  readonly notes: readonly string[];
}

export type PolicyList = readonly PolicySummary[];

/** Its lists hold only what the reader may see. */
export interface PolicyAnswer extends PolicySummary {
  readonly errands: readonly Ref[];
  readonly errandCount: number;
  /** The runs that hold its places, and those in line for one. */
  readonly holding: readonly RunSummary[];
  readonly waiting: readonly RunSummary[];
}

export interface SetAnswer extends SetSummary {
  /** Those that the reader may see. */
  readonly members: readonly Ref[];
  readonly memberCount: number;
}

export interface StartForm extends Pick<DefinitionDetail, "can" | "parameters"> {
  readonly errand: Ref;
  /** Those of the run that is repeated. */
  readonly values: Values;
  readonly redo?: RedoChoice;
  /** Says which freeze is in force. */
  readonly freeze?: string;
  readonly mayOverride: boolean;
}

export interface NumberedLine extends LogLine {
  /** From 1. */
  readonly number: number;
}

export interface LogPage {
  /** Whose log it is. For work that was taken over, that is an earlier run. */
  readonly run: string;
  readonly lines: readonly NumberedLine[];
  readonly hasMore: boolean;
  readonly warnings: readonly string[];
}

/** Gives the messages of each piece that arrives. That is none for a heartbeat. */
export async function* batchesIn<T>(body: ReadableStream<Uint8Array>): AsyncGenerator<T[]> {
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let rest = "";
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const text = decoder.decode(piece.value, { stream: true });
      // An overview is one line of megabytes, which must not be searched again for each piece.
      const events = text.includes("\n") ? (rest + text).split("\n\n") : [rest + text];
      rest = events.pop() ?? "";
      yield events.filter((event) => event.startsWith("data: ")).map((event) => JSON.parse(event.slice(6)));
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}
