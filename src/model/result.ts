import type { ReasonName } from "./reasons.js";

/** Why something is as it is: a CamelCase reason for programs and a sentence for people. */
export interface Reason {
  readonly reason: ReasonName;
  readonly message: string;
  /** The message in parts, if it is about one field. Only `because` sets it. */
  readonly fieldError?: FieldError;
}

/** What is wrong with one field of a manifest. */
export interface FieldError {
  /** Such as `spec.steps[2].needs`. Empty for the whole object. */
  readonly field: string;
  readonly detail: string;
  /** Both as one sentence. */
  readonly message: string;
}

export function fieldError(field: string, detail: string, separator: ": " | " " = ": "): FieldError {
  return { field, detail, message: field ? field + separator + detail : detail };
}

/** The parts are not enumerable, so that a status into which the reason is copied stores no more than its message. */
export function because(reason: ReasonName, error: FieldError): Reason {
  return Object.defineProperty({ reason, message: error.message }, "fieldError", { value: error });
}

export function errorOf(why: Reason): FieldError {
  return why.fieldError ?? fieldError("", why.message);
}

export type Result<T> =
  | { readonly kind: "ok"; readonly value: T }
  /** `parameter` is set if only that one's value is at fault. */
  | { readonly kind: "invalid"; readonly why: Reason; readonly parameter?: string };

export function ok<T>(value: T): { kind: "ok"; value: T } {
  return { kind: "ok", value };
}

export function invalid(reason: ReasonName, fault: string | FieldError): { kind: "invalid"; why: Reason } {
  return { kind: "invalid", why: typeof fault === "string" ? { reason, message: fault } : because(reason, fault) };
}

export const MAX_MESSAGE_LENGTH = 1000;

/** The start of a text. The API server would replace half a character, so a status with one never equals its stored form. */
export function truncate(text: string, length: number): string {
  return text.length > length ? text.slice(0, length).replace(/[\ud800-\udbff]$/, "") : text;
}

/** Shortens the message to what a status or an event may hold. */
export function clip({ reason, message }: Reason, length = MAX_MESSAGE_LENGTH): Reason {
  return { reason, message: message.length > length ? `${truncate(message, length - 1)}…` : message };
}

/** Clients give it to a keyed run that history has deleted, and of which only the outcome is left. */
export const PRUNED: ReasonName = "Pruned";
