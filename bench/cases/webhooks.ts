/** Deliveries through two replicas of `errand server`. */
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { join } from "node:path";
import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { SECOND } from "../../src/model/time.js";
import type { Json } from "../../test/support/cluster.js";
import { errand } from "../../test/support/manifests.js";
import { type Server, startServer } from "../../test/support/server.js";
import { type Api, native, template } from "../apis.js";
import { type Case, percentile } from "../case.js";
import { atMost, atMostTimes } from "../report.js";
import type { Rig } from "../rig.js";
import { now } from "../space.js";
import { requests } from "./latency.js";

const PER_SECOND = 200;
const ERRANDS = 10;
const SECRET = randomBytes(16).toString("hex");
const rbac = "rbac.authorization.k8s.io/v1";
const bindings = { apiVersion: rbac, kind: "ClusterRoleBinding", plural: "clusterrolebindings", clusterScoped: true };
const agent = new Agent({ keepAlive: true, maxSockets: 64 });

/** Gives the status, or 0 if there was no answer. */
function post(url: string, token: string, body: Json): Promise<number> {
  return new Promise((resolve) => {
    request(url, { method: "POST", agent, headers: { authorization: `Bearer ${token}` } })
      .on("response", (answer) => answer.resume().on("close", () => resolve(answer.statusCode ?? 0)))
      .on("error", () => resolve(0))
      .end(JSON.stringify(body));
  });
}

/** Of its main thread. */
function cpuMsOf({ child }: Server): number {
  return parseFloat(readFileSync(`/proc/${child.pid}/schedstat`, "utf8")) / 1e6;
}

function receiving(name: string): Json {
  const webhook = { parameters: { N: "/n" }, key: ["/n"] };
  const concurrency = { policy: "Allow", maxQueued: 1e5 };
  return errand(name, { template, concurrency, parameters: [{ name: "N" }], webhook, history: { succeeded: 1e6 } });
}

/** The sender tries again after any failure, at the other replica, and sends every tenth delivery twice. */
async function flood(rig: Rig, start: () => Promise<Server>, seconds: number) {
  const space = await rig.space();
  for (let n = 0; n < ERRANDS; n++) await space.create(errands, receiving(`task-${n}`));
  const replicas = await Promise.all([start(), start()]);
  const stored: string[] = [];
  const runs = await space.tally(errandRuns, ({ spec }) => stored.push(spec.parameters.N) > 0);
  const count = seconds * PER_SECOND;
  const began = now();
  let cpuMs = -cpuMsOf(replicas[0]) - cpuMsOf(replicas[1]);
  const deliver = async (n: number): Promise<number> => {
    const due = began + (n * SECOND) / PER_SECOND;
    await rig.pause(due - now());
    if (n === Math.floor(count / 2)) {
      cpuMs += cpuMsOf(replicas[0]);
      replicas[0].child.kill("SIGKILL");
    }
    const path = `/hooks/bench/${space.name}/task-${n % ERRANDS}`;
    for (let tries = Math.floor(n / ERRANDS), wanted = n % 10 === 3 ? 2 : 1; wanted > 0; tries++) {
      const status = await post(replicas[tries % 2].url + path, SECRET, { n });
      if (status === 200 || status === 201) wanted--;
      else await rig.pause(50);
    }
    return now() - due;
  };
  const delays = await Promise.all(Array.from({ length: count }, (_, n) => deliver(n)));
  const rate = (count * SECOND) / (now() - began);
  await Promise.race([runs.reach(count).catch(() => {}), rig.pause(10 * SECOND)]);
  cpuMs += cpuMsOf(replicas[1]);
  replicas[1].child.kill("SIGKILL");
  space.close();
  const distinct = new Set(stored).size;
  return {
    rate,
    cpuMs: cpuMs / count,
    lost: count - distinct,
    repeated: stored.length - distinct,
    slowest: percentile(delays, 0.99),
  };
}

export const webhooks: Case = {
  name: "webhooks",
  async run(bench) {
    const servers: Server[] = [];
    async function prepare(): Promise<{ rig: Rig; start: () => Promise<Server> }> {
      const rig = await bench.rig({ podMs: 50 });
      await rig.serve();
      const senders = join(rig.plane.dir, "senders.yaml");
      writeFileSync(senders, JSON.stringify({ bench: { type: "bearer", secret: SECRET } }));
      const subjects = ["errand:sender:bench", "system:serviceaccount:default:default"].map((name) => ({
        kind: "User",
        name,
      }));
      const roleRef = { kind: "ClusterRole", name: "cluster-admin" };
      await rig.client.create(bindings, {
        apiVersion: rbac,
        kind: bindings.kind,
        metadata: { name: "bench" },
        roleRef,
        subjects,
      });
      const start = async (): Promise<Server> => {
        const server = await startServer(rig.plane.kubeconfig, ["--senders", senders, "--access-cache", "20s"]);
        servers.push(server);
        return server;
      };
      return { rig, start };
    }

    try {
      const { rig, start } = await prepare();
      const { url } = await start();
      const { status }: Json = await rig.client.request({
        method: "POST",
        path: "/api/v1/namespaces/default/serviceaccounts/default/token",
        body: { spec: { audiences: ["errand"] } },
      });
      const through = (begin: Api["start"]) => async () => {
        const api: Api = { ...native, prepare: (space) => space.create(errands, receiving("task")), start: begin };
        return (await requests(rig, api, bench.size(21))).toPod;
      };
      const [samples, byApi, byKubectl] = await bench.rounds(
        through((space, n) => post(`${url}/hooks/bench/${space.name}/task`, SECRET, { n })),
        through((space, N) =>
          post(`${url}/api/v1/namespaces/${space.name}/errands/task/runs`, status.token, { parameters: { N } }),
        ),
        through(native.start),
      );
      const row = { what: "Webhook to pod created, median", unit: "ms", samples, target: atMostTimes(1.5) };
      bench.report({ ...row, baseline: { name: "a request to the server", samples: byApi } });
      bench.report({ ...row, baseline: { name: "an ErrandRun made directly", samples: byKubectl } });

      for (const { child } of servers) child.kill("SIGKILL");

      // One round each: these are counts. The operator is then left with more runs than it has had time to finish.
      for (const [beside, seconds] of [
        ["runs them", bench.size(60)],
        ["is down", bench.size(20)],
      ] as const) {
        const { rate, cpuMs, lost, repeated, slowest } = await flood(rig, start, seconds);
        await rig.halt();
        bench.report({
          what: `${PER_SECOND} deliveries a second for ${seconds} s, with a replica killed, while the operator ${beside}`,
          unit: "lost",
          samples: [lost],
          target: atMost(0),
          also: [
            { unit: "repeated", value: repeated, target: atMost(0) },
            { unit: "stored a second", value: rate, target: { text: "at least 195", met: (value) => value >= 195 } },
            { unit: "ms at the 99th percentile", value: slowest },
            { unit: "ms of the servers' CPU each", value: cpuMs },
          ],
        });
      }
    } finally {
      for (const { child } of servers) child.kill("SIGKILL");
    }
  },
};
