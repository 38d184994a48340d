/**
 * The annotation by which a takeover tells an Errand where to go on. It names the one object and generation that it is
 * for: a copy of that Errand would otherwise run its slots again, and a later suspension would be caught up.
 */

import { SLOTS_AFTER_ANNOTATION } from "../../api/errand/resources.js";
import type { ObjectMeta } from "../../kube/objects.js";
import { formatSeconds, type Instant, parseTime } from "../../model/time.js";

type Version = Pick<ObjectMeta, "uid" | "generation">;

const nameOf = ({ uid, generation }: Version): string => `${uid}/${generation}`;

export function slotsAfterAnnotation(slot: Instant, version: Version): Record<string, string> {
  return { [SLOTS_AFTER_ANNOTATION]: `${formatSeconds(slot)} ${nameOf(version)}` };
}

export function slotsAfter(metadata: Version & Pick<ObjectMeta, "annotations">): Instant | undefined {
  const [slot, version] = metadata.annotations?.[SLOTS_AFTER_ANNOTATION]?.split(" ") ?? [];
  return version === nameOf(metadata) ? parseTime(slot) : undefined;
}

/** Whether the annotation was written for this very object, whatever its generation. */
export function isTakeoverOriginal({ uid, annotations }: Pick<ObjectMeta, "uid" | "annotations">): boolean {
  return annotations?.[SLOTS_AFTER_ANNOTATION]?.includes(` ${uid}/`) ?? false;
}
