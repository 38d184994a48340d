import type { Instant } from "./time.js";

/** What a run needs before it may start, and what people have said of it. */
export interface ApprovalDemand {
  readonly count: number;
  readonly expiresAt: Instant;
  /** They are only ever added to. */
  readonly entries: readonly { readonly by: string; readonly digest: string }[];
  readonly rejectedBy?: string;
}

/** Names what a run would do if it started now. */
export interface Proposal {
  readonly digest: string;
  /** Of the definition that it was taken from. */
  readonly generation: number;
}

/** The approvals that count. A stored format. */
export interface ApprovalState extends Partial<Proposal>, Pick<ApprovalDemand, "count" | "expiresAt"> {
  /** Who has approved this very `digest`. */
  readonly by: readonly string[];
  /** How many entries have been counted, or found void. None is looked at twice. */
  readonly seen: number;
}

export const AWAITING_APPROVAL = "AwaitingApproval";
