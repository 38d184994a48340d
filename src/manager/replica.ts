import { once } from "node:events";
import type { Logger } from "pino";
import { onAbort } from "../kube/abort.js";
import type { Api } from "../kube/api.js";
import { pause } from "../kube/backoff.js";
import type { Clock } from "../kube/clock.js";
import { Election } from "../kube/election.js";
import { ApiError, hasStatus, messageOf, NetworkError } from "../kube/errors.js";
import { namespaces } from "../kube/objects.js";
import { Pacer } from "../kube/queue/pacer.js";
import { LEASE_NAME } from "../model/marks.js";
import type { Measurement } from "../model/measurement.js";
import { leaseAnnotations } from "../model/operator-info.js";
import { SECOND } from "../model/time.js";
import { VERSION } from "../model/version.js";
import type { Keys } from "../outputs/keys.js";
import { Manager, type ManagerOptions } from "./manager.js";

/** How long work under way may go on after SIGTERM, and then how long its last requests may take. */
const DRAIN_MS = 500;

/** All that a replica takes from outside itself. */
export interface ReplicaOptions extends Omit<ManagerOptions, "client" | "pacer" | "keys" | "onRestored"> {
  readonly leaseDurationMs: number;
  /** In the Lease. Differs for each process. */
  readonly identity: string;
  /** The Lease has a client of its own, so that a backlog of work cannot delay its renewal. */
  readonly leaseClient: Api;
  /** Makes the client for all other requests. It must call `beforeWrite` at the last moment before each write leaves. */
  readonly connect: (beforeWrite: () => void, pacer: Pacer) => Api;
  readonly loadKeys: (client: Api, namespace: string) => Promise<Keys>;
  readonly onLeading?: (gauges: () => Iterable<Measurement>) => void;
}

/** One replica's life: it waits for the Lease, serves until `signal` aborts, and drains. Throws if the Lease is lost. */
export async function runReplica(options: ReplicaOptions, signal: AbortSignal): Promise<void> {
  const { systemNamespace: namespace, identity, leaseClient, clock, log } = options;
  let restored = new AbortController();
  await retryWhileUnreachable(() => ensureNamespace(leaseClient, namespace), clock, log, signal);
  const election = new Election(leaseClient, {
    namespace,
    name: LEASE_NAME,
    identity,
    annotations: leaseAnnotations(identity, { ...options, version: VERSION }),
    durationMs: options.leaseDurationMs,
    clock,
    onError: (error) => log.warn({ error: messageOf(error) }, "cannot read or write the Lease"),
    onRestored: () => restored.abort(),
  });
  log.info({ lease: `${namespace}/${LEASE_NAME}`, identity, version: VERSION }, "waiting for the Lease");
  await election.acquire(signal);
  log.info("leading");

  const lost = election.lost.then(() => Promise.reject(new Error("lost the Lease")));
  try {
    while (!signal.aborted) {
      restored = new AbortController();
      await Promise.race([serve(options, election, restored, signal), lost]);
      if (signal.aborted) break;
      // The snapshot may be from before our term, and then the Lease is no longer ours.
      await Promise.race([election.renew(), once(signal, "abort"), lost]);
    }
  } finally {
    await election.release();
  }
}

/** Runs one manager, with keys and caches of its own, until `signal` aborts or etcd is found to have been `restored`. */
async function serve(
  options: ReplicaOptions,
  election: Election,
  restored: AbortController,
  signal: AbortSignal,
): Promise<void> {
  const { systemNamespace, leaseDurationMs, clock, log } = options;
  const over = new AbortController();
  const ended = once(over.signal, "abort");
  const stopListening = onAbort(signal, () => over.abort(signal.reason));
  onAbort(restored.signal, () => {
    log.warn("etcd was restored from a snapshot; reading everything again");
    over.abort();
  });
  let closed = false;
  const beforeWrite = (): void => {
    election.assertLeading();
    if (restored.signal.aborted) throw new Error("etcd was restored since this write was decided");
    if (closed) throw new Error("the operator is stopping");
  };
  const pacer = new Pacer(clock);
  const client = options.connect(beforeWrite, pacer);
  try {
    const keys = await retryWhileUnreachable(() => options.loadKeys(client, systemNamespace), clock, log, signal);
    const manager = new Manager({ ...options, client, pacer, keys, onRestored: () => restored.abort() });
    options.onLeading?.(() => manager.gauges());
    await Promise.race([ended, manager.start(over.signal).then(() => ended)]);
    const drained = manager.stop();
    // Writes that have left get as long to land as they do before a standby takes over.
    if (restored.signal.aborted) await Promise.race([drained, pause(leaseDurationMs / 3, signal, clock)]);
    await Promise.race([drained, pause(DRAIN_MS, undefined, clock)]);
    closed = true;
    await Promise.race([drained, pause(DRAIN_MS, undefined, clock)]);
  } finally {
    stopListening();
  }
}

/** Waits out an API server that is down or busy. A refusal is a mistake in the install, and ends the process. */
async function retryWhileUnreachable<T>(
  work: () => Promise<T>,
  clock: Clock,
  log: Logger,
  signal: AbortSignal,
): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const passing = error instanceof NetworkError || (error instanceof ApiError && error.status >= 409);
      if (!passing) throw error;
      log.warn({ error: messageOf(error) }, "cannot reach the API server; trying again");
      await pause(SECOND, signal, clock);
      signal.throwIfAborted();
    }
  }
}

/** An install with narrow rights may neither see nor make namespaces, and then its own exists already. */
async function ensureNamespace(client: Api, name: string): Promise<void> {
  try {
    if (await client.get(namespaces, { namespace: "", name })) return;
    await client.create(namespaces, { apiVersion: "v1", kind: "Namespace", metadata: { name } });
  } catch (error) {
    if (!hasStatus(error, 403, 409)) throw error;
  }
}
