export interface StatusCause {
  reason?: string;
  field?: string;
  message?: string;
}

/** The body with which the API server refuses a request or ends a watch. */
export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { causes?: StatusCause[] };
}

/** The server answered, and the answer was no. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  readonly reason: string;
  readonly causes: StatusCause[];

  constructor(status: number, body: Status = {}) {
    super(body.message || `the API server answered with status ${status}`);
    this.status = status;
    this.reason = body.reason ?? "";
    this.causes = body.details?.causes ?? [];
  }
}

/** No usable answer came, so a write may or may not have happened. */
export class NetworkError extends Error {
  override readonly name = "NetworkError";
}

/** The request was sent, and its time ran out. */
export class Unanswered extends NetworkError {}

/** The reply passed the call's `maxReplyBytes`, and was not read to its end. */
export class ReplyTooLarge extends Error {
  override readonly name = "ReplyTooLarge";
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export function messageOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}
