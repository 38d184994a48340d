/** Routes that are checked, typed and documented by the same schemas. */
import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import type { Context } from "hono";
import { z } from "zod";
import type { Name } from "../client/find.js";
import type { Ref } from "../client/types.js";
import { Access } from "./access.js";
import type { Backend } from "./backend.js";
import type { WithCaller } from "./caller.js";
import { bodyOf, queryOf } from "./refusal.js";
import { Failure, InDialect } from "./schemas.js";

interface Endpoint<Query, Body, Answer> {
  /** The default is `get`. */
  readonly method?: "post";
  /** With `{namespace}` and `{name}`, or with neither. */
  readonly path: string;
  readonly summary: string;
  readonly query: z.ZodObject & z.ZodType<Query>;
  readonly headers?: z.ZodObject;
  readonly body?: z.ZodType<Body>;
  /** The schema of its JSON, or the media type of its stream. */
  readonly answer: z.ZodType<Answer> | "text/plain" | "text/event-stream";
  /** What each status of success means. */
  readonly statuses?: Readonly<Record<number, string>>;
}

interface CheckedRequest<Query, Body> {
  readonly c: Context<WithCaller>;
  readonly access: Access;
  /** What the path and `?dialect=` name. */
  readonly at: Name;
  /** The same as an errand, which is the native dialect's by default. */
  readonly errand: Ref;
  readonly query: Query;
  body(): Promise<Body>;
}

type Handler<Query, Body, Answer> = (request: CheckedRequest<Query, Body>) => Promise<NoInfer<Answer> | Response>;

export class RouteTable {
  readonly app = new OpenAPIHono<WithCaller>();

  constructor(private readonly backend: Backend) {
    this.app.openAPIRegistry.registerComponent("securitySchemes", "token", {
      type: "http",
      scheme: "bearer",
      description: "A Kubernetes token for the server's audience.",
    });
  }

  /** For a call whose query has only `dialect`. */
  add<Body = never, Answer = never>(
    route: Omit<Endpoint<unknown, Body, Answer>, "query">,
    handle: Handler<unknown, Body, Answer>,
  ): void {
    this.addWithQuery({ ...route, query: InDialect }, handle);
  }

  addWithQuery<Query, Body = never, Answer = never>(
    route: Endpoint<Query, Body, Answer>,
    handle: Handler<Query, Body, Answer>,
  ): void {
    this.app.openAPIRegistry.registerPath(documented(route));
    this.app.on(route.method ?? "get", route.path.replace(/\{(\w+)\}/g, ":$1"), async (c) => {
      const { namespace = "", name = "" }: Record<string, string> = c.req.param();
      if (route.method === "post" && !route.body) await bodyOf(c, z.strictObject({}));
      const query = queryOf<Query>(c, route.query);
      const dialect = c.req.query("dialect");
      const answer = await handle({
        c,
        access: new Access(this.backend, c.var.caller),
        at: { namespace, name, dialect },
        errand: { namespace, name, dialect: dialect ?? "errand" },
        query,
        body: () => bodyOf<Body>(c, route.body ?? z.never()),
      });
      return answer instanceof Response ? answer : c.body(JSON.stringify(answer), { headers: JSON_TYPE });
    });
  }
}

const JSON_TYPE = { "Content-Type": "application/json" };

function documented(route: Endpoint<unknown, unknown, unknown>): RouteConfig {
  const { method = "get", path, summary, query, headers, body, answer, statuses = { 200: "Success." } } = route;
  const json = (schema: z.ZodType): Record<string, { schema: z.ZodType }> => ({ "application/json": { schema } });
  const content = typeof answer === "string" ? { [answer]: { schema: z.string() } } : json(answer);
  const params = path.includes("{name}") ? z.object({ namespace: z.string(), name: z.string() }) : undefined;
  return {
    method,
    path,
    summary,
    security: [{ token: [] }],
    request: { params, query, headers, body: body && { content: json(body) } },
    responses: {
      ...Object.fromEntries(
        Object.entries(statuses).map(([status, description]) => [status, { description, content }]),
      ),
      default: { description: "A refusal or a fault.", content: json(Failure) },
    },
  };
}
