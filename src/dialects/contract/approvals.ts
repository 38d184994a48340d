/** For a dialect whose runs can need approval. Only admission ties an approval to a person, so that is tested. */
import type { Creation } from "../../model/write.js";

export interface Approvals {
  /** A run with an approval that nobody gave, for a dry run. */
  forgery(namespace: string): Creation;
  /** Whether a refusal of it comes from our own rule. */
  isOurRefusal(message: string): boolean;
}
