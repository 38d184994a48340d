import type { KubeObject } from "../kube/objects.js";
import type { ReasonName } from "./reasons.js";
import type { Reason } from "./result.js";

/** A Kubernetes event to record. */
export interface Event extends Reason {
  readonly type: "Normal" | "Warning";
  /** By default, the object being reconciled. */
  readonly about?: KubeObject;
  readonly component?: string;
  readonly annotations?: Readonly<Record<string, string>>;
}

export function normal(reason: ReasonName, message: string): Event {
  return { type: "Normal", reason, message };
}

export function warning(reason: ReasonName, message: string): Event {
  return { type: "Warning", reason, message };
}
