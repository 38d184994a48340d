/** The reasons that the operator gives in conditions, statuses and events. A test holds the manual to this list. */
// biome-ignore format: grouped as in the manual
export const REASON_NAMES = [
  // All is well
  "Valid", "OnTime", "Due", "Queued", "Starting", "Running", "RollingOut", "Ending", "Succeeded",
  "Superseded", "NotFrozen",
  // An errand waits
  "NotSeen", "Debouncing", "RunActive", "LaterRun", "MissingInput", "WaitingForUpstream", "UpstreamFailed",
  "Suspended", "CannotCreateRun", "Requested",
  // A run waits
  "NotYetDue", "ConcurrencyLimit", "WaitingForLock", "PoliciesUnreadable", "PolicyLimit", "Frozen",
  "Readmitting", "AwaitingApproval", "ApprovalNotEnforced", "CreateRefused", "SchedulingGated", "JobSuspended",
  "JobManagedElsewhere", "RetryBackoff", "CheckingEvents", "EventsUnreadable", "Saving", "Slow",
  // The spec has a mistake
  "InvalidSpec", "InvalidTemplate", "InvalidSchedule", "ExceptUnreadable", "InvalidParameter", "InvalidParallel",
  "InvalidSteps", "InvalidResults", "InvalidVariable", "InvalidFreeze", "InvalidWebhook", "Cycle", "SpecTooLarge", "TooManyInputs",
  // The install lacks something
  "MissingRight", "RestoredWithoutStatus", "CannotWatch",
  // Warnings
  "Overdue", "OutputDeleted", "UnclearSkip", "ParameterWithoutValue", "UpstreamNotFound", "ChannelNotFound",
  "ClockWentBack", "CronJobChanged", "CronJobResumed",
  // A run failed
  "Error", "Failed", "JobFailed", "QueuedTimeout", "PendingTimeout", "AttemptTimeout", "RunTimeout", "Evicted",
  "Preempted", "NodeShutdown", "ProbeFailed", "PodDeleted", "PodLost", "JobDeleted",
  "PersistentVolumeClaimDeleted", "RunLost", "ErrandNotFound", "ErrandDeleted", "NameTaken", "InvalidRun",
  "AdoptionRefused", "UpdateRefused", "StatusRefused", "SecretExposed", "ParameterUnreadable", "InputChanged",
  "RequesterUnknown", "UnsupportedFormat",
  // An output or a result was not stored
  "OutputMissing", "OutputMalformed", "OutputTooLarge", "OutputNotOwned", "OutputNotWritable", "OutputRefused",
  "OutputLost", "OutputUnreadable", "OutputSuperseded", "ResultMissing", "ResultMalformed", "ResultTooLarge",
  // A run was canceled or skipped
  "Canceled", "Deleted", "Replaced", "ReplacedWhileStuck", "QueueFull", "AlreadyServed", "CopyOfRun",
  "Duplicate", "Pruned", "Excepted", "Rejected", "ApprovalExpired",
  // Steps
  "NeedFailed", "NeedSkipped", "NothingFailed", "ConditionFalse", "NoResult", "NoOutput", "NotNeeded",
  "InvalidCondition", "CannotResume", "WaitingForChild", "ChildFailed", "ChildDeleted", "Deadlock", "InvalidCall",
  // Rollouts
  "WaitingForKey", "KeyFailed", "KeyUnknown", "GateOutdated", "NoOnceTrigger", "MalformedGate",
  "WorkloadNotFound", "WorkloadDeleted", "CannotRestart", "RestartRefused", "RestartUndone", "RestartInDoubt",
  "ProgressDeadlineExceeded",
  // Sets
  "MembersReady", "NoNamespaces", "MembersPending", "MemberStalled", "MemberConflict", "MemberRefused",
  "MemberRecreated",
  // Events
  "Started", "Retrying", "Recovered", "Missed", "KeyLost", "NotificationDelayed", "NotificationFailed", "StopRefused",
  "ReleaseRefused", "WorkspaceKept",
] as const;

/** Refusals by a client or a parser. People get only their message, so the manual does not list them. */
// biome-ignore format: as above
type Refusal =
  | "CannotConvert" | "CannotMove" | "Forbidden" | "InvalidParameters" | "InvalidRequest" | "NoKey" | "NotAMap"
  | "NotText" | "TooLarge" | "Unreadable" | "Unsupported";

type Relayed = string & { readonly relayed: true };

/** Each other dialect adds its own reasons, under its name, by module augmentation. */
export interface ReasonsByDialect {
  readonly errand: (typeof REASON_NAMES)[number];
}

export type ReasonName = ReasonsByDialect[keyof ReasonsByDialect] | Refusal | Relayed;

/** Passes on a reason that was read and not chosen: the kubelet's, another operator's, a stored one, or a phase. */
export function relayed(reason: string): ReasonName {
  return reason as Relayed;
}
