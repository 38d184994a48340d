/** How a request is turned down. */
import type { Context } from "hono";
import type { z } from "zod";
import { ArchiveUnavailable } from "../archive/unavailable.js";
import { Conflict, NotFound, UserError } from "../client/errors.js";
import { ApiError, NetworkError } from "../kube/errors.js";

type Status = 400 | 401 | 403 | 404 | 409 | 413 | 429 | 500 | 501 | 502 | 503;

export class Refusal extends UserError {
  constructor(
    readonly status: Status,
    message: string,
  ) {
    super(message);
  }
}

/** A 401 from the cluster is never passed on: to the caller, that would mean their own token. */
export function statusOf(error: unknown, passOn: boolean): Status {
  if (error instanceof Refusal) return error.status;
  if (error instanceof NotFound) return 404;
  if (error instanceof Conflict) return 409;
  if (error instanceof UserError) return 400;
  if (error instanceof ArchiveUnavailable) return 503;
  if (passOn && error instanceof ApiError) {
    if (error.status === 403 || error.status === 409 || error.status === 413) return error.status;
    if (error.status === 400 || error.status === 422) return 400;
  }
  return error instanceof ApiError || error instanceof NetworkError ? 502 : 500;
}

/** Whatever its content type says, since to ignore a body would start a run with other parameters. */
export async function bodyOf<T>(c: Context, schema: z.ZodType<T>): Promise<T> {
  const text = await c.req.text();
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
