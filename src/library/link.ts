import type { LogChoice } from "../client/log-sources.js";
import type { Started } from "../client/start.js";
import type { RunDetail } from "../client/types.js";
import type { RunMessage } from "../server/protocol.js";
import type { ErrorCode } from "./errors.js";
import type { StartOptions } from "./types.js";

export interface EventOptions extends LogChoice {
  readonly logs: boolean;
  readonly follow: boolean;
  readonly tail?: number;
}

/** One way to the runs of a namespace. It throws only `ErrandError`, unless its signal has aborted. */
export interface Link {
  readonly namespace: string;
  start(errand: string, options: Omit<StartOptions, "signal">, signal: AbortSignal): Promise<Started>;
  get(run: string, signal: AbortSignal): Promise<RunDetail>;
  /** The last has the type `end`. */
  events(run: string, options: EventOptions, signal: AbortSignal): AsyncIterable<RunMessage>;
  cancel(run: string, signal: AbortSignal): Promise<boolean>;
}

const CODES: Readonly<Record<number, ErrorCode>> = {
  401: "Unauthenticated",
  403: "Forbidden",
  404: "NotFound",
  409: "Conflict",
  429: "RateLimited",
};

export function codeOf(status: number): ErrorCode {
  return CODES[status] ?? (status < 500 || status === 501 ? "Invalid" : "Unavailable");
}
