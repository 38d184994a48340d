/** The OIDC provider: the code flow, with PKCE. */
import * as oidc from "openid-client";
import { proxyFetch } from "../../kube/client/proxy-fetch.js";
import { messageOf } from "../../kube/errors.js";
import { isRecord } from "../../model/json.js";
import { HOUR } from "../../model/time.js";
import { type ClaimRules, type Claims, needsUserinfo, withUserinfo } from "./claims.js";
import { TtlCache } from "./ttl-cache.js";

export type ClientAuth = "client_secret_post" | "client_secret_basic";

export interface ProviderOptions extends ClaimRules {
  readonly oidcClientAuth?: ClientAuth;
  readonly oidcScopes?: readonly string[];
}

export interface Registration {
  readonly issuer: URL;
  readonly clientId: string;
  readonly secret: string | undefined;
  readonly callback: URL;
}

/** What ties the provider's answer to the request for it. */
export interface Challenge {
  readonly verifier: string;
  readonly state: string;
  readonly nonce: string;
}

export function newChallenge(): Challenge {
  return { verifier: oidc.randomPKCECodeVerifier(), state: oidc.randomState(), nonce: oidc.randomNonce() };
}

export class Provider {
  /** Found at first use, so that programs are served while the provider is down. */
  readonly #discovered = new TtlCache<oidc.Configuration>(HOUR);

  constructor(
    private readonly registration: Registration,
    private readonly options: ProviderOptions,
    private readonly warn: (message: string) => void,
  ) {}

  async authorizationUrl({ verifier, state, nonce }: Challenge): Promise<URL> {
    const configuration = await this.#configuration();
    const { oidcScopes, oidcGroupsClaim } = this.options;
    // Dex and Okta send groups only for this scope, and Google refuses a request that has it.
    const asksForGroups = oidcGroupsClaim && configuration.serverMetadata().scopes_supported?.includes("groups");
    const scopes = oidcScopes ?? ["email", "profile", ...(asksForGroups ? ["groups"] : [])];
    return oidc.buildAuthorizationUrl(configuration, {
      redirect_uri: this.registration.callback.href,
      scope: [...new Set(["openid", ...scopes])].join(" "),
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      state,
      nonce,
    });
  }

  /** `search` is the query that the provider sent the browser back with. */
  async claims(search: string, challenge: Challenge): Promise<Claims> {
    const tokens = await this.#redeem(search, challenge);
    const [claims, configuration] = [tokens.claims(), await this.#configuration()];
    if (!claims) throw new Error("the provider sent no ID token");
    if (!needsUserinfo(claims, this.options) || !configuration.serverMetadata().userinfo_endpoint) return claims;
    try {
      return withUserinfo(claims, await oidc.fetchUserInfo(configuration, tokens.access_token, claims.sub));
    } catch (error) {
      // The claim stays absent, which is refused or told like any other.
      this.warn(`cannot read userinfo: ${await this.explain(error)}`);
      return claims;
    }
  }

  /** For the log: the provider's own words, which the library's messages leave out. */
  async explain(error: unknown): Promise<string> {
    const { error: code, error_description: description } = await answerIn(error);
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
    const text = code ? [code, description].filter(Boolean).join(": ") : messageOf(cause);
    const { secret } = this.registration;
    return (secret ? text.replaceAll(secret, "[the client secret]") : text).slice(0, 1000);
  }

  async #redeem(search: string, challenge: Challenge): ReturnType<typeof oidc.authorizationCodeGrant> {
    // Behind a proxy, the request's own address is not the one that the provider sent the browser to.
    const arrivedAt = new URL(search, this.registration.callback);
    const { verifier: pkceCodeVerifier, state: expectedState, nonce: expectedNonce } = challenge;
    const redeemBy = async (method?: ClientAuth): ReturnType<typeof oidc.authorizationCodeGrant> =>
      oidc.authorizationCodeGrant(await this.#configuration(method), arrivedAt, {
        pkceCodeVerifier,
        expectedState,
        expectedNonce,
      });
    return redeemBy().catch(async (error: unknown) => {
      // Discovery lists what the provider can do, and some hold each client to the one method that it registered.
      const isRefused = (await answerIn(error)).error === "invalid_client";
      if (!isRefused || this.options.oidcClientAuth || !this.registration.secret) throw error;
      return redeemBy("client_secret_basic");
    });
  }

  #configuration(method = this.options.oidcClientAuth): Promise<oidc.Configuration> {
    const { issuer, clientId, secret } = this.registration;
    const execute = [
      oidc.enableNonRepudiationChecks,
      ...(issuer.protocol === "http:" ? [oidc.allowInsecureRequests] : []),
    ];
    return this.#discovered.get(method ?? "", () =>
      oidc.discovery(issuer, clientId, undefined, secret ? bySecret(secret, method) : oidc.None(), {
        execute,
        [oidc.customFetch]: proxyFetch,
      }),
    );
  }
}

/** The form comes first, since providers disagree on whether Basic credentials are percent-encoded. */
function bySecret(secret: string, method: ClientAuth | undefined): oidc.ClientAuth {
  return (server, client, body, headers) => {
    const offersPost = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
    if (method ? method === "client_secret_post" : offersPost) {
      return oidc.ClientSecretPost(secret)(server, client, body, headers);
    }
    // The library's also encodes - . _ and ~, which a provider that decodes nothing then refuses.
    headers.set("authorization", `Basic ${btoa([client.client_id, secret].map(encodeURIComponent).join(":"))}`);
  };
}

/** With a `WWW-Authenticate` header, the library leaves the body unread. */
async function answerIn(error: unknown): Promise<Claims> {
  if (error instanceof oidc.ResponseBodyError || error instanceof oidc.AuthorizationResponseError) {
    return { error: error.error, error_description: error.error_description };
  }
  if (!(error instanceof oidc.WWWAuthenticateChallengeError)) return {};
  const body: unknown = await error.response
    .clone()
    .json()
    .catch(() => undefined);
  return isRecord(body) ? body : { ...error.cause[0]?.parameters };
}
