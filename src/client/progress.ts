import { resultOf } from "../engine/triggers/result.js";
import { delayOf, type Facts, stateOf } from "./definitions.js";
import type { Progress } from "./types.js";
import type { Upstreams } from "./upstreams.js";

/** Whether the wait for a definition is over, and how it ended. */
export function progressOf(facts: Facts, upstreams: Upstreams): Progress {
  const own = stateOf(facts);
  const { state } = own;
  if (state === "Stalled") return { ...own, succeeded: false };
  const { suspended } = facts.definition;
  // Upstreams start nothing while it is suspended.
  const { pending, broken }: Partial<Upstreams> = suspended ? {} : upstreams;
  if (broken) return { state, message: broken, succeeded: false, unreached: true };
  if (state === "Running" || state === "Waiting") return own;
  if (pending) return { state: "Waiting", message: pending };
  const isWell = state !== "Failed" && delayOf(facts) === undefined;
  return { ...own, succeeded: isWell && (resultOf(facts) ?? "Succeeded") === "Succeeded" };
}
