/** Limits and defaults that both the schemas and the operator need. They live apart so that the operator need not load zod. */
export const MAX_STEPS = 100;
export const MAX_STEP_NAME = 32;
export const MAX_ATTEMPTS_PER_RUN = 2000;
export const MAX_OUTPUTS = 32;
export const MAX_RESULTS = 100;
export const MAX_PARAMETERS = 100;
export const MAX_VALUE_BYTES = 32 * 1024;
export const MAX_VALUES_BYTES = 256 * 1024;
export const MAX_WORKLOADS = 32;
export const MAX_APPROVALS = 20;
export const MAX_SECRET_PARAMETERS = 8;
export const MAX_SOURCE_BYTES = 128 * 1024;
export const MAX_WEBHOOK_ITEMS = 100;
export const MAX_CALL_DEPTH = 3;

/** What a channel is told of where `events` is left out. A schema's default would be stored in each Errand for good. */
export const DEFAULT_EVENTS = ["Failed", "Overdue", "Stalled", "Missed"] as const;

/** The default that the CRDs before 2.0.0 stored. */
export const FORMER_DEFAULT_EVENTS = ["Failed", "Overdue"] as const;
