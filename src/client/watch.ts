import { pause } from "../kube/backoff.js";
import { Informer, type InformerOptions } from "../kube/cache/informer.js";
import { hasStatus } from "../kube/errors.js";
import type { Address, KubeObject, Resource } from "../kube/objects.js";
import type { Cluster } from "./cluster.js";

export interface WatchedCache<T extends KubeObject> {
  readonly cache: Informer<T>;
  /** Rejects when the cluster refuses to go on. Any other fault is waited out. */
  readonly refused: Promise<never>;
}

/** A dead connection looks like a quiet one, so a watch that is quiet for this long is replaced, from where it was. */
const QUIET_MS = 10_000;
const POLL_MS = 1000;

/** Resolves once the cache is filled, and rejects if the first list fails. `onError` hears of later faults. */
export async function watch<T extends KubeObject>(
  { client, signal, fromWatchCache }: Cluster,
  resource: Resource<T>,
  options: InformerOptions<T>,
): Promise<WatchedCache<T>> {
  let filled = false;
  let refuse: (error: unknown) => void;
  const refused = new Promise<never>((_resolve, reject) => {
    refuse = reject;
  });
  const onError = (error: unknown): void => {
    if (!filled || hasStatus(error, 401, 403, 404)) refuse(error);
    if (filled) options.onError?.(error);
  };
  const failed = new AbortController();
  const cache = new Informer(client, resource, { stallMs: QUIET_MS, fromWatchCache, ...options, onError });
  try {
    await Promise.race([cache.start(AbortSignal.any([signal, failed.signal])), refused]);
  } catch (error) {
    failed.abort();
    throw error;
  }
  filled = true;
  return { cache, refused };
}

/** A cache of one object, for a user who may only get it. Rejects if the first read fails. */
export async function poll<T extends KubeObject>(
  { client, signal }: Cluster,
  resource: Resource<T>,
  at: Address,
  options: InformerOptions<T>,
): Promise<Informer<T>> {
  const cache = new Informer(client, resource, options);
  await cache.read(at, { signal });
  const keepReading = async (): Promise<void> => {
    for (await pause(POLL_MS, signal); !signal.aborted; await pause(POLL_MS, signal)) {
      await cache.read(at, { signal }).catch((error: unknown) => signal.aborted || options.onError?.(error));
    }
  };
  void keepReading();
  return cache;
}
