/** An operator behind the fault proxy, a stand-in node, and the checker looking on. */
import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import type { Cluster } from "../../support/cluster.js";
import { sharedCluster } from "../../support/environment.js";
import type { Replica } from "../../support/launch.js";
import { Operator, type OperatorOptions } from "../../support/operator.js";
import { startStandInNode } from "../../support/stand-in-node.js";
import { until } from "../../support/until.js";
import { accessTo } from "./access.js";
import { Checker, leaks, unrest } from "./checker.js";
import { KINDS_OF } from "./kinds.js";
import { Lane } from "./lane.js";
import { type Call, FaultProxy } from "./proxy.js";
import { Witness } from "./witness.js";

export interface RigOptions extends Omit<OperatorOptions, "namespaces"> {
  /** It has one lane, and the operator is told that namespace by name. Such rigs can run side by side cheaply. */
  readonly single?: boolean;
  /** The name of that namespace, if it must not be a random one. */
  readonly name?: string;
}

/** Longer than the first seven retries of a failed reconcile take. */
const QUIET_MS = 1000;
const QUARKS_LABELS = {
  "quarks.cloudfoundry.org/monitored": "default",
  "quarks.cloudfoundry.org/qjob-service-account": "default",
};

export class Rig {
  private readonly lanes = new Map<string, Lane>();
  private made = 0;

  private constructor(
    private readonly name: string,
    private readonly options: RigOptions,
    readonly operator: Operator,
    readonly proxy: FaultProxy,
    readonly checker: Checker,
    private readonly witness: Witness,
    private readonly cleanups: (() => unknown)[],
  ) {}

  /** The operator is not started yet. */
  static async build(options: RigOptions = {}): Promise<Rig> {
    const cluster: Cluster = options.cluster ?? (await sharedCluster());
    const name = options.name ?? `faults-${randomBytes(4).toString("hex")}`;
    const namespaces = options.single ? [name] : undefined;
    const access = await accessTo(cluster.kubeconfig);
    const proxy = new FaultProxy(access);
    const dir = await mkdtemp(join(tmpdir(), "errand-proxy-"));
    await writeFile(join(dir, "kubeconfig"), JSON.stringify(await proxy.listen()));
    const env = { ERRAND_MERGE_WINDOW: "100ms", ...options.env, KUBECONFIG: join(dir, "kubeconfig") };
    const operator = new Operator({ leaseDuration: "60s", ...options, cluster, namespaces, env });

    const checker = new Checker();
    const witness = new Witness(access, (namespace) => namespace.startsWith(name), checker.observe.bind(checker));
    const cleanups = [
      () => operator.kill(),
      () => proxy.close(),
      () => witness.stop(),
      () => rm(dir, { recursive: true }),
    ];
    const rig = new Rig(name, options, operator, proxy, checker, witness, cleanups);
    const kinds = ["errand", ...(options.dialects ?? [])].flatMap((dialect) => KINDS_OF[dialect]);
    await Promise.all(kinds.map(async (kind) => witness.follow(await cluster.pathOf(kind, namespaces?.[0]))));
    const node = await startStandInNode({
      kubeconfig: cluster.kubeconfig,
      namespaces,
      accepts: ({ metadata }) => rig.lanes.has(metadata.namespace),
      execute: (pod, stopped) => (rig.lanes.get(pod.metadata.namespace) as Lane).tasks.execute(pod, stopped),
    });
    cleanups.push(node.stop);
    return rig;
  }

  async lane(): Promise<Lane> {
    const name = this.options.single ? this.name : `${this.name}-${++this.made}`;
    const lane = new Lane(await this.operator.namespace(QUARKS_LABELS, name), this.witness, this.checker);
    this.lanes.set(name, lane);
    return lane;
  }

  /** Starts the operator, and waits until it has filled its caches. */
  async start(changes?: OperatorOptions): Promise<void> {
    await this.untilServing(await this.operator.start(changes));
  }

  async untilServing(replica: Replica): Promise<void> {
    const dialects = 1 + (this.options.dialects?.length ?? 0);
    await until(replica.log, (log) => log.split('"serving"').length > dialects);
  }

  async crash(): Promise<void> {
    await this.operator.kill();
  }

  /** Waits until the operator has made no request for a while. Use it to give a wrong move the time to be made. */
  async lull(): Promise<void> {
    const since = performance.now();
    await until(() => Math.min(this.proxy.quietMs, performance.now() - since) > QUIET_MS);
  }

  /** Waits until all work is over and let go of, and then holds everything that happened against the promises. */
  async verify(timeoutMs?: number): Promise<void> {
    const isAtRest = (): boolean => this.proxy.quietMs > QUIET_MS && unrest(this.witness.all()).length === 0;
    const explain = async (): Promise<string> =>
      [...unrest(this.witness.all()).slice(0, 20), ...(await this.operator.log()).split("\n").slice(-20)].join("\n");
    await until(() => this.checker.violations().length > 0 || isAtRest(), Boolean, { explain, timeoutMs });
    await this.assertKept();
  }

  async assertKept(): Promise<void> {
    const leaked = leaks(await this.operator.log()) ? ["P5: the operator's log shows an output's value"] : [];
    const violations = [...this.checker.violations(), ...leaked];
    if (violations.length > 0) throw new Error(`Promises were broken:\n${violations.slice(0, 20).join("\n")}`);
  }

  /** A restart alone starts nothing, and at rest nothing is written. */
  async verifyRestart(): Promise<void> {
    await this.crash();
    const writes: string[] = [];
    const stopNoting = this.proxy.add((call) => void (call.isWrite && writes.push(describeCall(call))));
    await this.start();
    await this.lull();
    stopNoting();
    expect(writes, "P7: writes at rest").toEqual([]);
  }

  async stop(): Promise<void> {
    for (const cleanup of this.cleanups) await cleanup();
  }
}

export function describeCall({ verb, resource, subresource, namespace, name }: Call): string {
  return `${verb} ${[resource, namespace, name, subresource].filter(Boolean).join("/")}`;
}
