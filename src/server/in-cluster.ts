/** `errand server`: the dashboard and its API for those who have no kubeconfig. */
import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono, type MiddlewareHandler } from "hono";
import type { Logger } from "pino";
import { ArchiveUnavailable } from "../archive/contract.js";
import { discover } from "../client/cluster.js";
import { UserError } from "../client/errors.js";
import { View } from "../client/view.js";
import { type Connection, type ConnectionOptions, loadConnection, SERVER_CONTEXT } from "../kube/auth/connection.js";
import { Client } from "../kube/client/client.js";
import { messageOf } from "../kube/errors.js";
import { HOUR, SECOND } from "../model/time.js";
import { answerError, api } from "./api.js";
import { type CallerOptions, callers } from "./auth/callers.js";
import { Reviews } from "./auth/reviews.js";
import { Sessions } from "./auth/sessions.js";
import type { SignInOptions } from "./auth/sign-in.js";
import { type Backend, openHistory } from "./backend.js";
import type { WithCaller } from "./caller.js";
import { strictHeaders } from "./guards.js";
import { page } from "./page.js";
import { webhooks } from "./webhooks/route.js";
import { followSenders } from "./webhooks/senders.js";

export interface ServerOptions extends ConnectionOptions, CallerOptions, Omit<SignInOptions, "oidcIssuer"> {
  readonly listen: { readonly host: string; readonly port: number };
  readonly namespaces?: readonly string[];
  /** Besides the native one. */
  readonly dialects: readonly string[];
  readonly oidcIssuer?: string;
  /** The path of the file of senders. */
  readonly senders?: string;
  /** How long an answer about a token or a right is trusted. */
  readonly accessCache: number;
}

const RECHECK_MS = 5 * SECOND;
/** How long a request that is under way may go on after SIGTERM. Streams never end by themselves. */
const DRAIN_MS = 2 * SECOND;
/** Longer than a proxy keeps an idle connection, or it sends a request on one that is closing. Google's keep 600 s. */
const KEEP_ALIVE_MS = 620 * SECOND;

/** Serves until `signal` aborts. */
export async function runServer(options: ServerOptions, log: Logger, signal: AbortSignal): Promise<void> {
  const { oidcIssuer, accessCache, dialects, listen } = options;
  const onFault = (error: unknown): void =>
    log.warn({ error: error instanceof ArchiveUnavailable ? error.detail : messageOf(error) }, "cannot answer");
  const senders = await followSenders(options.senders, (error) =>
    log.warn({ error }, "keeping the senders as they were"),
  );
  const connection = await connect(options);
  // A client of their own, so that a crowd of readers cannot delay the end of a right or a session.
  const accessClient = new Client(connection, { userAgent: "errand-server" });
  const sessions = new Sessions(accessClient, connection.namespace);
  const signIn = oidcIssuer
    ? (await import("./auth/sign-in.js")).signIn({ ...options, oidcIssuer }, process.env, sessions, log)
    : undefined;
  if (signIn) {
    const tidy = (): Promise<void> => sessions.deleteExpired().catch(onFault);
    void tidy();
    setInterval(tidy, HOUR).unref();
  }
  const history = await openHistory(process.env.ERRAND_ARCHIVE_URL);
  const found = await discover(new Client(connection, { userAgent: "errand-server" }), signal);
  const adapters = found.adapters.filter(({ dialect }) => ["errand", ...dialects].includes(dialect.name));
  const cluster = { ...found, adapters };
  const namespaces = options.namespaces?.length ? options.namespaces : undefined;
  const view = await View.open(cluster, namespaces);
  const scope = { cluster: "", hasArchive: history !== undefined };
  const shared = { namespaces, recheckMs: Math.min(RECHECK_MS, accessCache) };
  const backend: Backend = { cluster, view, scope, history, shared, onFault };
  const reviews = new Reviews(accessClient, options.tokenAudiences, accessCache);

  const app = new Hono<WithCaller>()
    .get("/healthz", (c) => c.text("ok\n"))
    .use(strictHeaders, logWrites(log))
    .use("/api/*", callers(reviews, signIn, options))
    .route("/api", api(backend))
    .route("/hooks", webhooks({ backend, reviews, senders, log }))
    .route("/auth", signIn?.routes ?? new Hono())
    .route("/", await page(signIn ? "oidc" : "none"))
    .onError((error, c) => answerError(backend, error, c));

  const server = createServer({
    requestTimeout: 30 * SECOND,
    headersTimeout: 10 * SECOND,
    keepAliveTimeout: KEEP_ALIVE_MS,
  });
  server.on("request", getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(listen.port, listen.host || undefined), "listening").catch((error: unknown) => {
    throw new UserError(`cannot serve there (${messageOf(error)}). Choose another address with --listen`);
  });
  log.info({ address: server.address(), signIn: Boolean(signIn), archive: Boolean(history) }, "serving");
  if (!signal.aborted) await once(signal, "abort");
  setTimeout(() => server.closeAllConnections(), DRAIN_MS).unref();
  await once(server.close(), "close");
}

/** Unless a context is named, it prefers the one that is made for it, if that leads to the same cluster. */
async function connect({ kubeconfig, context }: ConnectionOptions): Promise<Connection> {
  const usual = await loadConnection({ kubeconfig, context });
  const own = context
    ? undefined
    : await loadConnection({ kubeconfig, context: SERVER_CONTEXT }).catch(() => undefined);
  return own?.server === usual.server ? own : usual;
}

/** The API server's audit log knows only the server's account. No body is logged: it may hold a secret. */
function logWrites(log: Logger): MiddlewareHandler<{ Variables: Partial<WithCaller["Variables"]> }> {
  return async (c, next) => {
    c.header("Cache-Control", "no-store");
    await next();
    const user = c.var.caller?.name;
    if (user && c.req.method === "POST") log.info({ user, path: c.req.path, status: c.res.status }, "request");
  };
}
