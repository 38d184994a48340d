/** Rules for the definitions of every dialect and namespace that both selectors match. */
import type { LabelSelector } from "../kube/objects.js";
import type { FieldError } from "./result.js";
import type { Calendar, Instant } from "./time.js";

export type FreezeTimes =
  | { readonly kind: "once"; readonly from: Instant; readonly until: Instant }
  | { readonly kind: "recurring"; readonly starts: Calendar; readonly durationMs: number }
  /** It is in force until it is mended. */
  | { readonly kind: "unreadable"; readonly problem: FieldError };

export interface Policy {
  readonly name: string;
  readonly namespaceSelector?: LabelSelector;
  readonly selector?: LabelSelector;
  /** Of active runs. */
  readonly limit?: number;
  readonly freezes: readonly (FreezeTimes & { readonly name: string })[];
}

const GATE_PREFIX = "policy/";

export function policyGateKey(name: string): string {
  return GATE_PREFIX + name;
}

/** Undefined for the key of any other gate. */
export function policyOfGate(key: string): string | undefined {
  return key.startsWith(GATE_PREFIX) ? key.slice(GATE_PREFIX.length) : undefined;
}
