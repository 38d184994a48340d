/** A run ends under the rules that it began with, so its frozen work says which those are. */

import type { ErrandWork } from "../../api/errand/frozen-work.js";
import type { Freeze, Frozen } from "../../model/freeze.js";
import { sharing } from "../../workload/trim.js";

/** A queued run is frozen anew each time that it is woken. Equal work is one object, so that it is planned once. */
const sharedWork = sharing<ErrandWork>();

/** Applied after the approval's digest is made, so that an upgrade voids no approval. */
export function underPresentRules(reading: Freeze<Frozen<ErrandWork>>): Freeze<Frozen<ErrandWork>> {
  if (reading.kind !== "ok") return reading;
  const work = sharedWork(reading.value.work.errandUid, { ...reading.value.work, rules: 2 });
  return { ...reading, value: { ...reading.value, work } };
}
