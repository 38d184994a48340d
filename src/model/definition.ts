import type { Reason } from "./result.js";
import type { Cause, Phase } from "./run.js";
import type { Calendar, Instant, LogicalTime } from "./time.js";
import type { Revision, TriggerInputs } from "./trigger-inputs.js";

export interface Schedule {
  readonly calendar: Calendar;
  /** Changes when the schedule is edited, after which no earlier slot runs. */
  readonly fingerprint: string;
  /** Changes when its slots move. Given, the slots that succeed are recorded. */
  readonly pattern?: string;
  /** Where to begin if it has never been seen. The default is now. */
  readonly since?: Instant;
  readonly catchUp: { readonly limit: number; readonly withinMs: number; readonly keep: "newest" | "oldest" };
}

export interface History {
  readonly succeeded: number;
  readonly failed: number;
  readonly skipped: number;
  readonly ttlMs?: number;
}

/** When something should run, in terms that every dialect shares. */
export interface Definition {
  readonly createdAt: Instant;
  /** It is as it was created, so whatever has happened since then concerns it. */
  readonly unedited?: boolean;
  /** Stops `once`, `onChange`, `after` and requests, and shows as stalled. */
  readonly problem?: Reason;
  /** Stops every trigger. */
  readonly suspended?: boolean;
  /** When a suspension ends, or ended, by itself. No slot before it runs. */
  readonly resumesAt?: Instant;
  /** Due until a run with `key` has started or succeeded. After a failure, due again if `edit` or the revision changes. */
  readonly once?: { readonly key: string; readonly edit: string; readonly until: "started" | "succeeded" };
  readonly onChange?: {
    /** Vetoes a difference, which then becomes the new baseline. */
    readonly counts?: (served: Revision, current: Revision) => boolean;
  };
  /** If nothing has been served yet, take the present state as served. */
  readonly baseline?: boolean;
  /** When it will have a `baseline` at the latest. Until then, inputs that were applied with it may still appear. */
  readonly baselineAt?: Instant;
  readonly after?: readonly string[];
  /** The labels of workloads. */
  readonly afterRollout?: readonly string[];
  /** The object itself asks for a run. It counts as one request until it is seen withdrawn, and runs then. */
  readonly requested?: boolean;
  /** Waits for `quietMs` without a change, but no longer than `maxMs`. */
  readonly debounce?: { readonly quietMs: number; readonly maxMs: number; readonly of: "changes" | "everything" };
  readonly schedule?: Schedule;
  /** It holds one run at a time, so the next is made only when the last has finished. */
  readonly singleRun?: boolean;
  /** A run that cannot start is canceled when a new key or revision is due. */
  readonly replacesStuckRuns?: boolean;
  readonly needsApproval?: boolean;
  /** Its runs can be resumed, so it keeps a `ResumeRecord`. */
  readonly isResumable?: boolean;
  readonly history?: History;
  readonly overdueMs?: number;
  /** Only triggered runs, and those that take their place, count as its successes and failures. */
  readonly alarmsFollowTriggers?: boolean;
  /** The notification channels that it names. */
  readonly channels?: readonly string[];
}

/** The trigger inputs that the newest run started with, and how that run ended. */
export interface LastHandledInputs extends Pick<TriggerInputs, "revision" | "once"> {
  readonly logicalTime: LogicalTime;
  /** The logical time of the first of the runs in a row that had this revision. */
  readonly since: LogicalTime;
  readonly succeeded?: true;
  /** Why the newest run did not succeed. */
  readonly failure?: Reason;
  /** The revision changed under the run, so nobody knows which one it read. */
  readonly stale?: true;
}

export interface LastRun {
  readonly logicalTime: LogicalTime;
  readonly name: string;
  readonly phase: Phase;
  readonly reason?: string;
  readonly cause: Cause["type"];
  readonly startedAt?: Instant;
  readonly finishedAt?: Instant;
}

/** The slots of one schedule that have succeeded. */
export interface SlotRecord {
  readonly pattern: string;
  /** Of an earlier slot that is in no range, nothing is known. */
  readonly since: Instant;
  /** The first and the last of some slots in a row, oldest first. */
  readonly ranges: readonly (readonly [Instant, Instant])[];
}

/** The run that took a request key, and how it ended. Release 1.1.0 stored only the first two. */
export type KeyRecord = readonly [logicalTime: LogicalTime, run: string, requestDigest?: string, outcome?: Phase];

