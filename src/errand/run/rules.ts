/** A run ends under the rules that it began with, so its frozen work says which those are. */

import type { ErrandWork } from "../../api/errand/frozen-work.js";
import type { Freeze, Frozen } from "../../model/freeze.js";

/** Applied after the approval's digest is made, so that an upgrade voids no approval. */
export function underPresentRules(reading: Freeze<Frozen<ErrandWork>>): Freeze<Frozen<ErrandWork>> {
  if (reading.kind !== "ok") return reading;
  return { ...reading, value: { ...reading.value, work: { ...reading.value.work, rules: 2 } } };
}
