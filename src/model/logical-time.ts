/**
 * A number that orders the starts and ends of runs. It is close to the time in milliseconds,
 * but never repeats or goes back, whatever the clocks do.
 */
export type LogicalTime = number;
