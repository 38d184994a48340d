/** Reads and actions. All go through the view, which never reads a Secret. */
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { z } from "zod";
import { cancelRun, prepareRun, setSuspended } from "../client/actions.js";
import type { Cluster } from "../client/cluster.js";
import { explainError, NotFound, UserError } from "../client/errors.js";
import { findDefinition, findRun } from "../client/find.js";
import { around } from "../client/graph.js";
import type { Graph, Ref, RunSummary } from "../client/types.js";
import type { View } from "../client/view.js";
import { pause } from "../kube/backoff.js";
import { ApiError, NetworkError } from "../kube/errors.js";
import { parseTime } from "../model/time.js";
import { type DefinitionAnswer, RUNS_LISTED, type Scope } from "./protocol.js";
import { streamOverview, streamRun } from "./streams.js";

export interface Backend {
  readonly cluster: Cluster;
  readonly view: View;
  readonly scope: Scope;
}

const DEFINITION = "/errands/:dialect/:namespace/:name";
const RUN = "/runs/:dialect/:namespace/:name";
const MAX_BODY_MIB = 2;
const SLOTS_SHOWN = 3;
const ARRIVAL = { looks: 60, everyMs: 50 };

const Start = z.strictObject({
  parameters: z.record(z.string(), z.string()).default({}),
  startAfter: z.iso.datetime({ offset: true }).optional(),
  note: z.string().optional(),
});
const Suspend = z.strictObject({ suspended: z.boolean() });

export function api({ cluster, view, scope }: Backend): Hono {
  const refIn = (c: Context): Ref => {
    const { dialect = "", namespace = "", name = "" } = c.req.param();
    if (!/^[a-z0-9][-a-z0-9]{0,62}$/.test(namespace)) throw new UserError("the address has no valid namespace");
    if (namespace === (scope.namespace ?? namespace)) return { dialect, namespace, name };
    throw new NotFound(`this dashboard shows only namespace "${scope.namespace}". Start it with -n ${namespace} or -A`);
  };
  const tooLarge = (c: Context): Response => c.json({ error: `a request may have at most ${MAX_BODY_MIB} MiB` }, 413);

  return new Hono()
    .post("*", bodyLimit({ maxSize: MAX_BODY_MIB * 2 ** 20, onError: tooLarge }))
    .get("/overview", (c) => streamOverview(c, view, scope))
    .get("/graph", (c) => c.json(graphIn(view, c.req.query())))
    .get("/runs", (c) => c.json(runsIn(view, c.req.query())))
    .get(DEFINITION, (c) => c.json(definitionIn(view, refIn(c))))
    .get(RUN, async (c) => streamRun(c, cluster, await findRun(cluster, refIn(c))))
    .post(`${DEFINITION}/start`, async (c) => {
      const { startAfter, ...wishes } = await bodyOf(c, Start);
      const found = await findDefinition(cluster, refIn(c));
      const { ref, submit } = await prepareRun(cluster, found, { ...wishes, startAfter: parseTime(startAfter) });
      await submit();
      // The page goes to the run next, and some kinds have one only once the operator has seen the request.
      for (let look = 0; look < ARRIVAL.looks && !view.run(ref); look++) await pause(ARRIVAL.everyMs, cluster.signal);
      return c.json(ref, 201);
    })
    .post(`${DEFINITION}/suspend`, async (c) => {
      const { suspended } = await bodyOf(c, Suspend);
      await setSuspended(cluster, await findDefinition(cluster, refIn(c)), suspended);
      return c.json({ suspended });
    })
    .post(`${RUN}/cancel`, async (c) => {
      if (await cancelRun(cluster, await findRun(cluster, refIn(c)))) return c.json({ canceled: true });
      throw new UserError("the run had already finished");
    })
    .all("*", (c) => c.json({ error: "there is no such call" }, 404))
    .onError((error, c) => c.json({ error: explainError(error) }, statusOf(error)));
}

function definitionIn(view: View, ref: Ref): DefinitionAnswer {
  const [definition, explanation] = [view.definition(ref), view.explain(ref)];
  if (!definition || !explanation) throw new NotFound(`no errand "${ref.name}" in namespace "${ref.namespace}"`);
  return { definition, explanation, slots: view.slots(ref, SLOTS_SHOWN) };
}

/** Errands that are linked to nothing are left out, unless one is the focus. */
function graphIn(view: View, { namespace, focus }: Record<string, string>): Graph {
  const graph = view.graph(namespace);
  if (focus) return around(graph, focus);
  const linked = new Set(graph.edges.flatMap(({ from, to }) => [from, to]));
  return { nodes: graph.nodes.filter(({ id }) => linked.has(id)), edges: graph.edges };
}

function runsIn(view: View, { q = "", phase }: Record<string, string>): RunSummary[] {
  const words = q.toLowerCase().split(/\s+/);
  const matches = (run: RunSummary): boolean => {
    const text = [run.namespace, run.name, run.definition, run.requestedBy, run.message].join(" ").toLowerCase();
    return (!phase || run.phase === phase) && words.every((word) => text.includes(word));
  };
  return view.runs().filter(matches).slice(0, RUNS_LISTED);
}

async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await c.req.json().catch(() => undefined));
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "the JSON body"}: ${message}`);
  throw new UserError(faults.slice(0, 3).join("; "));
}

/** Never 401: to the page, that means its own token. */
function statusOf(error: Error): 400 | 404 | 500 | 502 {
  if (error instanceof NotFound) return 404;
  if (error instanceof UserError) return 400;
  return error instanceof ApiError || error instanceof NetworkError ? 502 : 500;
}
