import type { LogicalTime } from "./time.js";

/** The digest of a part whose content is not known, such as a required input that is missing. */
export const UNKNOWN_PART = "";

/** Stands for the pod template of a workload that is rolling out, or does not exist. */
export const NOT_ROLLED_OUT = "";

/** Tells a workload's rollouts apart, and those of one that was deleted and made again. */
export function rolloutName(template: string, workload: string): string {
  return `${template}.${workload}`;
}

/** Release 1 stored only the template, which stands for whichever workload has it now. */
export function isSameRollout(stored: string, current: string): boolean {
  return stored === current || current.startsWith(rolloutName(stored, ""));
}

/** The work and the content of its inputs. */
export interface Revision {
  /** Names the key of the digests. Those made with another key cannot be compared. */
  readonly keyId: string;
  /** A keyed digest for each part, under a name fit for messages: `Secret db`. */
  readonly parts: Readonly<Record<string, string>>;
}

/** The state that triggers look at. A run freezes it, and thereby serves it. */
export interface TriggerInputs {
  readonly revision: Revision;
  readonly once?: { readonly key: string; readonly edit: string };
  /** The latest success of each definition that this one runs after, by name. */
  readonly after?: Readonly<Record<string, LogicalTime>>;
  /** The name of the rollout that each workload has finished, by its label. */
  readonly rollouts?: Readonly<Record<string, string>>;
  /** How many requests have been made. */
  readonly requests?: number;
}
