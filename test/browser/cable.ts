import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";
import type { Namespace } from "../support/index.js";

/** A relay to a port of this machine, which can be cut, or made to hang. */
export async function relayTo({ hostname, port }: URL) {
  const sockets = new Set<Socket>();
  let state = "plugged";
  const keep = (socket: Socket) => {
    sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  };
  const relay = createServer((socket) => {
    if (state === "unplugged") return void socket.destroy();
    keep(socket);
    if (state === "plugged") pipeline(socket, keep(connect(Number(port), hostname)), socket, () => {});
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const unplug = () => {
    state = "unplugged";
    for (const socket of sockets) socket.destroy();
  };
  /** Nothing is closed, and nothing passes. The connections that it catches never recover. */
  const hang = () => {
    state = "hung";
    for (const socket of sockets) socket.unpipe().pause();
  };
  const plugIn = () => {
    state = "plugged";
  };
  onTestFinished(() => {
    unplug();
    relay.close();
  });
  return { host: `127.0.0.1:${(relay.address() as AddressInfo).port}`, unplug, hang, plugIn };
}

/** A kubeconfig that reaches the test's API server through a relay. */
export async function cableTo(ns: Namespace) {
  const config = JSON.parse((await ns.kubectl("config", "view", "--minify", "--flatten", "-o", "json")).stdout);
  const { cluster } = config.clusters[0];
  const relay = await relayTo(new URL(cluster.server));
  cluster.server = `https://${relay.host}`;

  const folder = await mkdtemp(join(tmpdir(), "errand-cable-"));
  const kubeconfig = join(folder, "kubeconfig");
  await writeFile(kubeconfig, JSON.stringify(config));
  onTestFinished(() => rm(folder, { recursive: true }));
  return { kubeconfig, ...relay };
}
