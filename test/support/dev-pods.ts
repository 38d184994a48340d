import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import type { Cluster, Json } from "./cluster.js";
import { Objects } from "./objects.js";
import { until } from "./until.js";

/** A namespace for trying bare pods. */
export class Pods extends Objects {
  static async in(cluster: Cluster): Promise<Pods> {
    const pods = new Pods(cluster, `node-${randomBytes(4).toString("hex")}`);
    await pods.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: pods.name } });
    await until(() => pods.get("ServiceAccount", "default"));
    return pods;
  }

  start(name: string, task: Json, spec: Json = {}, metadata: Json = {}): Promise<Json> {
    const pod = { restartPolicy: "Never", containers: [task], ...spec };
    return this.create({ apiVersion: "v1", kind: "Pod", metadata: { name, ...metadata }, spec: pod });
  }

  until(name: string, check: (status: Json) => unknown): Promise<Json> {
    return until(async () => (await this.get("Pod", name)).status, check);
  }

  ended(name: string): Promise<Json> {
    return this.until(name, ({ phase }) => phase === "Succeeded" || phase === "Failed");
  }

  /** Runs a pod to its end, and gives its first container's log and final state. */
  async run(name: string, task: Json, spec?: Json, metadata?: Json): Promise<Json> {
    await this.start(name, task, spec, metadata);
    const status = await this.ended(name);
    return { ...status, ...status.containerStatuses[0].state.terminated, log: await this.logs(name) };
  }

  async untilLogged(name: string, text: string, container?: string): Promise<void> {
    await until(async () => (await this.logs(name, container)).includes(text));
  }

  async log(name: string, query: string): Promise<string> {
    return this.cluster.request("GET", `${await this.cluster.pathOf("Pod", this.name)}/${name}/log?${query}`);
  }
}

export function sh(script: string, more: Json = {}): Json {
  return { name: "task", image: "none", command: ["sh", "-c", script], ...more };
}

/** A `sleep` command that no other process on this machine has. */
export function uniqueSleep(): string {
  return `sleep 9${randomBytes(3).readUIntBE(0, 3)}`;
}

/** The command lines on this machine that contain `text`. */
export function processesWith(text: string): string[] {
  return readdirSync("/proc")
    .filter((entry) => /^\d+$/.test(entry))
    .map(commandLineOf)
    .filter((line) => line.includes(text));
}

function commandLineOf(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
  } catch {
    return "";
  }
}
