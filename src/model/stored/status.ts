/** The two places where a status holds the operator's own state. */

import type { Memory } from "../definition.js";
import type { Reason } from "../result.js";
import type { RunState } from "../run.js";
import { Codec } from "./codec.js";
import { decodeMemory, type StoredMemory } from "./memory.js";

/** In the native kinds. Its format also covers `status.work`. */
export const statusMemory = new Codec("memory");

/** In the kinds of other operators. */
export const statusErrand = new Codec("errand");

/** Why the operator must not touch this object, of whatever kind. */
export function unsupportedFormat(object: { readonly status?: unknown }): Reason | undefined {
  return statusMemory.refusal(object) ?? statusErrand.refusal(object);
}

/** Stands in for a run whose state is refused. It keeps only what the public fields of its status show. */
export function opaqueRun(why: Reason, { phase, finish }: Pick<RunState, "phase" | "finish">): RunState<never> {
  return { phase, why, steps: [], finish };
}

/** Of an Errand. Empty if it has none that can be read. */
export function storedMemoryOf(errand: { readonly status?: { readonly memory?: StoredMemory } } = {}): Memory {
  return decodeMemory(statusMemory.decodeOrSkip(errand));
}
