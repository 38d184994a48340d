/** Requests with one key make one run, however they race and whether or not the first is still there. */

import type { KeyRecord, Memory } from "../../model/definition.js";
import { own } from "../../model/json.js";
import { shortHash } from "../../model/names.js";
import type { Gate } from "../../model/plan.js";
import type { Reason } from "../../model/result.js";
import { isQueued, leftQueueAt, type Run } from "../../model/run.js";

export const MAX_KEYS = 1000;
export const DUPLICATE = "Duplicate";

export function keyDigest(key: string): string {
  return shortHash(key, 20);
}

/** Keeps a run from starting beside one with its key whose start is not stored yet, and so cannot be seen. */
export function requestKeyGate(definition: string, requestKey: string): Gate {
  const key = `key/${definition}/${keyDigest(requestKey)}`;
  return { key, label: "a run with the same key", reason: "WaitingForLock", limit: 1, whenFull: "wait" };
}

/** A run takes its key for good once it has left the queue, however it ends. */
export function noteKey(memory: Memory, run: Run): Memory {
  const { key, name, requestDigest = "", state } = run;
  const logicalTime = leftQueueAt(run);
  if (key === undefined || logicalTime === undefined || state.why?.reason === DUPLICATE) return memory;
  const digest = keyDigest(key);
  const known = own(memory.keys, digest);
  const record: KeyRecord = state.finish
    ? [logicalTime, name, requestDigest, state.phase]
    : [logicalTime, name, requestDigest];
  if (known && (known[0] !== logicalTime || known.length >= record.length)) return memory;
  const keys = Object.entries({ ...memory.keys, [digest]: record });
  const kept = keys.length > MAX_KEYS ? keys.sort(([, a], [, b]) => b[0] - a[0]).slice(0, MAX_KEYS) : keys;
  return { ...memory, keys: Object.fromEntries(kept) };
}

/** `rivals` are the other runs with its key. */
export function whyDuplicate(run: Run, rivals: readonly Run[], memory: Memory): Reason | undefined {
  if (run.key === undefined) return undefined;
  const isAhead = (rival: Run): boolean =>
    isQueued(rival)
      ? rival.createdAt < run.createdAt || (rival.createdAt === run.createdAt && rival.name < run.name)
      : rival.state.why?.reason !== DUPLICATE;
  const [, first = rivals.find(isAhead)?.name, , outcome] = own(memory.keys, keyDigest(run.key)) ?? [];
  if (first === undefined) return undefined;
  const subject = first === run.name ? "An earlier run of this name" : `Run ${first}`;
  return {
    reason: DUPLICATE,
    message: `${subject} was made for the same key${outcome ? `, and ended as ${outcome}` : ""}`,
  };
}
