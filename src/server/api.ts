/** All that is under /api. It expects a caller to have been set. */

import { type Context, Hono } from "hono";
import { explainError } from "../client/errors.js";
import { hasStatus } from "../kube/errors.js";
import { NotVisible } from "./access.js";
import type { Backend } from "./backend.js";
import type { WithCaller } from "./caller.js";
import { Feeds } from "./feeds.js";
import { pageApi } from "./page.js";
import { refuseLargeBody, statusOf } from "./refusal.js";
import { v1 } from "./v1.js";

export function api(backend: Backend): Hono<WithCaller> {
  const feeds = new Feeds();
  return new Hono<WithCaller>()
    .use((c, next) => {
      // It would open a stream that nobody reads or closes.
      if (c.req.method === "HEAD") return Promise.resolve(c.body(null, 405, { Allow: "GET, POST" }));
      // A body that has been opened and left cannot be drained, which would cost the caller its connection.
      refuseLargeBody(Number(c.req.header("content-length")));
      return next();
    })
    .route("/v1", v1(backend, feeds))
    .route("/", pageApi(backend, feeds))
    .all("*", (c) => c.json({ error: "there is no such call" }, 404))
    .onError((error, c) => answerError(backend, error, c));
}

export function answerError({ onFault, shared, view }: Backend, error: unknown, c: Context): Response {
  // An API server that is starting refuses everyone, which is an outage and no lost right.
  const isStarting = hasStatus(error, 403) && view.problem !== undefined && view.refusal === undefined;
  const status = isStarting ? 503 : statusOf(error);
  if (status >= 500 && status !== 501) onFault?.(error);
  if (status === 401) c.header("WWW-Authenticate", "Bearer");
  if (status === 429) c.header("Retry-After", "1");
  const message = explainError(error, { user: shared && "" });
  return c.json({ error: message, hidden: error instanceof NotVisible || undefined }, status);
}
