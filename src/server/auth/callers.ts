/** Finds out who calls: a program by its token, or a person by their session. */
import type { BlockList } from "node:net";
import { getConnInfo } from "@hono/node-server/conninfo";
import type { Context, MiddlewareHandler } from "hono";
import type { Caller, WithCaller } from "../caller.js";
import { HttpError } from "../refusal.js";
import { clientAddress } from "./forwarded.js";
import { RateLimit, TokenLimit } from "./rate-limit.js";
import type { Reviews } from "./reviews.js";
import type { SignIn } from "./sign-in.js";

export interface CallerOptions {
  readonly tokenAudiences: readonly string[];
  readonly rateLimit: number;
  /** Whose `X-Forwarded-For` is believed. */
  readonly trustedProxies?: BlockList;
}

/** A write uses as much of the rate limit as this many reads. */
const COST_OF_A_WRITE = 10;
const TOO_FAST = "too many requests. Wait a second, and ask again";

export function callers(
  reviews: Reviews,
  signIn: SignIn | undefined,
  options: CallerOptions,
): MiddlewareHandler<WithCaller> {
  const [byName, bySessionName] = [new RateLimit(options.rateLimit), new RateLimit(options.rateLimit)];
  const unknownTokens = new TokenLimit(options.rateLimit, options.tokenAudiences);
  const cure = `Send a Kubernetes token, such as that of "kubectl create token NAME --audience ${options.tokenAudiences[0]}"`;

  async function byToken(c: Context, authorization: string): Promise<Required<Caller>> {
    const token = /^Bearer +([!-~]+)$/i.exec(authorization)?.[1];
    const limitUnknownTokens = (): void => {
      const peer = getConnInfo(c).remote.address ?? "";
      const address = clientAddress(peer, c.req.header("x-forwarded-for"), options.trustedProxies);
      if (!unknownTokens.admits(address, token ?? "")) throw new HttpError(429, TOO_FAST);
    };
    const identity = token && (await reviews.ownerOf(token, limitUnknownTokens));
    if (!identity) throw new HttpError(401, `the token is not valid, or is for another audience. ${cure}`);
    const isStillSignedIn = async (): Promise<boolean> => (await reviews.ownerOf(token)) !== undefined;
    return { name: identity.username, may: reviews.rightsOf(identity), isStillSignedIn };
  }

  async function bySession(c: Context): Promise<Required<Caller>> {
    const cookie = await signIn?.cookieOf(c);
    if (!signIn || !cookie) throw new HttpError(401, `you are not signed in. ${cure}`);
    // A browser sends the cookie with the forms of other pages of the site too.
    const origin = c.req.header("origin");
    if (origin !== signIn.origin && (origin !== undefined || c.req.method !== "GET")) {
      throw new HttpError(403, "only the dashboard's own page may call it with a session");
    }
    const { session, until } = cookie;
    if (!bySessionName.admits(session, 1)) throw new HttpError(429, TOO_FAST);
    const identity = await signIn.sessions.identityOf(session);
    if (!identity) throw new HttpError(401, "your session has ended. Sign in again");
    return {
      name: identity.username,
      may: reviews.rightsOf(identity),
      isStillSignedIn: async () => until > Date.now() && (await signIn.sessions.identityOf(session)) !== undefined,
    };
  }

  return async (c, next) => {
    const authorization = c.req.header("authorization");
    const caller = await (authorization === undefined ? bySession(c) : byToken(c, authorization));
    if (!byName.admits(caller.name, c.req.method === "GET" ? 1 : COST_OF_A_WRITE)) throw new HttpError(429, TOO_FAST);
    c.set("caller", caller);
    return next();
  };
}
