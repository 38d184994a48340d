/** Follows a run without a watch of its own, so that many open pages cost the API server no more watches than one. */

import type { Cluster } from "../client/cluster.js";
import { explainError } from "../client/errors.js";
import type { RunPlace } from "../client/find.js";
import type { Follower } from "../client/follow.js";
import { RunLogs } from "../client/logs.js";
import { keyOf } from "../client/refs.js";
import { detailOfRun, runIn } from "../client/runs.js";
import type { RunDetail } from "../client/types.js";
import type { View } from "../client/view.js";
import { onAbort } from "../kube/abort.js";
import { pause } from "../kube/backoff.js";
import { type KubeObject, pods } from "../kube/objects.js";
import { SECOND } from "../model/time.js";

/** Not every start of a container changes the run, so pods are looked at this often too. */
const LOOK_MS = { forLogs: 2 * SECOND, otherwise: 15 * SECOND };

/** Gives the finished run once its logs have ended, or undefined if it was deleted first. */
export async function followByView(
  cluster: Cluster,
  view: View,
  { adapter, ref, holder, uid }: RunPlace & { readonly uid: string | undefined },
  follower: Follower,
): Promise<RunDetail | undefined> {
  const { client, signal } = cluster;
  const logs = follower.logs && new RunLogs(cluster, { ...follower.logs, onWarning: follower.onWarning }, true);
  let seen: KubeObject | undefined;
  let latest: RunDetail | undefined;

  /** True once there is no more to wait for. */
  async function look(): Promise<boolean> {
    const object = await client.get(adapter.dialect.runs.resource, holder, { signal });
    // Another object under the same name may belong to an errand that the reader may not see.
    if (!object || object.metadata.uid !== uid) return true;
    const run = runIn(adapter, object);
    if (run?.name !== ref.name) return latest !== undefined || follower.exists === true;
    latest = detailOfRun(adapter, run);
    if (object.metadata.resourceVersion !== seen?.metadata.resourceVersion) follower.onChange(latest);
    seen = object;
    if (logs && latest.startTime) {
      const labelSelector = adapter.podsOf(object, ref);
      logs.open(latest, await client.list(pods, { namespace: ref.namespace, labelSelector, signal }));
    }
    return latest.finishTime !== undefined;
  }
  const warn = (error: unknown): false => {
    if (!signal.aborted) follower.onWarning(`Still trying: ${explainError(error)}`);
    return false;
  };

  let news = new AbortController();
  const unsubscribe = view.subscribe((event) => {
    if (event.type === "connection" || event.runs.some((run) => keyOf(run) === keyOf(ref))) news.abort();
  });
  const stopListening = onAbort(signal, () => news.abort());
  try {
    while (!signal.aborted && !(await look().catch(warn))) {
      await pause(logs && latest?.startTime ? LOOK_MS.forLogs : LOOK_MS.otherwise, news.signal);
      news = new AbortController();
    }
  } finally {
    unsubscribe();
    stopListening();
  }
  signal.throwIfAborted();
  await logs?.drain();
  return latest?.finishTime ? latest : undefined;
}
