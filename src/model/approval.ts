import type { Instant } from "./time.js";

/** What a run needs before it may start, and what people have said of it. */
export interface ApprovalDemand {
  readonly count: number;
  readonly expiresAt: Instant;
  /** They are only ever added to. */
  readonly entries: readonly { readonly by: string; readonly digest: string }[];
  readonly rejectedBy?: string;
}

/** A ConfigMap or Secret whose content is part of what is approved. */
export interface ApprovedInput {
  readonly kind: "Secret" | "ConfigMap";
  readonly name: string;
  /** Those that are read. Absent for all. */
  readonly keys?: string[];
  /** A keyed hash of their content. */
  readonly digest: string;
  /** The version that it was taken from, and that an approver must be shown. Absent if the object does not exist. */
  readonly resourceVersion?: string;
  /** The definitions that write it. */
  readonly writers: string[];
}

/** Names what a run would do if it started now. */
export interface Proposal {
  readonly digest: string;
  /** Of the definition that it was taken from. A step's is taken from frozen work. */
  readonly generation?: number;
  readonly inputs: ApprovedInput[];
  /** The steps that a resume would run again, although they succeeded. */
  readonly redone?: string[];
  /** The definitions that its children would run, by name, each with a digest of its work. */
  readonly calls?: Record<string, { digest: string; generation: number }>;
}

/** The approvals that count. A stored format. */
export interface ApprovalState extends Partial<Proposal>, Pick<ApprovalDemand, "count" | "expiresAt"> {
  /** Who has approved this very `digest`. */
  readonly by: readonly string[];
  /** How many entries have been counted, or found void. None is looked at twice. */
  readonly seen: number;
}

export interface StepApproval extends ApprovalState {
  /** When the wait ended, and the step's work began. */
  readonly grantedAt?: Instant;
}

export function awaitsApproval({ approval, finish }: { approval?: StepApproval; finish?: object }): boolean {
  return approval !== undefined && approval.grantedAt === undefined && !finish;
}

/** No requester may approve a run. */
export function isRequester({ requestedBy, state }: Requested, name: string): boolean {
  return name === requestedBy || (state.requesters?.includes(name) ?? false);
}

interface Requested {
  readonly requestedBy?: string;
  readonly state: { readonly requesters?: readonly string[] };
}

export const AWAITING_APPROVAL = "AwaitingApproval";