/** What bears on resuming a run, of the runs after it, which may be pruned first. Each list has the newest first. */
export interface ResumeRecord {
  /** Each handler that has started, with the finish logical time of the last run in which it did. */
  readonly handlers?: readonly (readonly [logicalTime: LogicalTime, step: string])[];
  /** Digests of the last two keys and revisions that succeeded, with the start logical time of the last run for each. */
  readonly successes?: readonly (readonly [logicalTime: LogicalTime, digest: string])[];
  /** Likewise, the last slots that a request has succeeded for. */
  readonly slots?: readonly (readonly [logicalTime: LogicalTime, slot: Instant])[];
}

/** All that the engine remembers about a definition. */
export interface Memory {
  /** Of the last run made because of its state. */
  readonly sequence?: number;
  readonly served?: LastHandledInputs;
  /** It waits for its `baselineAt`. */
  readonly awaitsBaseline?: true;
  /** The `once` keys that are done, oldest first. */
  readonly onceKeys?: readonly string[];
  /** The success last served of each definition that this one runs after. */
  readonly after?: Readonly<Record<string, LogicalTime>>;
  /** The rollout last served of each workload in `afterRollout`. */
  readonly rollouts?: TriggerInputs["rollouts"];
  readonly requests?: { readonly made: number; readonly served: number; readonly open?: true };
  /** The open debounce window. */
  readonly pending?: { readonly since: Instant; readonly changedAt: Instant; readonly digest: string };
  /** Every slot up to `cursor` has been run, skipped, counted as missed, or put in `owedSlots`. */
  readonly schedule?: { readonly fingerprint: string; readonly cursor: Instant };
  readonly owedSlots?: readonly Instant[];
  /** The newest slot that was run or skipped. */
  readonly lastSlot?: Instant;
  /** The newest slot that a backfill was made for. A schedule never starts afresh before it, whatever the clock says. */
  readonly lastBackfill?: Instant;
  /** When the API server created the newest run that moved a cursor. One behind a cursor and newer is a copy. */
  readonly lastCreatedAt?: Instant;
  readonly missed?: number;
  /** The finish logical time of the last run whose slot was counted as missed. */
  readonly lastCrowdedOut?: LogicalTime;
  readonly slotRecord?: SlotRecord;
  readonly resumeRecord?: ResumeRecord;
  /** The run that took each request key, by the key's digest. */
  readonly keys?: Readonly<Record<string, KeyRecord>>;
  /** Who is behind its runs that can set others off, each with the logical time of their newest. Newest first. */
  readonly requesters?: readonly (readonly [name: string, logicalTime: LogicalTime])[];
  readonly lastRun?: LastRun;
  /** The logical time of the last run to finish, if it did not succeed and its `once` key has been rolled back. */
  readonly rolledBack?: LogicalTime;
  /** With `alarmsFollowTriggers`: how the newest run ended that counts. */
  readonly lastTriggered?: { readonly logicalTime: LogicalTime; readonly phase: Phase };
  /** Of a run that counts for alarms. */
  readonly lastSuccessAt?: Instant;
  /** Of the newest success that fires `after`. */
  readonly successLogicalTime?: LogicalTime;
  /** The start logical time of the newest run that stored each output, by `kind/name`. */
  readonly outputs?: Readonly<Record<string, LogicalTime>>;
  /** The newest write of each upstream that the triggers have looked at. It tells a client that no run will follow. */
  readonly upstreamWrites?: Readonly<Record<string, LogicalTime>>;
  /** What the API server said of this generation's workload in a dry run. */
  readonly checked?: { readonly generation: number; readonly problem?: Reason };
}

export interface Readiness {
  readonly state: "ready" | "reconciling" | "stalled";
  readonly why: Reason;
  /** What `why` tells of: a problem of the definition, a trigger that has no run yet, or a run. */
  readonly about?: "problem" | "trigger" | "run";
}

/** How a definition stands, for its status. */
export interface DefinitionStatus {
  readonly readiness: Readiness;
  /** How the last run ended that counts for alarms. Absent if there is none. */
  readonly result?: Phase;
  readonly nextSlot?: Instant;
  /** Absent where no limit is set. */
  readonly overdue?: boolean;
  /** Why its schedule is silent. */
  readonly warning?: Reason;
  /** Why the API server would not create a run that is due. */
  readonly refusal?: Reason;
}
