/** Two replicas of the real operator. One that ends is started again. */
import { createHash } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { Json } from "../support/cluster.js";
import { clientOf } from "./client.js";
import { unseal } from "./cluster/node.js";
import { CONFIG_MAPS, LEASES, NAMESPACES } from "./cluster/resources.js";
import type { History } from "./history.js";
import type { Network, Request } from "./network.js";
import { Process } from "./process.js";
import { loadDialects, openParameter, runReplica } from "./product.js";
import type { Random } from "./random.js";
import { type Scheduler, SECOND } from "./scheduler.js";

export const FOREIGN_DIALECTS = ["quarks", "keptn", "furiko"];
export const LEASE_MS = 15 * SECOND;
export const MONITORED_ID = "simulator";
const SYSTEM_NAMESPACE = "errand-system";
const SETTINGS = {
  collectorImage: "collector",
  monitoredId: MONITORED_ID,
  mergeWindow: SECOND,
  furikoNamespace: SYSTEM_NAMESPACE,
};
/** By default a finished Job is deleted after an hour, which may be while all should be at rest. */
const FURIKO_SETTINGS = {
  ...CONFIG_MAPS,
  metadata: { namespace: SYSTEM_NAMESPACE, name: "execution-dynamic-config" },
  data: { jobs: "defaultTTLSecondsAfterFinished: 20" },
};

const KEYS = {
  keyId: "key",
  publicKey: "public",
  digest: (text: string) => createHash("sha256").update(text).digest("base64url").slice(0, 16),
  unseal,
  openParameter: (envelope: string, binding: Json) => openParameter(envelope, "private", binding),
};
const OBSERVER = { runChanged() {}, measured() {}, traceparent: () => undefined };

export interface Replica {
  readonly process: Process;
  /** Sends SIGTERM. */
  stop(): void;
}

export class Deployment {
  readonly replicas: Replica[] = [];
  /** Told of each write but the Lease's as it leaves, even one that will change nothing. */
  onWrite: (process: Process, request: Request) => void = () => undefined;
  /** Of the replica that began to lead last. */
  gauges: () => Iterable<Json> = () => [];
  private readonly channels = new Set(["chat"]);
  private readonly channelListeners = new Set<() => void>();
  private started = 0;

  constructor(
    private readonly network: Network,
    private readonly scheduler: Scheduler,
    private readonly random: Random,
    private readonly history: History,
  ) {
    network.server.create({ ...NAMESPACES, metadata: { name: SYSTEM_NAMESPACE } });
    network.server.create(FURIKO_SETTINGS);
    for (const slot of [0, 1]) scheduler.after(slot, () => this.start(slot));
  }

  /** Who the Lease names. */
  get holder(): string | undefined {
    const [lease] = this.network.server.etcd.of(LEASES).objects.values();
    return lease?.spec.holderIdentity;
  }

  get leader(): Replica | undefined {
    return this.replicas.find(({ process }) => process.alive && process.name === this.holder);
  }

  addChannel(name: string): void {
    this.channels.add(name);
    for (const listener of this.channelListeners) listener();
  }

  private start(slot: number): void {
    const { network, scheduler, random, history } = this;
    const process = new Process(`operator-${++this.started}`, scheduler, random.fork(), () => {
      history.note(`${process.name} ends`);
      scheduler.after(network.trouble(random.spread(100, 20 * SECOND)), () => this.start(slot));
    });
    // The node's clock outlasts the process.
    process.skewMs = this.replicas[slot]?.process.skewMs ?? 0;
    const stop = new AbortController();
    setMaxListeners(0, stop.signal);
    this.replicas[slot] = { process, stop: () => process.soon(() => stop.abort()) };
    const run = (dialects: Json): Promise<void> =>
      runReplica(
        {
          systemNamespace: SYSTEM_NAMESPACE,
          sets: "on",
          leaseDurationMs: LEASE_MS,
          identity: process.name,
          leaseClient: clientOf(network, process),
          connect: (beforeWrite) =>
            clientOf(network, process, (request) => {
              beforeWrite();
              if (process.alive && !request.dryRun) this.onWrite(process, request);
            }),
          loadKeys: async () => KEYS,
          clock: process,
          log: this.logOf(process),
          observer: OBSERVER,
          sender: {
            deliver: () =>
              new Promise((done) => process.after(random.spread(1, SECOND), () => done({ result: "delivered" }))),
          },
          channels: {
            formatOf: (name) => (this.channels.has(name) ? "cloudevents" : undefined),
            subscribe: (listener) => {
              this.channelListeners.add(listener);
              return () => this.channelListeners.delete(listener);
            },
          },
          onLeading: (gauges) => {
            this.gauges = gauges;
          },
          dialects,
        },
        stop.signal,
      )
        .catch((error) => history.note(`${process.name} fails: ${error.message}`))
        .finally(() => process.kill());
    // Each process loads its own dialects, so that nothing they keep in memory outlives it.
    scheduler.standStill(loadDialects(FOREIGN_DIALECTS, SETTINGS).then((all) => process.soon(() => run(all))));
  }

  private logOf({ name }: Process): Json {
    const note = (fields: Json, message = ""): void =>
      this.history.note(`${name}: ${message} ${JSON.stringify(fields)}`);
    return { debug() {}, info() {}, warn: note, error: note };
  }
}
