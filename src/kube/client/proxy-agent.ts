/**
 * Agents that use a proxy as Go does. The official client's differ: they tunnel plain HTTP, which proxies refuse as a
 * rule, resolve names before asking a SOCKS proxy, and cannot tunnel to an IPv6 address.
 */
import { once } from "node:events";
import http, { type ClientRequest, type ClientRequestArgs, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import net, { isIP, isIPv6, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import type { Duplex } from "node:stream";
import tls, { type ConnectionOptions } from "node:tls";
import { messageOf } from "../errors.js";
import { hostOf, proxyFor, proxyOf } from "./proxy-rules.js";

declare module "http" {
  interface Agent {
    /** Node calls it for each request, before the request's head is written. */
    addRequest(request: ClientRequest, options: ClientRequestArgs): void;
  }
}

type Choose = (target: URL) => URL | undefined;
type Connected = (error: Error | null, socket: Duplex) => void;

/** A request cannot cancel a connection that it has not been given yet, so connecting has a limit of its own. */
const connectTimeoutMs = 30_000;

/** With no proxy, this is Node's own agent. */
export function agentFor(protocol: string, proxy: URL | undefined, options: https.AgentOptions = {}): http.Agent {
  if (protocol === "http:") return proxy ? new PlainAgent(() => proxy, options) : new http.Agent(options);
  return proxy ? new SecureAgent(() => proxy, options) : new https.Agent(options);
}

/** Makes every request of this process that names no agent follow `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. */
export function followProxyVariables(env: NodeJS.ProcessEnv): void {
  const choose: Choose = (target) => proxyFor(target, env);
  if (proxyOf("http:", env)) http.globalAgent = new PlainAgent(choose, {});
  if (proxyOf("https:", env)) https.globalAgent = new SecureAgent(choose, {});
}

class PlainAgent extends http.Agent {
  readonly #choose: Choose;

  constructor(choose: Choose, options: http.AgentOptions) {
    super(options);
    this.#choose = choose;
  }

  override addRequest(request: ClientRequest, options: ClientRequestArgs): void {
    const target = new URL(`http://${authorityOf(options)}`);
    const proxy = this.#choose(target);
    if (proxy && !isSocks(proxy)) {
      request.path = target.origin + request.path;
      for (const [name, value] of Object.entries(authorization(proxy))) request.setHeader(name, String(value));
    }
    super.addRequest(request, options);
  }

  override createConnection(options: ClientRequestArgs, connected: Connected): Duplex | null | undefined {
    const proxy = this.#choose(new URL(`http://${authorityOf(options)}`));
    if (!proxy) return super.createConnection(options, connected);
    connectThrough(proxy, {}, connected, async (socket) => {
      if (isSocks(proxy)) await openSocksTunnel(socket, proxy, options);
      return socket;
    });
    return undefined;
  }
}

class SecureAgent extends https.Agent {
  readonly #choose: Choose;

  constructor(choose: Choose, options: https.AgentOptions) {
    super(options);
    this.#choose = choose;
  }

  override createConnection(
    options: https.RequestOptions & ConnectionOptions,
    connected: Connected,
  ): Duplex | null | undefined {
    const proxy = this.#choose(new URL(`https://${authorityOf(options)}`));
    if (!proxy) return super.createConnection(options, connected);
    const { ca, allowPartialTrustChain, rejectUnauthorized = true } = options;
    connectThrough(proxy, { ca, allowPartialTrustChain, rejectUnauthorized }, connected, async (socket) => {
      await (isSocks(proxy) ? openSocksTunnel : openHttpTunnel)(socket, proxy, options);
      const secure = tls.connect({ ...options, socket });
      // A request takes a socket that is not connecting to be ready, so the handshake must be over by then.
      await once(secure, "secureConnect");
      return secure;
    });
    return undefined;
  }
}

/** Hands over what `prepare` makes of a connection to the proxy. As in Go, `trust` is the same as for the server. */
function connectThrough(
  proxy: URL,
  trust: ConnectionOptions,
  connected: Connected,
  prepare: (socket: Socket) => Promise<Socket>,
): void {
  const host = hostOf(proxy);
  const secure = proxy.protocol === "https:";
  const port = Number(proxy.port) || (secure ? 443 : isSocks(proxy) ? 1080 : 80);
  const socket = secure
    ? tls.connect({ ...trust, host, port, servername: isIP(host) ? "" : host })
    : net.connect({ host, port });
  const timer = setTimeout(() => socket.destroy(new Error("no answer")), connectTimeoutMs).unref();
  // A silent proxy must not keep a command from exiting.
  socket.setNoDelay().unref();
  once(socket, secure ? "secureConnect" : "connect")
    .then(() => prepare(socket))
    .finally(() => clearTimeout(timer))
    .then(
      (ready) => connected(null, ready.ref()),
      (cause: NodeJS.ErrnoException) => {
        const error = new Error(`through the proxy ${proxy.host}: ${messageOf(cause)}`, { cause });
        connected(Object.assign(error, { code: `proxy: ${cause.code ?? cause.message}` }), socket.destroy());
      },
    );
}

async function openHttpTunnel(socket: Socket, proxy: URL, target: ClientRequestArgs): Promise<void> {
  const path = authorityOf(target);
  const headers = { host: path, connection: "keep-alive", ...authorization(proxy) };
  const request = http.request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = await once(request, "connect");
  if (statusCode !== 200) throw new Error(`HTTP ${statusCode}`);
}

async function openSocksTunnel(socket: Socket, proxy: URL, { host, port }: ClientRequestArgs): Promise<void> {
  const { SocksClient } = (await import("socks")).default;
  const [userId, password] = [proxy.username, proxy.password].map((part) => percentDecode(part));
  await SocksClient.createConnection({
    command: "connect",
    existing_socket: socket,
    proxy: { type: 5, host: hostOf(proxy), port: socket.remotePort ?? 0, userId, password },
    destination: { host: host ?? "", port: Number(port) },
  }).catch((error: unknown) => {
    // The library's error carries its options, the password among them.
    throw new Error(messageOf(error));
  });
}

function authorization({ username, password }: URL): OutgoingHttpHeaders {
  if (!username && !password) return {};
  return { "proxy-authorization": `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` };
}

function authorityOf({ host, port }: ClientRequestArgs): string {
  return `${isIPv6(host ?? "") ? `[${host}]` : host}:${port}`;
}

function isSocks(proxy: URL): boolean {
  return proxy.protocol.startsWith("socks");
}
