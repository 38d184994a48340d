import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { discover } from "../client/cluster.js";
import { UserError } from "../client/errors.js";
import { View } from "../client/view.js";
import { type ConnectionOptions, loadConnection } from "../kube/auth/connection.js";
import { Client } from "../kube/client/client.js";
import { hasCode, messageOf } from "../kube/errors.js";
import { api } from "./api.js";
import { type Backend, openHistory } from "./backend.js";
import type { WithCaller } from "./caller.js";
import { ownPageOnly, strictHeaders, tokenRequired } from "./guards.js";
import { page } from "./page.js";
import type { SignInMethod } from "./protocol.js";

export interface DashboardOptions extends ConnectionOptions {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  /** 0 for any that is free. */
  readonly port?: number;
  /** For a cluster that is all the user's own: nothing limits who reads the archive. */
  readonly archiveUrl?: string;
  /** For `errand dev`: where the address is kept, so that an open page outlasts a restart. */
  readonly addressFile?: string;
}

export interface Dashboard {
  /** Holds the token. */
  readonly url: string;
  /** Points the commands that read the archive at it. */
  readonly env: Readonly<Record<string, string>>;
  stop(): void;
}

/** The same for everyone, so that a link works on a colleague's machine. */
const USUAL_PORT = 7373;
const HOST = "127.0.0.1";
const TOKEN = /^#token=([\w-]{32})$/;

export async function startDashboard(options: DashboardOptions): Promise<Dashboard> {
  const connection = await loadConnection(options);
  const client = new Client(connection, { userAgent: "errand-ui" });
  const stopping = new AbortController();
  const server = createServer();
  const stop = (): void => {
    stopping.abort();
    server.close().closeAllConnections();
    client.close();
  };
  try {
    const namespace = options.allNamespaces ? undefined : options.namespace || connection.namespace;
    const cluster = await discover(client, stopping.signal);
    const view = await View.open(cluster, namespace);
    const history = await openHistory(options.archiveUrl);
    const { host } = new URL(connection.server);
    const scope = { cluster: host, namespace, hasArchive: history !== undefined };
    const { addressFile } = options;
    const last = await lastAddress(addressFile);
    const port = await listen(server, options.port, Number(last?.port) || USUAL_PORT);
    // Whoever has taken the old port may have been sent the old token.
    const token = (last?.port === `${port}` && TOKEN.exec(last.hash)?.[1]) || randomBytes(24).toString("base64url");
    const app = await application({ cluster, view, scope, history }, token, addressFile ? "dev" : "ui");
    server.on("request", getRequestListener(app.fetch, { overrideGlobalObjects: false }));
    const origin = `http://${HOST}:${port}`;
    const url = `${origin}/#token=${token}`;
    if (addressFile) await writeFile(addressFile, url, { mode: 0o600 });
    return {
      url,
      env: history ? { ERRAND_SERVER: origin, ERRAND_TOKEN: token } : {},
      stop,
    };
  } catch (error) {
    stop();
    throw error;
  }
}

async function lastAddress(file: string | undefined): Promise<URL | undefined> {
  const text = file ? await readFile(file, "utf8").catch(() => "") : "";
  return URL.canParse(text) ? new URL(text) : undefined;
}

async function application(backend: Backend, token: string, signIn: SignInMethod): Promise<Hono<WithCaller>> {
  return new Hono<WithCaller>()
    .use(strictHeaders, ownPageOnly)
    .use("/api/*", tokenRequired(token))
    .route("/api", api(backend))
    .route("/", await page(signIn));
}

async function listen(server: Server, port: number | undefined, preferred = 0): Promise<number> {
  try {
    await once(server.listen(port ?? preferred, HOST), "listening");
  } catch (error) {
    if (port === undefined && hasCode(error, "EADDRINUSE")) return listen(server, 0);
    throw new UserError(`cannot serve on that port (${messageOf(error)}). Choose another with --port`);
  }
  const address = server.address();
  if (!address || typeof address === "string") throw new Error("the server has no port");
  return address.port;
}
