import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { loadDialects } from "../dialects/index.js";
import type { DialectSettings } from "../dialects/settings.js";
import { Client } from "../kube/client.js";
import { systemClock } from "../kube/clock.js";
import type { Connection } from "../kube/connection.js";
import { Election } from "../kube/election.js";
import { ApiError, hasStatus, messageOf, NetworkError } from "../kube/errors.js";
import { namespaces } from "../kube/objects.js";
import type { ClientOptions } from "../kube/transport.js";
import { LEASE_NAME } from "../model/marks.js";
import { SECOND } from "../model/time.js";
import { followChannels } from "../telemetry/channels.js";
import { Courier } from "../telemetry/courier.js";
import { apiAnswered } from "../telemetry/instruments.js";
import { restrainHeap } from "./heap.js";
import { serveHttp } from "./http.js";
import { loadKeys } from "./keys.js";
import type { ScopeOptions } from "./scope.js";
import { Telemetry } from "./telemetry.js";
import { Term } from "./term.js";

const USER_AGENT = "errand-operator";
/** How long work under way may go on after SIGTERM, and then how long its last requests may take. */
const DRAIN_MS = 500;
/** How long the last metrics and spans may take. The next leader does not wait for them. */
const FLUSH_MS = SECOND;
/** More make a flood no faster: the API server's own cache falls behind, and it then does each update twice. */
const IN_FLIGHT_PER_NAMESPACE = 12;

export interface OperatorOptions extends ScopeOptions, DialectSettings {
  readonly systemNamespace: string;
  /** Besides the native one. */
  readonly dialects: readonly string[];
  /** 0 for none. */
  readonly httpPort: number;
  readonly leaseDurationMs: number;
  /** The path of the file of channels. */
  readonly channels?: string;
}

/** Runs until `signal` aborts. It throws if the Lease is lost: a new process is the simplest way to start afresh. */
export async function runOperator(
  connection: Connection,
  options: OperatorOptions,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  restrainHeap();
  const stopped = once(signal, "abort");
  const dialects = await loadDialects(options.dialects, options);
  const courier = new Courier(
    await followChannels(options.channels, (error) => log.warn({ error }, "keeping the channels as they were")),
  );
  const telemetry = await Telemetry.start(dialects, log);
  if (options.httpPort > 0) await serveHttp(options.httpPort, telemetry.routes);
  const common: ClientOptions = {
    userAgent: USER_AGENT,
    onResponse: (answer) => telemetry.measured(apiAnswered(answer)),
  };

  // The Lease has a client of its own, so that a backlog of work cannot delay its renewal.
  const leaseClient = new Client(connection, common);
  const { systemNamespace: namespace } = options;
  await persist(() => ensureNamespace(leaseClient, namespace), log, signal);
  const identity = `${hostname()}_${randomBytes(4).toString("hex")}`;
  const election = new Election(leaseClient, {
    namespace,
    name: LEASE_NAME,
    identity,
    durationMs: options.leaseDurationMs,
    onError: (error) => log.warn({ error: messageOf(error) }, "cannot read or write the Lease"),
  });
  log.info({ lease: `${namespace}/${LEASE_NAME}`, identity }, "waiting for the Lease");
  await election.acquire(signal);
  log.info("leading");

  let closed = false;
  const beforeWrite = (): void => {
    election.assertLeading();
    if (closed) throw new Error("the operator is stopping");
  };
  try {
    const client = new Client(connection, { ...common, beforeWrite, maxInFlightPerNamespace: IN_FLIGHT_PER_NAMESPACE });
    const keys = await persist(() => loadKeys(client, namespace), log, signal);
    const term = new Term({
      ...options,
      client,
      clock: systemClock,
      log,
      keys,
      dialects,
      courier,
      observer: telemetry,
    });
    telemetry.lead(() => term.gauges());
    const lost = election.lost.then(() => Promise.reject(new Error("lost the Lease")));
    await Promise.race([term.start(signal).then(() => stopped), stopped, lost]);
    const drained = term.stop();
    await Promise.race([drained, sleep(DRAIN_MS)]);
    closed = true;
    await Promise.race([drained, sleep(DRAIN_MS)]);
  } finally {
    await election.release();
    await Promise.race([telemetry.close(), sleep(FLUSH_MS)]);
  }
}

/** Waits out an API server that is down or busy. A refusal is a mistake in the install, and ends the process. */
async function persist<T>(work: () => Promise<T>, log: Logger, signal: AbortSignal): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      const passing = error instanceof NetworkError || (error instanceof ApiError && error.status >= 409);
      if (!passing) throw error;
      log.warn({ error: messageOf(error) }, "cannot reach the API server; trying again");
      await sleep(SECOND, undefined, { signal });
    }
  }
}

/** An install with narrow rights may neither see nor make namespaces, and then its own exists already. */
async function ensureNamespace(client: Client, name: string): Promise<void> {
  try {
    if (await client.get(namespaces, { namespace: "", name })) return;
    await client.create(namespaces, { apiVersion: "v1", kind: "Namespace", metadata: { name } });
  } catch (error) {
    if (!hasStatus(error, 403, 409)) throw error;
  }
}
