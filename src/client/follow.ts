/** Following a run and its logs: for the commands, the library and the server alike. */
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { onAbort } from "../kube/abort.js";
import { pause } from "../kube/backoff.js";
import { type KubeObject, type Pod, pods } from "../kube/objects.js";
import { SECOND } from "../model/time.js";
import type { Cluster } from "./cluster.js";
import { explainError } from "./errors.js";
import { type FoundRun, locationOf, type RunLocation } from "./find.js";
import { type LogReadOptions, RunLogReader } from "./logs.js";
import { detailOfRun, runIn } from "./runs.js";
import { keyOf, type RunDetail, type RunEnd, type RunEvent } from "./types.js";
import type { View } from "./view.js";
import { watch } from "./watch.js";

export interface FollowOptions extends LogReadOptions {
  readonly logs: boolean;
}

/** The object that holds a run, if it exists, and the run's pods, if logs are read. Or why neither could be read. */
type RunUpdate = { readonly object?: KubeObject; readonly pods?: Iterable<Pod> } | { readonly error: unknown };

/** A container can restart without a change to its run, so `pollRun` also looks this often. */
const POLL_MS = { forLogs: 2 * SECOND, otherwise: 15 * SECOND };

/** Sends each version of a run, and its logs. A run at a `RunLocation` need not exist yet. The caller sends the end. */
export async function followRun(
  cluster: Cluster,
  target: FoundRun | RunLocation,
  options: FollowOptions,
  send: (event: RunEvent) => Promise<void> | void,
  openUpdates = (place: RunLocation): Promise<AsyncIterable<RunUpdate>> => watchRun(cluster, place, options.logs),
): Promise<RunEnd> {
  const place = "run" in target ? locationOf(target) : target;
  const { adapter, ref } = place;
  let { uid } = place;
  let seen: { readonly object: KubeObject; readonly run: RunDetail } | undefined;
  let logs: RunLogReader | undefined;
  let lastWarning = "";

  /** False once nothing more will come. */
  async function apply(update: RunUpdate): Promise<boolean> {
    if ("error" in update) {
      const message = `Still trying: ${explainError(update.error, cluster)}`;
      if (message !== lastWarning) await send({ type: "warning", message });
      lastWarning = message;
      return true;
    }
    const { object } = update;
    uid ??= object?.metadata.uid;
    // Another object under the same name may belong to an errand that the reader may not see.
    if (object?.metadata.uid !== uid) return false;
    const stored = object && runIn(adapter, object);
    if (!object || stored?.name !== ref.name) return seen === undefined;
    if (object.metadata.resourceVersion !== seen?.object.metadata.resourceVersion) {
      seen = { object, run: detailOfRun(adapter, stored) };
      await send({ type: "run", run: seen.run });
    }
    const goesOn = options.follow && !stored.state.finish;
    if (options.logs) logs ??= new RunLogReader(cluster, { ...options, follow: goesOn }, send);
    if (goesOn && seen && update.pods) logs?.open(seen.run, update.pods);
    return goesOn;
  }

  if (!("run" in target) || (await apply({ object: target.run.object }))) {
    for await (const update of await openUpdates(place)) if (!(await apply(update))) break;
  }
  cluster.signal.throwIfAborted();
  if (logs && seen) {
    // The pods' watch may lag behind the run's.
    const labelSelector = adapter.podsOf(seen.object, ref);
    try {
      logs.open(seen.run, await cluster.client.list(pods, { namespace: ref.namespace, labelSelector }));
    } catch (error) {
      if (!logs.options.follow) throw error;
      await send({ type: "warning", message: `Some logs may be missing: ${explainError(error, cluster)}` });
    }
  }
  return { type: "end", deleted: options.follow && !seen?.run.finishTime, coverage: await logs?.drain() };
}

/** Watches the run and its pods, and so misses no version. Resolves once the watches are open. */
export async function watchRun(
  cluster: Cluster,
  { adapter, ref, holder }: RunLocation,
  withPods: boolean,
): Promise<AsyncIterable<RunUpdate>> {
  const updates = new PassThrough({ objectMode: true, signal: cluster.signal }).on("error", () => {});
  const left = new AbortController();
  updates.once("close", () => left.abort());
  const watching = { ...cluster, signal: left.signal };
  const scope = { namespaces: [ref.namespace], onError: (error: unknown) => updates.write({ error }) };
  try {
    const fieldSelector = `metadata.name=${holder.name}`;
    const runs = await watch(watching, adapter.dialect.runs.resource, { ...scope, fieldSelector });
    const labelSelector = adapter.podsOf(runs.cache.get(holder), ref);
    const podCache = withPods ? (await watch(watching, pods, { ...scope, labelSelector })).cache : undefined;
    const push = (): boolean =>
      updates.write({ object: runs.cache.get(holder), pods: podCache && [...podCache.all()] });
    for (const cache of [runs.cache, podCache]) cache?.subscribe(push);
    runs.refused.catch((error: Error) => updates.destroy(error));
    push();
    return updates;
  } catch (error) {
    updates.destroy();
    throw error;
  }
}

/** Gets the run whenever the server's shared view sees it change, so that a reader needs no watch of its own. */
export async function* pollRun(
  { client, signal }: Cluster,
  { adapter, ref, holder }: RunLocation,
  withPods: boolean,
  view: View,
): AsyncGenerator<RunUpdate> {
  const read = async (): Promise<RunUpdate> => {
    const object = await client.get(adapter.dialect.runs.resource, holder, { signal });
    if (!withPods || !object || !runIn(adapter, object)?.state.start) return { object };
    const labelSelector = adapter.podsOf(object, ref);
    return { object, pods: await client.list(pods, { namespace: ref.namespace, labelSelector, signal }) };
  };
  let changed = new AbortController();
  const unsubscribe = view.subscribe((event) => {
    if (event.type === "connection" || event.runs.some((run) => keyOf(run) === keyOf(ref))) changed.abort();
  });
  const stopListening = onAbort(signal, () => changed.abort());
  try {
    for (; !signal.aborted; changed = new AbortController()) {
      const update = await read().catch((error: unknown) => ({ error }));
      if (!signal.aborted) yield update;
      await pause("pods" in update ? POLL_MS.forLogs : POLL_MS.otherwise, changed.signal);
    }
  } finally {
    unsubscribe();
    stopListening();
  }
}

/** `followRun` as a stream, whose last event is the end. The run at a `RunLocation` may be made once this has resolved. */
export async function runEvents(
  cluster: Cluster,
  target: FoundRun | RunLocation,
  options: FollowOptions,
): Promise<AsyncIterable<RunEvent>> {
  const left = new AbortController();
  const reading = { ...cluster, signal: AbortSignal.any([cluster.signal, left.signal]) };
  const updates = "run" in target ? undefined : await watchRun(reading, target, options.logs);
  // The reader gets an error by iterating. There may be no reader yet.
  const events = new PassThrough({ objectMode: true, highWaterMark: 1024, signal: cluster.signal }).on(
    "error",
    () => {},
  );
  events.once("close", () => left.abort());
  // One wait for all the logs that are read at once.
  let drained: Promise<void> | undefined;
  const send = (event: RunEvent): Promise<void> | undefined => {
    if (left.signal.aborted || events.write(event)) return undefined;
    drained ??= once(events, "drain", { signal: left.signal })
      .catch(() => {})
      .then(() => (drained = undefined));
    return drained;
  };
  followRun(reading, target, options, send, updates && (async () => updates)).then(
    (end) => events.end(end),
    (error: Error) => events.destroy(error),
  );
  return events;
}
