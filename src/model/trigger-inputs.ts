import type { LogicalTime } from "./logical-time.js";

/** The digest of a part whose content is not known, such as a required input that is missing. */
export const UNKNOWN_PART = "";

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
  /** How many requests have been made. */
  readonly requests?: number;
}
