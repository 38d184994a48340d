/** The answer to a request whose key has been used. */

import { errands } from "../api/errand/resources.js";
import { DUPLICATE, keyDigest } from "../engine/triggers/request-keys.js";
import { requestDigestOf } from "../errand/run/trigger.js";
import { isA } from "../kube/objects.js";
import { isRecord, own } from "../model/json.js";
import { PRUNED } from "../model/result.js";
import { statusMemory } from "../model/stored/status.js";
import { formatTime } from "../model/time.js";
import type { Creation } from "../model/write.js";
import type { Cluster } from "./cluster.js";
import { Conflict } from "./errors.js";
import type { FoundDefinition } from "./find.js";
import { runIn, unstoredRun } from "./runs.js";
import type { RunDetail } from "./types.js";

/** The digest of what a run, or its manifest, asks for. */
export function digestOf(run: unknown): string {
  return requestDigestOf(isRecord(run) ? run.spec : undefined);
}

export function refuseOtherRequest(first: string, digest: string, again: Creation): void {
  if (digest !== digestOf(again.manifest))
    throw new Conflict(`run ${first} was made for this key with other parameters. Use another key`);
}

/** What the Errand remembers of the key's run, if that has been pruned. */
export async function prunedRunOf(
  { client }: Cluster,
  { adapter, at, object }: FoundDefinition,
  key: string,
  again: Creation,
): Promise<RunDetail | undefined> {
  const record = isA(errands, object) && own(statusMemory.decodeOrSkip(object)?.keys, keyDigest(key));
  if (!record) return undefined;
  const [logicalTime, name, digest, phase] = record;
  const address = { namespace: at.namespace, name };
  if (digest) refuseOtherRequest(name, digest, again);
  const stored = await client.get(again.resource, address);
  if (stored && runIn(adapter, stored)?.state.why?.reason !== DUPLICATE) return undefined;
  if (!phase)
    throw new Conflict(`run ${name} was made for this key, and how it ended is no longer known. Use another key`);
  return {
    ...unstoredRun(adapter, address, at.name, logicalTime),
    ...{ key, phase, finishTime: formatTime(logicalTime) },
    reason: PRUNED,
    message: "The run has been pruned, so only its outcome is known",
  };
}
