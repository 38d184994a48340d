/** What a channel is told of where `events` is left out. They live apart so that the operator need not load zod. */

/** Not a default of the schema, which the API server would store in each Errand for good. */
export const DEFAULT_EVENTS = ["Failed", "Overdue", "Stalled", "Missed"] as const;

/** The default that the CRDs before 2.0.0 stored. */
export const FORMER_DEFAULT_EVENTS = ["Failed", "Overdue"] as const;
