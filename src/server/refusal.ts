/** How a request is turned down. */
import type { Context } from "hono";
import type { z } from "zod";
import { ArchiveUnavailable } from "../archive/contract.js";
import { Conflict, NotFound, UserError } from "../client/errors.js";
import { series } from "../client/words.js";
import { ApiError, NetworkError } from "../kube/errors.js";

type HttpStatus = 400 | 401 | 403 | 404 | 409 | 413 | 429 | 500 | 501 | 502 | 503;

export class HttpError extends UserError {
  constructor(
    readonly status: HttpStatus,
    message: string,
  ) {
    super(message);
  }
}

/** A 401 from the cluster is never passed on: to the caller, that would mean their own token. */
export function statusOf(error: unknown): HttpStatus {
  if (error instanceof HttpError) return error.status;
  if (error instanceof NotFound) return 404;
  if (error instanceof Conflict) return 409;
  if (error instanceof UserError) return 400;
  if (error instanceof ArchiveUnavailable) return 503;
  if (error instanceof ApiError) {
    if (error.status === 403 || error.status === 409 || error.status === 413) return error.status;
    if (error.status === 400 || error.status === 422) return 400;
  }
  return error instanceof ApiError || error instanceof NetworkError ? 502 : 500;
}

const MAX_BODY_MIB = 2;

export function refuseLargeBody(bytes: number): void {
  if (bytes > MAX_BODY_MIB * 2 ** 20) throw new HttpError(413, `a request may have at most ${MAX_BODY_MIB} MiB`);
}

/**
 * A chunked body does not say how long it is. One that is refused is read to its end, to keep the connection usable.
 * `mayHold` is asked about the size of each piece before that is kept.
 */
export async function bytesOf({ req }: Context, mayHold = (_size: number): boolean => true): Promise<Buffer> {
  let chunks: Uint8Array[] | undefined = [];
  let bytes = 0;
  for await (const chunk of req.raw.body ?? []) {
    bytes += chunk.length;
    if (chunks && bytes <= MAX_BODY_MIB * 2 ** 20 && mayHold(chunk.length)) chunks.push(chunk);
    else chunks = undefined;
  }
  refuseLargeBody(bytes);
  if (!chunks) throw new HttpError(503, "too many large requests are under way. Send it again");
  return Buffer.concat(chunks);
}

/** To ignore a name, or one of its values, would do something other than what was asked for. */
export function queryOf<T>(c: Context, schema: z.ZodObject & z.ZodType<T>): T {
  const known = Object.keys(schema.shape);
  for (const [name, values] of Object.entries(c.req.queries())) {
    if (known.includes(name) && values.length === 1) continue;
    if (known.includes(name)) throw new UserError(`the query has ${name} more than once`);
    const takes = known.length > 0 ? `It takes ${series(known, "and")}` : "It takes none";
    const cure = c.req.method === "POST" ? `. A run's parameters go in the body, as {"parameters": {...}}` : "";
    throw new UserError(`this call has no query parameter ${JSON.stringify(name.slice(0, 64))}. ${takes}${cure}`);
  }
  return checked<T>(c.req.query(), schema);
}

/** Whatever its content type says, since to ignore a body would start a run with other parameters. */
export async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const text = new TextDecoder().decode(await bytesOf(c));
  const parse = async (): Promise<unknown> => (text ? JSON.parse(text) : {});
  // The parser's own message quotes the text, which may hold a secret.
  return checked(await parse().catch(() => undefined), schema);
}

export function checked<T>(input: unknown, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => `${path.join(".") || "the JSON body"}: ${message}`);
  throw new UserError(faults.slice(0, 3).join("; "));
}
