import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { discover } from "../client/cluster.js";
import { UserError } from "../client/errors.js";
import { View } from "../client/view.js";
import { type ConnectionOptions, loadConnection } from "../kube/auth/connection.js";
import { Client } from "../kube/client/client.js";
import { hasCode, messageOf } from "../kube/errors.js";
import { api, type Backend } from "./api.js";
import { ownPageOnly, strictHeaders, tokenRequired } from "./guards.js";

export interface DashboardOptions extends ConnectionOptions {
  readonly namespace?: string;
  readonly allNamespaces?: boolean;
  /** 0 for any that is free. */
  readonly port?: number;
}

export interface Dashboard {
  /** Holds the token. */
  readonly url: string;
  stop(): void;
}

/** The same for everyone, so that a link works on a colleague's machine. */
const USUAL_PORT = 7373;
const HOST = "127.0.0.1";
const ASSETS = { "app.js": "text/javascript", "app.css": "text/css", "icon.svg": "image/svg+xml" };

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
    const scope = { cluster: new URL(connection.server).host, namespace, forbidden: view.forbidden };
    const token = randomBytes(24).toString("base64url");
    const app = await application({ cluster, view, scope }, token);
    server.on("request", getRequestListener(app.fetch, { overrideGlobalObjects: false }));
    return { url: `http://${HOST}:${await listen(server, options.port)}/#token=${token}`, stop };
  } catch (error) {
    stop();
    throw error;
  }
}

async function application(backend: Backend, token: string): Promise<Hono> {
  // This code is built into dist/chunks, and the page into dist/ui.
  const read = (name: string): Promise<string> => readFile(new URL(`../ui/${name}`, import.meta.url), "utf8");
  const app = new Hono().use(strictHeaders, ownPageOnly).use("/api/*", tokenRequired(token));
  app.route("/api", api(backend));
  for (const [name, type] of Object.entries(ASSETS)) {
    const content = await read(name);
    app.get(`/${name}`, (c) => c.body(content, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }
  const page = await read("index.html");
  return app.get("*", (c) => c.html(page));
}

async function listen(server: Server, port: number | undefined): Promise<number> {
  try {
    await once(server.listen(port ?? USUAL_PORT, HOST), "listening");
  } catch (error) {
    if (port === undefined && hasCode(error, "EADDRINUSE")) return listen(server, 0);
    throw new UserError(`cannot serve on that port (${messageOf(error)}). Choose another with --port`);
  }
  const address = server.address();
  if (!address || typeof address === "string") throw new Error("the server has no port");
  return address.port;
}
