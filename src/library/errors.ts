import type { RunState } from "./types.js";

export type ErrorCode =
  | "Invalid"
  | "Unauthenticated"
  | "Forbidden"
  | "NotFound"
  /** The key has been used with other parameters. */
  | "Conflict"
  | "RateLimited"
  /** No answer came. After `start`, the run may exist all the same. */
  | "Unavailable"
  /** It was deleted before its end was seen. */
  | "RunDeleted"
  | "RunFailed";

export class ErrandError extends Error {
  override readonly name: string = "ErrandError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function hasErrorCode(error: unknown, ...codes: readonly ErrorCode[]): boolean {
  return error instanceof ErrandError && codes.includes(error.code);
}

export function isTransient(error: unknown): boolean {
  return hasErrorCode(error, "Unavailable", "RateLimited");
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

/** The run ended as Failed, Canceled or Skipped. */
export class RunFailed extends ErrandError {
  override readonly name: string = "RunFailed";
  readonly run: RunState;

  constructor(run: RunState) {
    super("RunFailed", `run ${run.name} is ${run.phase}${run.message ? `: ${run.message}` : ""}`);
    this.run = run;
  }
}
