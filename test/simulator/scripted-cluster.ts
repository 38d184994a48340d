/** The real operator and the real client in one namespace, with no faults. A test says when and how each task ends. */
import { errandFor } from "../faults/rig/manifests.js";
import type { Json } from "../support/cluster.js";
import { Cluster } from "./cluster/cluster.js";
import type { Execution } from "./cluster/node.js";
import { CONFIG_MAPS, NAMESPACES } from "./cluster/resources.js";
import { Deployment, FOREIGN_DIALECTS } from "./deployment.js";
import { History } from "./history.js";
import { Network } from "./network.js";
import { Person, simulateClientsOf } from "./person.js";
import { loadCrds } from "./product.js";
import { Random } from "./random.js";
import { MINUTE, Scheduler, SECOND } from "./scheduler.js";
import { ERRANDS } from "./workloads/common.js";

const NAMESPACE = "ns";
/** Longer than a status write is deferred. */
const QUIET_MS = 12 * SECOND;
const MOST_STEPS = 2000;
const crds = await loadCrds(FOREIGN_DIALECTS);

export class ScriptedCluster {
  /** The errand of each task that has started, in order. */
  readonly started: string[] = [];
  readonly scheduler = new Scheduler();
  readonly deployment: Deployment;
  private readonly server;
  private readonly person: Person;
  private readonly running = new Map<string, Execution>();
  private onWrite = (): void => undefined;

  private constructor() {
    const { scheduler } = this;
    const random = new Random(1);
    const cluster = new Cluster(crds, scheduler, random.fork(), (execution) => {
      execution.takesMs = 1000 * MINUTE;
      this.started.push(execution.task.name);
      this.running.set(execution.task.name, execution);
    });
    this.server = cluster.server;
    this.server.create({ ...NAMESPACES, metadata: { name: NAMESPACE } });
    this.server.etcd.subscribe(({ object }) => object.metadata.namespace === NAMESPACE && this.onWrite());
    const network = new Network(this.server, scheduler, random.fork());
    this.deployment = new Deployment(network, scheduler, random.fork(), new History(scheduler));
    this.person = new Person(this.server, NAMESPACE, "someone");
  }

  /** Starts with these Errands, by name. */
  static async play(specs: Record<string, Json>, story: (cluster: ScriptedCluster) => Promise<unknown>): Promise<void> {
    const cluster = new ScriptedCluster();
    const restoreClients = simulateClientsOf(cluster.scheduler);
    for (const [name, spec] of Object.entries(specs)) cluster.apply(name, spec);
    await cluster.scheduler.run(story(cluster)).finally(restoreClients);
  }

  get(name: string): Json {
    return this.server.get(ERRANDS, { namespace: NAMESPACE, name });
  }

  output(name: string): string | undefined {
    return this.server.get(CONFIG_MAPS, { namespace: NAMESPACE, name })?.data.v;
  }

  apply(name: string, spec: Json): void {
    const manifest = errandFor({ name }, spec);
    const metadata = this.get(name)?.metadata;
    if (metadata) this.server.replace({ ...manifest, metadata });
    else this.server.create({ ...manifest, metadata: { name, namespace: NAMESPACE } });
  }

  async ask(name: string, parameters = {}): Promise<void> {
    await this.person.run(name, { parameters });
  }

  /** Ends the errand's task, if one runs. A success writes `value` to its outputs. */
  async finish(name: string, phase = "Succeeded", value = "usual"): Promise<void> {
    const execution = this.running.get(name);
    if (!execution) return;
    this.running.delete(name);
    if (phase === "Canceled") return this.person.cancel(execution.pod.metadata.labels["errand.dev/run"]);
    const files = (this.get(name).spec.outputs ?? []).map(({ configMap }: Json) => [`${configMap}/v`, value]);
    execution.work = () => ({ exitCode: Number(phase !== "Succeeded"), files: Object.fromEntries(files) });
    execution.endNow();
  }

  /** Goes on until just after the next write in the namespace. False if none comes. */
  write(): Promise<boolean> {
    return new Promise((resolve) => {
      const cancel = this.scheduler.after(QUIET_MS, () => resolve(false));
      this.onWrite = () => {
        cancel();
        resolve(true);
      };
    });
  }

  /** Goes on until every status is stored. Tasks keep running. */
  async catchUp(): Promise<void> {
    while (await this.write());
  }

  /** Goes on until nothing is left to do. Every task ends with `phase`, and `between` is called after each write. */
  async settle(phase = "Succeeded", value?: string, between?: () => Promise<unknown>): Promise<void> {
    for (let steps = 0; steps < MOST_STEPS; steps++) {
      for (const name of [...this.running.keys()]) await this.finish(name, phase, value);
      if (!(await this.write())) return;
      await between?.();
    }
    throw new Error("the cluster never comes to rest");
  }

  /** What each interface says of an errand. */
  async told(name: string): Promise<Json> {
    const gauges = [...this.deployment.gauges()].filter(({ attributes }) => attributes.name === name);
    return {
      conditions: Object.fromEntries((this.get(name).status?.conditions ?? []).map((it: Json) => [it.type, it])),
      metrics: Object.fromEntries(gauges.map(({ instrument, value }) => [instrument.name, value])),
      ...(await this.person.told(name)),
    };
  }
}
