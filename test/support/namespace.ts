import { mkdtemp, rm, writeFile } from "node:fs/promises";
import type { RequestListener } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster, Json } from "./cluster.js";
import { Hold, serve } from "./hold.js";
import { conditionOf, isFinished } from "./manifests.js";
import { Objects } from "./objects.js";
import { type Exit, type Running, startErrand } from "./process.js";
import { brief, type UntilOptions, until } from "./until.js";

/** One test's namespace, with the steps and waits that most tests are made of. */
export class Namespace extends Objects {
  private readonly cleanups: (() => unknown)[] = [];

  constructor(
    cluster: Cluster,
    name: string,
    /** The kinds that make work here, owners first. */
    readonly workKinds: readonly string[],
    private readonly operatorLog: () => Promise<string>,
  ) {
    super(cluster, name);
  }

  /** Like `until`, and a time-out also prints this namespace's statuses and the operator's log. */
  until<T>(read: () => Promise<T> | T, check?: (value: T) => unknown, options?: UntilOptions): Promise<T> {
    return until(read, check, { explain: () => this.describe(), ...options });
  }

  untilObject(kind: string, name: string, check?: (object: Json) => unknown): Promise<Json> {
    return this.untilWatched(kind, name, () => this.get(kind, name), check);
  }

  async untilGone(kind: string, name?: string): Promise<void> {
    await this.untilWatched(
      kind,
      name,
      async () => (await this.list(kind)).filter(({ metadata }) => name === undefined || metadata.name === name),
      (left) => left.length === 0,
    );
  }

  /** Waits for an Errand's condition, as of its present generation, and gives the condition. */
  async untilCondition(errand: string, type: string, status = "True"): Promise<Json> {
    const found = await this.untilObject("Errand", errand, (object) => {
      const condition = conditionOf(object, type);
      return condition?.status === status && condition.observedGeneration === object.metadata.generation;
    });
    return conditionOf(found, type);
  }

  /** Asks for a run, and gives its name. */
  async start(errand: string, spec: Json = {}): Promise<string> {
    const metadata = { generateName: `${errand.slice(0, 40)}-` };
    const run = { apiVersion: "errand.dev/v1", kind: "ErrandRun", metadata, spec: { errand, ...spec } };
    return (await this.create(run)).metadata.name;
  }

  untilFinished(run: string): Promise<Json> {
    return this.untilObject("ErrandRun", run, isFinished);
  }

  untilPhase(run: string, phase: string): Promise<Json> {
    return this.untilObject("ErrandRun", run, (object) => object.status.phase === phase);
  }

  /** Asks for a run, and gives it once it has finished. */
  async run(errand: string, spec?: Json): Promise<Json> {
    return this.untilFinished(await this.start(errand, spec));
  }

  async cancel(run: string): Promise<void> {
    await this.patch("ErrandRun", run, { spec: { cancel: true } });
  }

  /** An Errand's runs, oldest first. Creation times have whole seconds, so the last write breaks a tie. */
  async runsOf(errand: string): Promise<Json[]> {
    const runs = (await this.list("ErrandRun")).filter((run) => run.spec.errand === errand);
    return runs.sort(
      ({ metadata: a }, { metadata: b }) =>
        a.creationTimestamp.localeCompare(b.creationTimestamp) || a.resourceVersion - b.resourceVersion,
    );
  }

  /** Waits until an Errand has exactly `count` runs, all finished. */
  untilRuns(errand: string, count: number): Promise<Json[]> {
    return this.untilWatched(
      "ErrandRun",
      undefined,
      () => this.runsOf(errand),
      (runs) => runs.length === count && runs.every(isFinished),
    );
  }

  /** The log of a run's last attempt. */
  logsOf(run: Json): Promise<string> {
    return this.logs(run.status.attempts.at(-1).name);
  }

  /** Starts the CLI, pointed at this namespace. */
  startCli(...args: string[]): Running {
    return startErrand([...args, "-n", this.name], { env: { KUBECONFIG: this.cluster.kubeconfig } });
  }

  cli(...args: string[]): Promise<Exit> {
    return this.startCli(...args).exited;
  }

  kubectl(...args: string[]): Promise<Exit> {
    return this.cluster.kubectl(["-n", this.name, ...args]);
  }

  /** The path of a kubeconfig that acts as a service account. */
  async kubeconfigOf(serviceAccount: string, namespace = this.name): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccount}/token`;
    const { token } = (await this.cluster.request("POST", path, { spec: {} })).status;
    const config = JSON.parse((await this.kubectl("config", "view", "--minify", "--flatten", "-o", "json")).stdout);
    config.users[0].user = { token };
    const folder = await mkdtemp(join(tmpdir(), "errand-account-"));
    this.cleanups.push(() => rm(folder, { recursive: true }));
    await writeFile(join(folder, "kubeconfig"), JSON.stringify(config));
    return join(folder, "kubeconfig");
  }

  async hold(): Promise<Hold> {
    const hold = new Hold();
    this.cleanups.push((await hold.listen()).close);
    return hold;
  }

  /** Starts an HTTP server that pods can reach, for the length of the test, and gives its URL. */
  async serve(listener: RequestListener): Promise<string> {
    const server = await serve(listener);
    this.cleanups.push(server.close);
    return server.url;
  }

  /** Ends whatever still runs here, so that it takes nothing from later tests. */
  async clear(): Promise<void> {
    await Promise.all(["Deployment", "StatefulSet", "DaemonSet"].map((kind) => this.delete(kind)));
    for (const kind of this.workKinds) await this.delete(kind);
    for (const cleanup of this.cleanups.splice(0)) await cleanup();
  }

  /** Reads again when a watch shows a change. It also does once a second, for a watch that has broken. */
  private async untilWatched<T>(
    kind: string,
    name: string | undefined,
    read: () => Promise<T>,
    check?: (value: T) => unknown,
  ): Promise<T> {
    let hasChanged = false;
    let wake = (): void => {};
    let endWatch: (() => void) | undefined;
    const onChange = (): void => {
      hasChanged = true;
      wake();
    };
    const pause = async (): Promise<void> => {
      // The kind may not be served yet.
      const path = await this.cluster.pathOf(kind, this.name).catch(() => undefined);
      if (path) endWatch ??= this.cluster.watch(path, name ? `metadata.name=${name}` : "", onChange);
      // One read answers a burst of changes.
      await sleep(25);
      if (!hasChanged) await Promise.race([new Promise<void>((resolve) => (wake = resolve)), sleep(1000)]);
      hasChanged = false;
    };
    return this.until(read, check, { pause }).finally(() => endWatch?.());
  }

  private async describe(): Promise<string> {
    const statuses: string[] = [];
    for (const kind of this.workKinds) {
      for (const { metadata, status } of (await this.list(kind)).slice(0, 8)) {
        const { phase, initContainerStatuses = [], containerStatuses = [] } = status ?? {};
        const states = [...initContainerStatuses, ...containerStatuses].map(({ name, state }) => ({ [name]: state }));
        statuses.push(`${kind} ${metadata.name}:\n${brief(kind === "Pod" ? { phase, states } : status)}`);
      }
    }
    const lines = (await this.operatorLog()).split("\n");
    const relevant = lines.filter((line) => line.includes(this.name) || !/test-\w+-\d+/.test(line));
    return `${statuses.join("\n")}\nThe operator's log:\n${relevant.slice(-40).join("\n")}`;
  }
}
