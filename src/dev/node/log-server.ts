/** The one part of the kubelet's API that the node serves: container logs, to the API server alone. */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { pipeline } from "node:stream/promises";
import { parseTime, SECOND } from "../../model/time.js";
import type { ClusterCredentials } from "../credentials.js";
import { NODE_ADDRESS } from "./fields.js";
import type { LogFile, LogQuery } from "./log-file.js";

export interface LogRequest {
  readonly namespace: string;
  readonly pod: string;
  readonly container: string;
  readonly previous: boolean;
}

/** Gives the log, or a sentence that says why there is none. */
type FindLog = (request: LogRequest) => LogFile | string;

export async function startLogServer(
  { cert, keyFile }: ClusterCredentials,
  find: FindLog,
): Promise<{ port: number; close(): void }> {
  const tls = { cert, key: await readFile(keyFile), ca: cert, requestCert: true, rejectUnauthorized: true };
  const server = createServer(tls, (request, response) => serve(request, response, find));
  // Only the API server can connect, and it closes its idle connections itself.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, NODE_ADDRESS), "listening");
  const address = server.address();
  if (typeof address !== "object" || !address) throw new Error("The node's log server has no port.");
  return { port: address.port, close: () => server.close().closeAllConnections() };
}

function serve(request: IncomingMessage, response: ServerResponse, find: FindLog): void {
  const { pathname, searchParams } = new URL(request.url ?? "/", "https://node");
  const [, route, namespace = "", pod = "", container = ""] = pathname.split("/");
  const log =
    route === "containerLogs"
      ? find({ namespace, pod, container, previous: searchParams.get("previous") === "true" })
      : "the local node serves only logs: no exec, attach or port-forward";
  if (typeof log === "string") {
    response.writeHead(400, { "content-type": "text/plain" }).end(log);
    return;
  }
  const hungUp = new AbortController();
  response.once("close", () => hungUp.abort());
  response.writeHead(200, { "content-type": "text/plain" }).flushHeaders();
  // A failure has already ended the response, which is all that the reader can be told.
  pipeline(log.read(queryOf(searchParams), hungUp.signal), response).catch(() => {});
}

function queryOf(parameters: URLSearchParams): LogQuery {
  const number = (name: string): number | undefined =>
    parameters.has(name) ? Number(parameters.get(name)) : undefined;
  const sinceSeconds = number("sinceSeconds");
  return {
    follow: parameters.get("follow") === "true",
    timestamps: parameters.get("timestamps") === "true",
    tailLines: number("tailLines"),
    limitBytes: number("limitBytes"),
    since: sinceSeconds ? Date.now() - sinceSeconds * SECOND : parseTime(parameters.get("sinceTime")),
  };
}
