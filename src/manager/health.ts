import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";

export type Routes = Readonly<Record<string, RequestListener>>;

/** A standby is healthy and ready too: otherwise a rolling update could never replace the leader. */
const healthy: RequestListener = (_request, response) => response.end("ok\n");

export async function serveHttp(port: number, extra: Routes = {}): Promise<Server> {
  const routes = new Map(Object.entries({ "/healthz": healthy, "/readyz": healthy, ...extra }));
  const server = createServer((request, response) => {
    const route = routes.get(request.url?.split("?")[0] ?? "");
    if (route) route(request, response);
    else response.writeHead(404).end("not found\n");
  });
  await once(server.listen(port), "listening");
  return server;
}
