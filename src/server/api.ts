/** Reads and actions. All go through the view, which never reads a Secret. */
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { z } from "zod";
import { cancelRun, definitionOf, prepareResume, prepareRun, setSuspended } from "../client/actions.js";
import type { Cluster } from "../client/cluster.js";
import { explainError, NotFound, UserError } from "../client/errors.js";
import { type FoundDefinition, findDefinition, findRun } from "../client/find.js";
import { around } from "../client/graph.js";
import { offerToCancel, offerToResume, offerToStart, offerToSuspend } from "../client/permissions.js";
import type { Graph, Ref, RunSummary, Values } from "../client/types.js";
import type { View } from "../client/view.js";
import { ApiError, NetworkError } from "../kube/errors.js";
import type { KubeObject } from "../kube/objects.js";
import { parseTime } from "../model/time.js";
import { Feeds } from "./feeds.js";
import { type DefinitionAnswer, type Offers, RUNS_LISTED, type Scope } from "./protocol.js";
import { overviewFeed, runFeed } from "./streams.js";

export interface Backend {
  readonly cluster: Cluster;
  readonly view: View;
  readonly scope: Scope;
}

const DEFINITION = "/errands/:dialect/:namespace/:name";
const RUN = "/runs/:dialect/:namespace/:name";
const MAX_BODY_MIB = 2;
const SLOTS_SHOWN = 3;

const Start = z.strictObject({
  parameters: z.record(z.string(), z.string()).default({}),
  startAfter: z.iso.datetime({ offset: true }).optional(),
  note: z.string().optional(),
  /** `parameters` are all that the user was shown, so no other may take its default unseen. */
  complete: z.boolean().default(false),
});
const Suspend = z.strictObject({ suspended: z.boolean() });
const position = z
  .string()
  .regex(/^\d{1,9}$/, "must be a whole number")
  .transform(Number)
  .optional();
const LogChoice = z.object({ step: z.string().optional(), index: position, attempt: position });

export function api({ cluster, view, scope }: Backend): Hono {
  const refIn = (c: Context): Ref => {
    const { dialect = "", namespace = "", name = "" } = c.req.param();
    if (!/^[a-z0-9][-a-z0-9]{0,62}$/.test(namespace)) throw new UserError("the address has no valid namespace");
    if (namespace === (scope.namespace ?? namespace)) return { dialect, namespace, name };
    throw new NotFound(`this dashboard shows only namespace "${scope.namespace}". Start it with -n ${namespace} or -A`);
  };
  const tooLarge = (c: Context): Response => c.json({ error: `a request may have at most ${MAX_BODY_MIB} MiB` }, 413);
  const feeds = new Feeds();
  const start = async (
    c: Context,
    request: z.output<typeof Start>,
    found: FoundDefinition,
    earlier?: KubeObject,
  ): Promise<Response> => {
    const { startAfter, complete, ...wishes } = request;
    if (complete) refuseUnseen(found, wishes.parameters);
    const { ref, submit } = await prepareRun(cluster, found, { ...wishes, earlier, startAfter: parseTime(startAfter) });
    await submit();
    return c.json(ref, 201);
  };

  return new Hono()
    .post("*", bodyLimit({ maxSize: MAX_BODY_MIB * 2 ** 20, onError: tooLarge }))
    .get("/overview", (c) => feeds.serve(c, async () => overviewFeed(view, scope)))
    .get("/graph", (c) => c.json(graphIn(view, c.req.query())))
    .get("/runs", (c) => c.json(runsIn(view, c.req.query())))
    .get(DEFINITION, (c) => c.json(definitionIn(view, refIn(c))))
    .get(RUN, (c) => feeds.serve(c, async () => runFeed(cluster, refIn(c), checked(c.req.query(), LogChoice))))
    .post("/feeds/:id/close", (c) => {
      feeds.close(c.req.param("id"));
      return c.json({ closed: true });
    })
    .get(`${DEFINITION}/offers`, async (c) => {
      const found = await findDefinition(cluster, refIn(c));
      const [start, suspend] = await Promise.all([offerToStart(cluster, found), offerToSuspend(cluster, found)]);
      return c.json({ start, suspend } satisfies Offers);
    })
    .get(`${RUN}/offers`, async (c) => {
      const found = await findRun(cluster, refIn(c));
      const again = definitionOf(cluster, found).then(
        (definition) => offerToStart(cluster, definition),
        (error: unknown) => (error instanceof UserError ? undefined : Promise.reject(error)),
      );
      const [start, cancel] = await Promise.all([again, offerToCancel(cluster, found)]);
      const resume = start?.possible ? await offerToResume(cluster, found) : undefined;
      return c.json({ start, resume, cancel } satisfies Offers);
    })
    .post(`${DEFINITION}/start`, async (c) => start(c, await bodyOf(c, Start), await findDefinition(cluster, refIn(c))))
    .post(`${RUN}/rerun`, async (c) => {
      const request = await bodyOf(c, Start);
      const found = await findRun(cluster, refIn(c));
      return start(c, request, await definitionOf(cluster, found), found.run.object);
    })
    .post(`${RUN}/resume`, async (c) => {
      const { ref, submit } = await prepareResume(cluster, await findRun(cluster, refIn(c)), { parameters: {} });
      await submit();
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

function refuseUnseen({ adapter, object }: FoundDefinition, given: Values): void {
  const unseen = object && adapter.describe(object).parameters.find(({ name }) => !Object.hasOwn(given, name));
  if (unseen)
    throw new UserError(`parameter ${unseen.name} was added after this form was opened. Close it, and open it again`);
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
  return checked(await c.req.json().catch(() => undefined), schema);
}

function checked<T>(input: unknown, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(input);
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
