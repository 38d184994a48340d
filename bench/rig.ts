import { closeSync, createReadStream, openSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { setPriority } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { ControlPlane } from "../src/dev/control-plane.js";
import { spawnTied, type TiedProcess } from "../src/dev/process.js";
import type { Client } from "../src/kube/client/client.js";
import { configMaps, namespaces } from "../src/kube/objects.js";
import { monitored } from "../test/support/quarks.js";
import { type Api, native } from "./apis.js";
import { now, Space } from "./space.js";

export interface RigOptions {
  readonly audit?: boolean;
  readonly controllerQps?: number;
  /** How long a pod lasts. By default it ends at once. */
  readonly podMs?: number;
  /** Pods with this command fail. By default all succeed. */
  readonly failsCommand?: string;
  /** What a pod's collector finds, by path. */
  readonly files?: Readonly<Record<string, string>>;
  /** The APIs that the operator serves. By default only the native one. */
  readonly apis?: readonly Api[];
  /** The `errand.js` of another build, which also gives the CRDs. */
  readonly program?: string;
}

export interface Request {
  readonly verb: string;
  readonly resource: string;
  readonly namespace?: string;
  readonly isWrite: boolean;
}

export interface Cost {
  /** Those that etcd stored, whoever made them. */
  readonly writes: number;
  readonly operatorMs: number;
  readonly othersMs: number;
}

export const BENCH_AGENT = "bench";
export const UNRELATED_LABEL = "unrelated";
const READS = ["get", "list", "watch"];
const MS_PER_TICK = 10;
const QUIET_MS = 500;
const PROBED_NICENESS = -15;
const STOP_MS = 10_000;
const accounts = { apiVersion: "v1", kind: "ServiceAccount", plural: "serviceaccounts" };

/** One control plane and the operator on it, seen from outside: by the API, the audit log and /proc. */
export class Rig {
  #operator: TiedProcess | undefined;
  readonly #spaces: Space[] = [];
  #made = 0;

  constructor(
    readonly client: Client,
    readonly plane: ControlPlane,
    private readonly command: readonly string[],
    private readonly ended: AbortController,
  ) {}

  async space(api?: Api): Promise<Space> {
    const name = `bench-${++this.#made}`;
    await this.client.create(namespaces, {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name, labels: monitored },
    });
    const space = new Space(name, this.client, this.ended.signal);
    this.#spaces.push(space);
    await (await space.tally(accounts)).reach(1);
    await api?.prepare?.(space);
    return space;
  }

  closeSpaces(): void {
    for (const space of this.#spaces.splice(0)) space.close();
  }

  launch(flags: readonly string[] = [], variables: NodeJS.ProcessEnv = {}): void {
    const log = openSync(join(this.plane.dir, "logs", "operator.log"), "a");
    const env = { ...process.env, ...variables, KUBECONFIG: this.plane.kubeconfig };
    const operator = spawnTied([...this.command, ...flags], { streams: [log, log], env });
    closeSync(log);
    this.#operator = operator;
    void operator.exited.then((code) => {
      if (this.#operator === operator) this.ended.abort(new Error(`the operator exited with code ${code}`));
    });
  }

  /** Like `launch`, with the probe that `longestStallMs` needs, and first call on the CPU. That needs root. */
  launchProbed(flags: readonly string[]): void {
    this.launch(flags, { NODE_OPTIONS: `--import="${resolve("bench/stall-probe.mjs")}"`, BENCH_STALLS: this.#stalls });
    // In a cluster it has a CPU request, and shares no core with the API server. Linux weighs sessions, then threads.
    const pid = Number(this.#operator?.child.pid);
    writeFileSync(`/proc/${pid}/autogroup`, `${PROBED_NICENESS}`);
    setPriority(pid, PROBED_NICENESS);
  }

  /** Of the operator's event loop, since it first heard from the API server. */
  async longestStallMs(): Promise<number> {
    writeFileSync(this.#stalls, "");
    this.#operator?.child.kill("SIGUSR2");
    while (statSync(this.#stalls).size === 0) await this.pause(MS_PER_TICK);
    return Number(readFileSync(this.#stalls, "utf8"));
  }

  /** Starts the operator, and waits until it has finished a run. */
  async serve(api = native): Promise<void> {
    this.launch();
    const space = await this.space(api);
    const finished = await space.tally(api.runs, api.isFinished);
    await api.start(space, "probe");
    await finished.reach(1);
    await this.settle();
  }

  /** Starts a second operator, and gives a function that stops the first. */
  async addStandby(): Promise<() => Promise<unknown>> {
    const leader = this.#operator;
    this.launch();
    await this.settle();
    return async () => leader?.stop(STOP_MS);
  }

  async halt(): Promise<void> {
    const operator = this.#operator;
    this.#operator = undefined;
    await operator?.stop(STOP_MS);
  }

  residentMb(): number {
    return this.#memoryMb("VmRSS");
  }

  /** The most that has been resident. */
  peakMb(): number {
    return this.#memoryMb("VmHWM");
  }

  /** The operator's, over all its threads. */
  cpuMs(): number {
    if (!this.#operator) return 0;
    const threads = `/proc/${this.#operator.child.pid}/task`;
    const nanoseconds = readdirSync(threads).map((id) =>
      parseFloat(readFileSync(`${threads}/${id}/schedstat`, "utf8")),
    );
    return nanoseconds.reduce((sum, each) => sum + each) / 1e6;
  }

  /** Of everything else on the machine: the control plane, the node and the benchmark. */
  otherCpuMs(): number {
    const [user, nice, system, , , irq, softirq] = readFileSync("/proc/stat", "utf8")
      .split(/\s+/, 8)
      .slice(1)
      .map(Number);
    return (user + nice + system + irq + softirq) * MS_PER_TICK - this.cpuMs();
  }

  pause(ms: number): Promise<void> {
    return sleep(Math.max(ms, 0), undefined, { signal: this.ended.signal });
  }

  /** Waits until the operator rests and nothing is stored, allowing for the renewal of one Lease. Gives since when. */
  async settle(quietMs = QUIET_MS): Promise<number> {
    for (;;) {
      const [revision, cpu, since] = [await this.#revision(), this.cpuMs(), now()];
      await this.pause(quietMs);
      if ((await this.#revision()) - revision <= 1 && this.cpuMs() - cpu < quietMs / 25) return since;
    }
  }

  /** Gives a function that tells what has been spent from now on, for each of `count` runs. */
  async meter(count: number): Promise<() => Promise<Cost>> {
    const [revision, operator, others] = [await this.#revision(), this.cpuMs(), this.otherCpuMs()];
    return async () => ({
      operatorMs: (this.cpuMs() - operator) / count,
      othersMs: (this.otherCpuMs() - others) / count,
      writes: ((await this.#revision()) - revision) / count,
    });
  }

  /** What the operator and Kubernetes' controllers ask for during `work`, but for watches and Leases. */
  async requestsDuring(work: () => Promise<unknown>, agent = /./): Promise<Request[]> {
    const log = String(this.plane.auditLog);
    const start = statSync(log).size;
    await work();
    const requests: Request[] = [];
    const end = Math.max(statSync(log).size - 1, start);
    for await (const line of createInterface(createReadStream(log, { start, end }))) {
      // The first and the last line may be cut.
      if (!line.startsWith('{"kind"') || !line.endsWith("}}")) continue;
      const { verb, userAgent = "", user, objectRef = {} } = JSON.parse(line);
      const ours = [BENCH_AGENT, "stand-in"].includes(userAgent) || user.username === "system:apiserver";
      if (ours || !agent.test(userAgent) || verb === "watch" || objectRef.resource === "leases") continue;
      const resource = [objectRef.resource, objectRef.subresource].filter(Boolean).join("/");
      requests.push({ verb, resource, namespace: objectRef.namespace, isWrite: !READS.includes(verb) });
    }
    return requests;
  }

  get #stalls(): string {
    return join(this.plane.dir, "stalls");
  }

  #memoryMb(field: string): number {
    const status = readFileSync(`/proc/${this.#operator?.child.pid}/status`, "utf8");
    return (Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  }

  async #revision(): Promise<number> {
    const { value } = await this.client.pages(configMaps, { namespace: "default" }).next();
    return Number(value.resourceVersion);
  }
}
