import type { ReasonName } from "./reasons.js";

/** Why something is as it is: a CamelCase reason for programs and a sentence for people. */
export interface Reason {
  readonly reason: ReasonName;
  readonly message: string;
}

export type Result<T> =
  | { readonly kind: "ok"; readonly value: T }
  /** `parameter` is set if only that one's value is at fault. */
  | { readonly kind: "invalid"; readonly why: Reason; readonly parameter?: string };

export function ok<T>(value: T): { kind: "ok"; value: T } {
  return { kind: "ok", value };
}

export function invalid(reason: ReasonName, message: string): { kind: "invalid"; why: Reason } {
  return { kind: "invalid", why: { reason, message } };
}

export const MAX_MESSAGE_LENGTH = 1000;

/** Shortens the message to what a status or an event may hold. */
export function clip({ reason, message }: Reason, length = MAX_MESSAGE_LENGTH): Reason {
  return { reason, message: message.length > length ? `${message.slice(0, length - 1)}…` : message };
}

/** Clients give it to a keyed run that history has deleted, and of which only the outcome is left. */
export const PRUNED: ReasonName = "Pruned";
