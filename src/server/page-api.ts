/** The calls of the dashboard's page that /api/v1 does not have. None reads a Secret. */
import { type Context, Hono } from "hono";
import { z } from "zod";
import { setSuspended } from "../client/actions.js";
import type { Ref } from "../client/types.js";
import { DAY } from "../model/time.js";
import type { Backend } from "./backend.js";
import { calendarIn, policiesIn } from "./calendar.js";
import type { WithCaller } from "./caller.js";
import type { Feeds } from "./feeds.js";
import { offersOnDefinition, offersOnRun } from "./offers.js";
import { overviewFeed } from "./overview-feed.js";
import { definitionIn, graphIn, runsIn } from "./reads.js";
import { bodyOf, checked, Refusal } from "./refusal.js";
import { Visit } from "./visit.js";

const DEFINITION = "/errands/:dialect/:namespace/:name";
const RUN = "/runs/:dialect/:namespace/:name";

const instant = z
  .string()
  .regex(/^\d{1,14}$/, "must be in epoch milliseconds")
  .transform(Number);
const Week = z
  .object({ from: instant, to: instant, hour: instant.optional(), namespace: z.string().optional() })
  .refine(({ from, to }) => from < to && to - from <= 8 * DAY, {
    path: ["to"],
    message: "must be within 8 days of from",
  });
const Suspend = z.strictObject({ suspended: z.boolean() });

export function pageApi(backend: Backend, feeds: Feeds): Hono<WithCaller> {
  const visit = (c: Context<WithCaller>): Visit => new Visit(backend, c.var.caller);
  return new Hono<WithCaller>()
    .get("/overview", (c) => feeds.serve(c, visit(c), async () => ({ feed: overviewFeed(visit(c)) })))
    .get("/graph", async (c) => c.json(await graphIn(visit(c), c.req.query())))
    .get("/runs", async (c) => c.json(await runsIn(visit(c), c.req.query())))
    .get("/calendar", async (c) => c.json(await calendarIn(visit(c), checked(c.req.query(), Week))))
    .get("/policies", async (c) => c.json(await policiesIn(visit(c))))
    .get(DEFINITION, async (c) => c.json(await definitionIn(visit(c), refIn(c))))
    .post("/feeds/:id/close", (c) => {
      feeds.close(c.req.param("id"));
      return c.json({ closed: true });
    })
    .get(`${DEFINITION}/offers`, async (c) => c.json(await offersOnDefinition(visit(c), refIn(c))))
    .get(`${RUN}/offers`, async (c) => c.json(await offersOnRun(visit(c), refIn(c))))
    .post(`${DEFINITION}/suspend`, async (c) => {
      if (backend.shared)
        throw new Refusal(403, 'this server writes only runs. Use "errand suspend" with a kubeconfig');
      const { suspended } = await bodyOf(c, Suspend);
      await setSuspended(backend.cluster, await visit(c).definition(refIn(c), "get"), suspended);
      return c.json({ suspended });
    });
}

function refIn(c: Context): Ref {
  const { dialect = "", namespace = "", name = "" } = c.req.param();
  return { dialect, namespace, name };
}
