import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Archiver, ArchiverOptions } from "../archive/archiver.js";
import type { Dialect } from "../dialects/contract/dialect.js";
import type { Connection } from "../kube/auth/connection.js";
import { Client } from "../kube/client/client.js";
import type { ClientOptions } from "../kube/client/transport.js";
import { systemClock } from "../kube/clock.js";
import { SECOND } from "../model/time.js";
import { followChannelNames } from "../notify/channel-names.js";
import { followChannels } from "../notify/channels.js";
import { ChannelSender } from "../notify/sender.js";
import { loadKeys } from "../outputs/keys.js";
import { loadDialects } from "../registry.js";
import type { ScopeOptions } from "../runtime/scope.js";
import { apiAnswered } from "../telemetry/instruments.js";
import type { PodSettings } from "../workload/pod-settings.js";
import { restrainHeap } from "./heap.js";
import { runReplica } from "./replica.js";
import { Telemetry } from "./telemetry.js";

const USER_AGENT = "errand-operator";
/** How long the last metrics, spans and logs may take. The next leader does not wait for them. */
const FLUSH_MS = SECOND;
/** More make a flood no faster: the API server's own cache falls behind, and it then does each update twice. */
const IN_FLIGHT_PER_NAMESPACE = 12;

export interface OperatorOptions extends ScopeOptions, PodSettings {
  readonly systemNamespace: string;
  /** Besides the native one. */
  readonly dialects: readonly string[];
  readonly policies: "on" | "off";
  readonly sets: "on" | "off";
  /** 0 for none. */
  readonly httpPort: number;
  readonly leaseDurationMs: number;
  /** The path of the file of channels. */
  readonly channels?: string;
  /** Of `errand server`. */
  readonly serverUrl?: string;
  readonly archiveRetention: number;
}

/** Runs until `signal` aborts. It throws if the Lease is lost: a new process is the simplest way to start afresh. */
export async function runOperator(
  connection: Connection,
  options: OperatorOptions,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const allowForWork = restrainHeap();
  const dialects = await loadDialects(options.dialects, options);
  const readChannels = await followChannels(options.channels, (error) =>
    log.warn({ error }, "keeping the channels as they were"),
  );
  const telemetry = await Telemetry.start(dialects, log);
  if (options.httpPort > 0) await serveHttp(options.httpPort, telemetry.scrape);
  const common: ClientOptions = {
    userAgent: USER_AGENT,
    onResponse: (answer) => telemetry.measured(apiAnswered(answer)),
  };
  const archive = await openArchive(dialects, {
    url: process.env.ERRAND_ARCHIVE_URL ?? "",
    retentionMs: options.archiveRetention,
    log,
    measured: (measurements) => telemetry.measured(measurements),
  });

  try {
    await runReplica(
      {
        ...options,
        identity: `${hostname()}_${randomBytes(4).toString("hex")}`,
        leaseClient: new Client(connection, common),
        connect: (beforeWrite, pacer) =>
          new Client(connection, { ...common, beforeWrite, pacer, maxInFlightPerNamespace: IN_FLIGHT_PER_NAMESPACE }),
        clock: systemClock,
        log,
        loadKeys,
        dialects,
        sender: new ChannelSender(readChannels, options.serverUrl),
        channels: await followChannelNames(readChannels, signal),
        observer: telemetry,
        archive,
        onLeading(gauges): void {
          archive?.start();
          telemetry.lead(() => [...gauges(), ...(archive?.gauges() ?? [])]);
        },
        onServing: allowForWork,
      },
      signal,
    );
  } finally {
    await Promise.race([Promise.all([telemetry.close(), archive?.close()]), sleep(FLUSH_MS)]);
  }
}

/** The driver is loaded only if there is an archive. */
async function openArchive(dialects: readonly Dialect[], options: ArchiverOptions): Promise<Archiver | undefined> {
  return options.url ? (await import("../archive/archiver.js")).Archiver.open(options, dialects) : undefined;
}

/** A standby is healthy and ready too: otherwise a rolling update could never replace the leader. */
async function serveHttp(port: number, scrape: RequestListener): Promise<void> {
  const server = createServer((request, response) => {
    const path = request.url?.split("?")[0];
    if (path === "/metrics") scrape(request, response);
    else if (path === "/healthz" || path === "/readyz") response.end("ok\n");
    else response.writeHead(404).end("not found\n");
  });
  await once(server.listen(port), "listening");
}
