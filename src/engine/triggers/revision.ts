import { canonicalJson, own, sameJson } from "../../model/json.js";
import { perObject } from "../../model/memoize.js";
import { shortHash } from "../../model/names.js";
import {
  isSameRollout,
  NOT_ROLLED_OUT,
  type Revision,
  type TriggerInputs,
  UNKNOWN_PART,
} from "../../model/trigger-inputs.js";

/** The parts that differ. One that is unknown on either side, or is no longer an input, is no change. */
export function changedParts(served: Revision, current: Revision): string[] {
  if (served.keyId !== current.keyId) return [];
  return Object.entries(current.parts).flatMap(([name, digest]) => {
    const before = own(served.parts, name);
    return digest === before || digest === UNKNOWN_PART || before === UNKNOWN_PART ? [] : [name];
  });
}

/** `current` as the new baseline. A missing input keeps its digest, so that its return unchanged is no change. */
export function rebase(served: Revision, current: Revision): Revision {
  if (served.keyId !== current.keyId) return current;
  const parts = Object.entries(current.parts).flatMap(([name, digest]) => {
    const known = digest === UNKNOWN_PART ? own(served.parts, name) : digest;
    return known === undefined ? [] : [[name, known] as const];
  });
  return { keyId: current.keyId, parts: Object.fromEntries(parts) };
}

/** What a run can claim to have served: an input that it never saw is a change when it appears. */
export function knownOnly({ keyId, parts }: Revision): Revision {
  return { keyId, parts: Object.fromEntries(Object.entries(parts).filter(([, digest]) => digest !== UNKNOWN_PART)) };
}

/** The workloads whose rollouts are complete. */
export function rolledOut(inputs: TriggerInputs | undefined): TriggerInputs["rollouts"] {
  const rollouts = inputs?.rollouts;
  return rollouts && Object.fromEntries(Object.entries(rollouts).filter(([, template]) => template !== NOT_ROLLED_OUT));
}

/** Whether what was done for `earlier` is known to be what `current` asks for. */
export function servesTheSame(earlier: TriggerInputs, current: TriggerInputs): boolean {
  return (
    sameJson(knownOnly(earlier.revision), knownOnly(current.revision)) &&
    earlier.once?.key === current.once?.key &&
    sameJson(earlier.after, current.after) &&
    haveSameRollouts(rolledOut(earlier) ?? {}, rolledOut(current) ?? {})
  );
}

function haveSameRollouts(
  earlier: Readonly<Record<string, string>>,
  current: Readonly<Record<string, string>>,
): boolean {
  return Object.keys({ ...earlier, ...current }).every((label) =>
    isSameRollout(own(earlier, label) ?? NOT_ROLLED_OUT, own(current, label) ?? NOT_ROLLED_OUT),
  );
}

/** Names the `once` key and the revision. It is stored, so what is hashed cannot change. */
export const inputsDigest = perObject(({ once, revision }: TriggerInputs): string =>
  shortHash(canonicalJson([once?.key, knownOnly(revision)]), 12),
);
