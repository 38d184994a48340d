import { onAbort } from "../kube/abort.js";
import { type KubeObject, type Pod, pods } from "../kube/objects.js";
import type { Cluster } from "./cluster.js";
import { explainError } from "./errors.js";
import type { RunPlace } from "./find.js";
import { type LogReader, RunLogs } from "./logs.js";
import { detailOfRun, runIn } from "./runs.js";
import type { RunDetail } from "./types.js";
import { watch } from "./watch.js";

export interface Follower {
  /** Called with each version of the run, the last included. */
  onChange(run: RunDetail): void;
  onWarning(message: string): void;
  readonly logs?: Omit<LogReader, "onWarning">;
  /** The run has been seen to exist, so its absence means that it was deleted. */
  readonly exists?: boolean;
}

export interface Following {
  /** The finished run, once its logs have ended. Undefined if it was deleted first. */
  outcome(): Promise<RunDetail | undefined>;
}

/** Follows a run, which need not exist yet, until the cluster's signal aborts. Give it a signal of its own to stop sooner. */
export async function followRun(cluster: Cluster, place: RunPlace, follower: Follower): Promise<Following> {
  const { adapter, ref, holder } = place;
  let lastWarning = "";
  const onError = (error: unknown): void => {
    const warning = `Still trying: ${explainError(error)}`;
    if (warning !== lastWarning) follower.onWarning(warning);
    lastWarning = warning;
  };
  const scope = { namespaces: [ref.namespace], onError };
  const fieldSelector = `metadata.name=${holder.name}`;
  const runs = await watch(cluster, adapter.dialect.runs.resource, { ...scope, fieldSelector });
  const first = runs.cache.get(holder);
  const labelSelector = adapter.podsOf(first, ref);
  const held = first && runIn(adapter, first);
  // The logs of a finished run are read one after another, so that their lines do not mix.
  const isOver = held?.name === ref.name && held.state.finish !== undefined;
  const logs = follower.logs && new RunLogs(cluster, { ...follower.logs, onWarning: follower.onWarning }, !isOver);
  const podCache = logs && (await watch(cluster, pods, { ...scope, labelSelector })).cache;

  let latest: RunDetail | undefined;
  const openLogs = (present: Iterable<Pod> = podCache?.all() ?? []): void => latest && logs?.open(latest, present);
  podCache?.subscribe(() => openLogs());

  const ended = new Promise<RunDetail | undefined>((resolve, reject) => {
    const look = (object: KubeObject | undefined, deleted: boolean): void => {
      const run = object && runIn(adapter, object);
      if (run?.name === ref.name) {
        latest = detailOfRun(adapter, run);
        follower.onChange(latest);
        openLogs();
        if (!latest.finishTime) return;
      } else if (!deleted && !latest && !follower.exists) return;
      unsubscribe();
      resolve(latest?.finishTime ? latest : undefined);
    };
    const unsubscribe = runs.cache.subscribe((_before, after) => look(after, !after));
    look(runs.cache.get(holder), false);
    onAbort(cluster.signal, () => resolve(undefined));
    if (cluster.signal.aborted) resolve(undefined);
    runs.refused.catch(reject);
  });
  // A refusal may come before anyone asks for the outcome.
  ended.catch(() => {});

  return {
    async outcome(): Promise<RunDetail | undefined> {
      const run = await ended;
      cluster.signal.throwIfAborted();
      if (!logs) return run;
      // The pods' watch may lag behind the run's.
      await cluster.client
        .list(pods, { namespace: ref.namespace, labelSelector })
        .then(openLogs, (error: unknown) => follower.onWarning(`Some logs may be missing: ${explainError(error)}`));
      await logs.drain();
      return run;
    },
  };
}
