/** People sign in by OIDC: the code flow, with PKCE. */
import { type Context, Hono } from "hono";
import * as oidc from "openid-client";
import { z } from "zod";
import { UserError } from "../../client/errors.js";
import { messageOf } from "../../kube/errors.js";
import { HOUR, MINUTE } from "../../model/time.js";
import { Refusal } from "../refusal.js";
import { ownPage, trustedUrl } from "./addresses.js";
import { type ClaimRules, identityOf } from "./claims.js";
import { SignedCookie } from "./cookies.js";
import { Remembered } from "./remembered.js";

export interface SignInOptions extends ClaimRules {
  readonly url?: string;
  readonly oidcClientId?: string;
  readonly oidcScopes: readonly string[];
  readonly sessionDuration: number;
}

const Session = z.object({
  until: z.number(),
  identity: z.object({ username: z.string(), groups: z.array(z.string()).readonly().optional() }),
});
const Login = z.object({
  until: z.number(),
  verifier: z.string(),
  state: z.string(),
  nonce: z.string(),
  page: z.string(),
});

export type Session = z.output<typeof Session>;

export interface SignIn {
  /** Of the dashboard, as browsers know it. */
  readonly origin: string;
  /** For /auth. */
  readonly routes: Hono;
  sessionOf(c: Context): Promise<Session | undefined>;
}

const LOGIN_MS = 10 * MINUTE;
const SHORTEST_KEY = 32;

export function signIn(options: SignInOptions, env: NodeJS.ProcessEnv, onFault: (error: unknown) => void): SignIn {
  const { oidcClientId: clientId, oidcScopes, sessionDuration } = options;
  const { ERRAND_SESSION_KEY: key = "", ERRAND_OIDC_CLIENT_SECRET: secret } = env;
  const [url, issuer] = [trustedUrl("--url", options.url), trustedUrl("--oidc-issuer", options.oidcIssuer)];
  if (url.href !== `${url.origin}/`) throw new UserError("--url may have no path. Give the server a host of its own");
  if (!clientId) throw new UserError("signing in needs --oidc-client-id");
  if (key.length < SHORTEST_KEY) {
    throw new UserError(`signing in needs ERRAND_SESSION_KEY, of at least ${SHORTEST_KEY} random characters`);
  }
  const sessions = new SignedCookie("errand-session", Session, { url, key });
  const logins = new SignedCookie("errand-login", Login, { url, key });
  const callback = new URL("/auth/callback", url);

  // Found at first use, so that programs are served while the provider is down.
  const discovered = new Remembered<oidc.Configuration>(HOUR);
  const execute = [
    oidc.enableNonRepudiationChecks,
    ...(issuer.protocol === "http:" ? [oidc.allowInsecureRequests] : []),
  ];
  const authentication = secret ? oidc.ClientSecretBasic(secret) : oidc.None();
  const provider = (): Promise<oidc.Configuration> =>
    discovered.get("", () => oidc.discovery(issuer, clientId, undefined, authentication, { execute }));

  const routes = new Hono()
    .get("/login", async (c) => {
      const [verifier, state, nonce] = [oidc.randomPKCECodeVerifier(), oidc.randomState(), oidc.randomNonce()];
      const target = oidc.buildAuthorizationUrl(await provider(), {
        redirect_uri: callback.href,
        scope: [...new Set(["openid", ...oidcScopes])].join(" "),
        code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
        code_challenge_method: "S256",
        state,
        nonce,
      });
      const page = ownPage(c.req.query("next"), url);
      await logins.write(c, { until: Date.now() + LOGIN_MS, verifier, state, nonce, page });
      return c.redirect(target.href);
    })
    .get("/callback", async (c) => {
      const login = await logins.read(c);
      if (!login) throw new Refusal(400, "this sign-in was not begun in this browser, or took too long");
      logins.clear(c);
      // Behind a proxy, the request's own address is not the one that the provider sent the browser to.
      const arrivedAt = new URL(new URL(c.req.url).search, callback);
      const checks = { pkceCodeVerifier: login.verifier, expectedState: login.state, expectedNonce: login.nonce };
      const tokens = await oidc.authorizationCodeGrant(await provider(), arrivedAt, checks);
      const identity = identityOf(tokens.claims() ?? {}, options);
      await sessions.write(c, { until: Date.now() + sessionDuration, identity });
      return c.redirect(login.page);
    })
    .post("/logout", (c) => {
      if (c.req.header("origin") !== url.origin)
        return c.text("Only the dashboard's own page may sign you out.\n", 403);
      sessions.clear(c);
      return c.body(null, 204);
    })
    .onError((error, c) => {
      const code = "error" in error ? ` (${error.error})` : "";
      if (!(error instanceof Refusal))
        onFault(
          new Error(`signing in failed: ${messageOf(error.cause instanceof Error ? error.cause : error)}${code}`),
        );
      const why =
        error instanceof Refusal
          ? error.message
          : "the identity provider did not confirm it. The server's log says why";
      return c.text(
        `You are not signed in: ${why}.\nTo try again, open ${url.href}\n`,
        error instanceof Refusal ? error.status : 400,
      );
    });
  return { origin: url.origin, routes, sessionOf: (c) => sessions.read(c) };
}
