import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { request } from "node:https";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { test as base } from "vitest";
import { type Connection, loadConnection } from "../../../src/kube/auth/connection.js";
import { Client, type ClientOptions } from "../../../src/kube/client/client.js";
import { namespaces } from "../../../src/kube/objects.js";
import { type Json, kubeconfig } from "../../support/index.js";

/** Returns true when it has dealt with the request. `forward` passes it on to the API server. */
type Fault = (incoming: IncomingMessage, outgoing: ServerResponse, forward: () => void) => boolean;

export const direct = await loadConnection({ kubeconfig });

/** Listens on a free loopback port, and gives the URL. */
export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Stands in front of the real API server, and misbehaves on demand. */
class FaultyProxy {
  url = "";
  fault: Fault | undefined;
  connections = 0;
  readonly requests: string[] = [];
  private readonly answers = new Map<ServerResponse, IncomingMessage>();
  readonly server = createServer((incoming, outgoing) => {
    this.requests.push(`${incoming.method} ${incoming.url}`);
    const forward = (): void => void this.forward(incoming, outgoing);
    if (!this.fault?.(incoming, outgoing, forward)) forward();
  }).on("connection", () => this.connections++);

  /** The answers under way, which are watches as a rule. */
  get open(): number {
    return this.answers.size;
  }

  /** Applies the fault to the next `times` requests. */
  next(fault: (...args: Parameters<Fault>) => unknown, times = 1): void {
    let left = times;
    this.fault = (...args) => {
      if (left-- <= 0) return false;
      fault(...args);
      return true;
    };
  }

  /** The open answers carry nothing more, but stay connected. */
  stall(): void {
    for (const answer of this.answers.values()) answer.unpipe();
  }

  /** Ends the open watches the way the server does when their history is gone. */
  expire(): void {
    this.stall();
    const event = { type: "ERROR", object: { kind: "Status", code: 410, reason: "Expired" } };
    for (const outgoing of this.answers.keys()) outgoing.end(`\n${JSON.stringify(event)}\n`);
  }

  private async forward(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const { tls, headers } = await direct.credentials();
    const { host: _host, ...passed } = incoming.headers;
    const options = { ...tls, method: incoming.method, headers: { ...passed, ...headers } };
    const upstream = request(direct.server + incoming.url, options, (answer) => {
      this.answers.set(outgoing, answer);
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.on("error", () => outgoing.destroy()).pipe(outgoing);
    });
    outgoing.on("close", () => {
      this.answers.delete(outgoing);
      upstream.destroy();
    });
    pipeline(incoming, upstream, () => {});
    upstream.on("error", () => outgoing.destroy());
  }
}

/** A fault: the request is carried out, but its answer never arrives. */
export function loseAnswer(_incoming: IncomingMessage, outgoing: ServerResponse, forward: () => void): void {
  outgoing.flushHeaders = () => void outgoing.destroy();
  forward();
}

interface World {
  readonly namespace: string;
  /** Talks to the API server directly. */
  readonly admin: Client;
  readonly proxy: FaultyProxy;
  /** Aborts when the test ends. */
  readonly signal: AbortSignal;
  /** A client that goes through the proxy, unless another connection is given. */
  client(options?: ClientOptions, connection?: Connection): Client;
  configMap(name: string, data?: Record<string, string>, metadata?: Json): Json;
  at(name: string): { namespace: string; name: string };
}

export const test = base.extend<{ world: World }>({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
  world: async ({}, use) => {
    const admin = new Client(direct);
    const manifest = { apiVersion: "v1", kind: "Namespace", metadata: { generateName: "client-" } };
    const { metadata: home } = await admin.create(namespaces, manifest);
    const namespace = home.name;
    const proxy = new FaultyProxy();
    proxy.url = await listen(proxy.server);
    const proxied = { server: proxy.url, namespace, credentials: async () => ({ headers: {}, tls: {}, expiresAt: 0 }) };
    const clients = [admin];
    const ended = new AbortController();
    await use({
      namespace,
      admin,
      proxy,
      signal: ended.signal,
      client(options, connection = proxied) {
        const client = new Client(connection, options);
        clients.push(client);
        return client;
      },
      configMap: (name, data, metadata) => ({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { namespace, name, labels: { ours: namespace }, ...metadata },
        data,
      }),
      at: (name) => ({ namespace, name }),
    });
    ended.abort();
    await admin.delete(namespaces, home);
    for (const client of clients) client.close();
    proxy.server.close().closeAllConnections();
  },
});
