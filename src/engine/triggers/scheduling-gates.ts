/** Whether a pod's scheduling gate opens. It follows from stored state alone, so a key that has succeeded stays open. */

import type { ReasonName } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import { isActive, isQueued } from "../../model/run.js";
import { gateName, type OnceGate } from "../../model/scheduling-gate.js";
import type { DefinitionFacts } from "./due.js";

/** All that the pods which wait for a definition need to know of it. */
export interface OnceKeys {
  readonly succeeded: readonly string[];
  readonly present?: string;
  /** Why the present key will not succeed unless someone acts. */
  readonly failure?: string;
}

export function onceKeysOf(facts: Pick<DefinitionFacts, "definition" | "memory" | "runs">): OnceKeys {
  const { once, problem, suspended } = facts.definition;
  const { onceKeys = [], served } = facts.memory;
  const isUnderWay = facts.runs.some((run) => isActive(run) || isQueued(run));
  const failed = served?.once?.key === once?.key ? served?.failure : undefined;
  const failure = isUnderWay
    ? undefined
    : ((problem ?? failed)?.message ?? (suspended ? "It is suspended" : undefined));
  return { succeeded: onceKeys, present: once?.key, failure };
}

export const WAITING_FOR_KEY = "WaitingForKey";
export const KEY_UNKNOWN = "KeyUnknown";

export function malformedGate(name: string): Reason {
  const cure = `Write ${gateName({ errand: "NAME", key: "KEY" })}, with the Errand's name and its once key`;
  return { reason: "MalformedGate", message: `Held by the gate ${name}, which never opens. ${cure}` };
}

/** Why the gate stays, if it does. `keys` is undefined if there is no such errand. */
export function whyGated({ errand, key }: OnceGate, keys: OnceKeys | undefined): Reason | undefined {
  if (keys?.succeeded.includes(key)) return undefined;
  const held = (reason: ReasonName, rest = ""): Reason => ({
    reason,
    message: `Held until key ${key} of Errand ${errand} has succeeded${rest && `. ${rest}`}`,
  });
  if (!keys) return held("ErrandNotFound", "There is no such Errand in this namespace. Create it, or correct the gate");
  if (keys.present === undefined) return held("NoOnceTrigger", "That Errand has no triggers.once. Give it one");
  if (keys.present !== key) {
    if (keys.present === "") return held(KEY_UNKNOWN, `That Errand has no key. Set its triggers.once.key to ${key}`);
    // The cure depends on whether the pod's workload still has this gate, which only a client looks up.
    return held(KEY_UNKNOWN, `Its key is "${keys.present}", and it remembers no success of this one`);
  }
  return keys.failure === undefined ? held(WAITING_FOR_KEY) : held("KeyFailed", keys.failure);
}
