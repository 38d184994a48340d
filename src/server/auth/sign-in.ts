/** People sign in by OIDC, and out again. */
import { type Context, Hono } from "hono";
import { html } from "hono/html";
import type { Logger } from "pino";
import { z } from "zod";
import { UserError } from "../../client/errors.js";
import { ApiError, messageOf, NetworkError } from "../../kube/errors.js";
import { type Instant, MINUTE } from "../../model/time.js";
import { HttpError } from "../refusal.js";
import { identityOf, whyNoGroups } from "./claims.js";
import { SignedCookie } from "./cookies.js";
import { newChallenge, Provider, type ProviderOptions } from "./provider.js";
import type { Sessions } from "./sessions.js";

export interface SignInOptions extends ProviderOptions {
  readonly url?: string;
  readonly oidcClientId?: string;
  readonly sessionDuration: number;
}

const SessionCookie = z.object({ until: z.number(), session: z.string() });
const LoginCookie = z.object({
  until: z.number(),
  verifier: z.string(),
  state: z.string(),
  nonce: z.string(),
  page: z.string(),
});

export interface SignIn {
  /** Of the dashboard, as browsers know it. */
  readonly origin: string;
  /** For /auth. */
  readonly routes: Hono;
  readonly sessions: Sessions;
  /** The session that the request names, which may have been ended. */
  cookieOf(c: Context): Promise<{ readonly session: string; readonly until: Instant } | undefined>;
}

const LOGIN_MS = 10 * MINUTE;
const SHORTEST_KEY = 32;

export function signIn(options: SignInOptions, env: NodeJS.ProcessEnv, sessions: Sessions, log: Logger): SignIn {
  const { oidcClientId: clientId, sessionDuration } = options;
  const key = env.ERRAND_SESSION_KEY ?? "";
  // A Secret that was made from a file has the file's last line break.
  const secret = env.ERRAND_OIDC_CLIENT_SECRET?.trim();
  const [url, issuer] = [trustedUrl("--url", options.url), trustedUrl("--oidc-issuer", options.oidcIssuer)];
  if (url.href !== `${url.origin}/`) throw new UserError("--url may have no path. Give the server a host of its own");
  if (!clientId) throw new UserError("signing in needs --oidc-client-id");
  if (key.length < SHORTEST_KEY) {
    throw new UserError(`signing in needs ERRAND_SESSION_KEY, of at least ${SHORTEST_KEY} random characters`);
  }
  const sessionCookie = new SignedCookie("errand-session", SessionCookie, { url, key });
  // One for each sign-in that is under way, so that two tabs do not undo each other's.
  const loginCookies = new SignedCookie("errand-login-", LoginCookie, { url, key });
  const callback = new URL("/auth/callback", url);
  const provider = new Provider({ issuer, clientId, secret, callback }, options, (message) => log.warn(message));

  async function endSession(c: Context): Promise<void> {
    const cookie = await sessionCookie.read(c);
    if (cookie) await sessions.end(cookie.session);
  }

  async function refusalFor(error: Error): Promise<HttpError> {
    if (error instanceof HttpError) {
      log.info({ error: error.message }, "sign-in refused");
      return error;
    }
    if (error instanceof ApiError || error instanceof NetworkError) {
      log.warn({ error: messageOf(error) }, "cannot keep sessions. The server needs Leases in its own namespace");
      return new HttpError(503, "the server cannot reach its sessions in the cluster. Its log says why");
    }
    log.warn({ error: await provider.explain(error) }, "signing in failed");
    return new HttpError(400, "the identity provider did not confirm it. The server's log says why");
  }

  const routes = new Hono()
    .get("/login", async (c) => {
      const challenge = newChallenge();
      const target = await provider.authorizationUrl(challenge);
      const page = ownPage(c.req.query("next"), url);
      await loginCookies.write(c, { ...challenge, until: Date.now() + LOGIN_MS, page }, challenge.state);
      return c.redirect(target.href);
    })
    .get("/callback", async (c) => {
      const login = await loginCookies.read(c, c.req.query("state"));
      if (!login) throw new HttpError(400, "this sign-in was not begun in this browser, or took too long");
      loginCookies.clear(c, login.state);
      const claims = await provider.claims(new URL(c.req.url).search, login);
      const identity = identityOf(claims, options);
      // The session whose cookie is replaced could not be signed out of any more.
      await endSession(c);
      const until = Date.now() + sessionDuration;
      await sessionCookie.write(c, { until, session: await sessions.begin(identity, until) });
      const why = whyNoGroups(claims, options);
      if (!why) return c.redirect(login.page);
      log.warn({ user: identity.username, why }, "signed in with no groups");
      return c.html(notice("You are signed in, but with no groups", why, "Continue", login.page));
    })
    .post("/logout", async (c) => {
      if (c.req.header("origin") !== url.origin)
        return c.text("Only the dashboard's own page may sign you out.\n", 403);
      await endSession(c);
      sessionCookie.clear(c);
      return c.body(null, 204);
    })
    .onError(async (error, c) => {
      const { status, message } = await refusalFor(error);
      const title = c.req.method === "POST" ? "You are still signed in" : "Signing in failed";
      return c.html(notice(title, message, "Back to the dashboard", url.href), status);
    });
  return { origin: url.origin, routes, sessions, cookieOf: (c) => sessionCookie.read(c) };
}

function notice(title: string, why: string, label: string, link: string): ReturnType<typeof html> {
  return html`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="stylesheet" href="/app.css">
<main><h1>${title}</h1><p>Why: ${why}.</p><p><a href="${link}">${label}</a></p></main>
</html>`;
}

const LONGEST_PAGE = 1000;

/** Cookies and codes travel to these addresses, so plain HTTP will do only on this machine. */
export function trustedUrl(flag: string, text: string | undefined): URL {
  const url = text && URL.canParse(text) ? new URL(text) : undefined;
  const isLocal = url?.protocol === "http:" && ["127.0.0.1", "localhost", "[::1]"].includes(url.hostname);
  if (url && (url.protocol === "https:" || isLocal)) return url;
  throw new UserError(`signing in needs ${flag}, as an https address. Plain http is only for localhost`);
}

/** Where to go after signing in: the page that was asked for if it is ours, and else the first. */
export function ownPage(wanted: string | undefined, home: URL): string {
  const isUsable = wanted && wanted.length <= LONGEST_PAGE && URL.canParse(wanted, home.href);
  const url = isUsable ? new URL(wanted, home) : home;
  return url.origin === home.origin && url.protocol === home.protocol && !/^\/(auth|api)\//.test(url.pathname)
    ? url.origin + url.pathname + url.search
    : home.href;
}
