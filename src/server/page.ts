/** The dashboard's page: its files, and those of its calls that /api/v1 does not have. None reads a Secret. */

import { readFile } from "node:fs/promises";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { setSuspended } from "../client/actions.js";
import type { Ref } from "../client/types.js";
import { DAY } from "../model/time.js";
import { Access } from "./access.js";
import type { Backend } from "./backend.js";
import { calendarIn } from "./calendar.js";
import type { WithCaller } from "./caller.js";
import type { Feeds } from "./feeds.js";
import { logPage } from "./log-page.js";
import { approvalsFor, offersOnDefinition, offersOnRun } from "./offers.js";
import { overviewFeed } from "./overview-feed.js";
import { policiesIn, policyIn } from "./policies.js";
import type { SignInMethod } from "./protocol.js";
import { definitionIn, graphIn, runsIn } from "./reads.js";
import { bodyOf, checked, HttpError } from "./refusal.js";
import { LogPageQuery } from "./schemas.js";
import { setIn, setsIn } from "./sets.js";
import { formToRepeat, formToStart } from "./start-form.js";

const ASSETS = { "app.js": "text/javascript", "app.css": "text/css", "icon.svg": "image/svg+xml" };

/** The dashboard's files. They hold no data, so they need no caller. */
export async function page(signIn: SignInMethod): Promise<Hono> {
  // This code is built into dist/chunks, and the page into dist/ui.
  const read = (name: string): Promise<string> => readFile(new URL(`../ui/${name}`, import.meta.url), "utf8");
  const app = new Hono();
  for (const [name, type] of Object.entries(ASSETS)) {
    const content = await read(name);
    app.get(`/${name}`, (c) => c.body(content, 200, { "Content-Type": `${type}; charset=utf-8` }));
  }
  const html = (await read("index.html")).replace("<html", `<html data-sign-in="${signIn}"`);
  return app.get("*", (c) => c.html(html));
}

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
  const access = (c: Context<WithCaller>): Access => new Access(backend, c.var.caller);
  return new Hono<WithCaller>()
    .get("/overview", (c) => feeds.serve(c, access(c), async () => ({ feed: overviewFeed(access(c)) })))
    .get("/graph", async (c) => c.json(await graphIn(access(c), c.req.query())))
    .get("/runs", async (c) => c.json(await runsIn(access(c), c.req.query())))
    .get("/calendar", async (c) => c.json(await calendarIn(access(c), checked(c.req.query(), Week))))
    .get("/policies", async (c) => c.json(await policiesIn(access(c))))
    .get("/policies/:policy", async (c) => c.json(await policyIn(access(c), c.req.param("policy"))))
    .get("/sets", async (c) => c.json(await setsIn(access(c))))
    .get("/sets/:set", async (c) => c.json(await setIn(access(c), c.req.param("set"))))
    .get("/approvals", async (c) => c.json(await approvalsFor(access(c))))
    .get(`${DEFINITION}/form`, async (c) => c.json(await formToStart(access(c), refIn(c))))
    .get(`${RUN}/form`, async (c) => c.json(await formToRepeat(access(c), refIn(c), c.req.query("resume") === "true")))
    .get(`${RUN}/lines`, async (c) =>
      c.json(await logPage(access(c), refIn(c), checked(c.req.query(), LogPageQuery), c.req.raw.signal)),
    )
    .get(DEFINITION, async (c) => c.json(await definitionIn(access(c), refIn(c))))
    .post("/feeds/:id/close", (c) => {
      feeds.close(c.req.param("id"));
      return c.json({ closed: true });
    })
    .get(`${DEFINITION}/offers`, async (c) => c.json(await offersOnDefinition(access(c), refIn(c))))
    .get(`${RUN}/offers`, async (c) =>
      c.json(await offersOnRun(access(c), { ...refIn(c), errand: c.req.query("errand") })),
    )
    .post(`${DEFINITION}/suspend`, async (c) => {
      if (backend.shared)
        throw new HttpError(403, 'this server writes only runs. Use "errand suspend" with a kubeconfig');
      const { suspended } = await bodyOf(c, Suspend);
      await setSuspended(backend.cluster, await access(c).definition(refIn(c), "get"), suspended);
      return c.json({ suspended });
    });
}

function refIn(c: Context): Ref {
  const { dialect = "", namespace = "", name = "" } = c.req.param();
  return { dialect, namespace, name };
}
