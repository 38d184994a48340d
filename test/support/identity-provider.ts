import { generateKeyPairSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";
import { freePort } from "./metrics.js";

export interface IdentityProvider {
  readonly issuer: string;
  /** For `errand server`. A user NAME is `NAME@example.com`, in the group `staff:NAME`. */
  readonly args: readonly string[];
  readonly env: Record<string, string>;
  close(): void;
}

/** A real OpenID provider whose one page asks only for a name. It is on loopback, unless pods must reach it. */
export async function startIdentityProvider(
  serverUrl: string,
  tls?: { host: string; pem: string },
): Promise<IdentityProvider> {
  const port = await freePort();
  const issuer = tls ? `https://${tls.host}:${port}` : `http://localhost:${port}`;
  const [secret, key] = [randomBytes(16).toString("hex"), randomBytes(16).toString("hex")];
  const provider = new Provider(issuer, {
    clients: [{ client_id: "errand", client_secret: secret, redirect_uris: [`${serverUrl}/auth/callback`] }],
    jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
    cookies: { keys: [secret] },
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    conformIdTokenClaims: false,
    features: { devInteractions: { enabled: false } },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    findAccount: (_context, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: [sub] }),
    }),
  });
  const standard = provider.callback();
  const server = tls ? createSecureServer({ key: tls.pem, cert: tls.pem }) : createServer();
  server.on("request", async (request, response) => {
    if (!request.url?.startsWith("/interaction/")) return standard(request, response);
    if (request.method === "GET") {
      return response.setHeader("content-type", "text/html").end('<form method="post"><input name="name"></form>');
    }
    const accountId = String(new URLSearchParams(await text(request)).get("name"));
    const grant = new provider.Grant({ accountId, clientId: "errand" });
    grant.addOIDCScope("openid email profile");
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  await once(server.listen(port, tls?.host ?? "127.0.0.1"), "listening");
  const flags = {
    url: serverUrl,
    "oidc-issuer": issuer,
    "oidc-client-id": "errand",
    "oidc-username-claim": "email",
    "oidc-groups-claim": "groups",
    "oidc-groups-prefix": "staff:",
  };
  return {
    issuer,
    args: Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    env: { ERRAND_OIDC_CLIENT_SECRET: secret, ERRAND_SESSION_KEY: key },
    close: () => server.close().closeAllConnections(),
  };
}
