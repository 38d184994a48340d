/** What an endpoint's reply means for a notification, by the CloudEvents webhook specification. No I/O. */
import { SECOND } from "../model/time.js";

export interface Failure {
  readonly why: string;
  readonly next:
    | "retry"
    /** Nothing may be sent to the URL before `retryAfterMs` has passed. */
    | "throttle"
    /** The same credentials would be refused again, but the channel may be given new ones. */
    | "reauthorize"
    | "giveUp"
    /** Nothing more may be sent to the URL. */
    | "retire";
  readonly retryAfterMs?: number;
}

const EXCEPTIONS: Readonly<Record<number, Failure["next"]>> = {
  401: "reauthorize",
  403: "reauthorize",
  // These find no fault with the notification: a proxy wants a password, or the request was too slow or too early.
  407: "retry",
  408: "retry",
  425: "retry",
  410: "retire",
  429: "throttle",
};

export function failureOf(status: number, retryAfter: string | undefined, now: number): Failure | undefined {
  if (status < 300) return undefined;
  const next = EXCEPTIONS[status] ?? (status < 500 ? "giveUp" : "retry");
  return { why: `HTTP ${status}`, next, retryAfterMs: Math.max(waitOf(retryAfter ?? "", now) || 0, 0) };
}

/** `Retry-After` is a number of seconds or a date, which is in GMT even in the one form that does not say so. */
function waitOf(retryAfter: string, now: number): number {
  const seconds = Number(retryAfter);
  return Number.isNaN(seconds) ? Date.parse(retryAfter.replace(/( GMT)?$/, " GMT")) - now : seconds * SECOND;
}
