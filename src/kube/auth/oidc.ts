/** The `oidc` auth-provider. That of @kubernetes/client-node ignores the client's secret and the issuer's CA, and saves no token. */
import { readFile } from "node:fs/promises";
import http, { type OutgoingHttpHeaders } from "node:http";
import https, { type RequestOptions } from "node:https";
import { json } from "node:stream/consumers";
import { z } from "zod";
import { agentFor } from "../client/proxy-agent.js";
import { proxyFor } from "../client/proxy-rules.js";
import { messageOf } from "../errors.js";
import { trusting } from "./credentials.js";
import { type ProviderConfig, readProviderConfig, type SelectedContext, saveProviderConfig } from "./kubeconfig.js";

/** So that a token does not expire on its way, or by a server's clock that is ahead. */
const marginMs = 10_000;
const timeoutMs = 30_000;

const claimsSchema = z.object({ exp: z.coerce.number() });
const answerSchema = z
  .object({
    token_endpoint: z.string().nullish(),
    id_token: z.string().nullish(),
    refresh_token: z.string().nullish(),
    /** Only a code is quoted, because free text may echo a token. */
    error: z
      .string()
      .regex(/^[a-z_]{1,40}$/)
      .optional()
      .catch(undefined),
  })
  .catch({});

type IssuerReply = z.infer<typeof answerSchema> & { status: number };

/** Gives the user's ID token, renewed and saved if it has expired. */
export async function oidcToken(origin: SelectedContext["origin"], env: NodeJS.ProcessEnv): Promise<string> {
  // Since the file was last read, kubectl may have spent the refresh token.
  const config = await readProviderConfig(origin);
  if (config["id-token"] && Date.now() < usableUntil(config["id-token"])) return config["id-token"];
  try {
    const tokens = await refresh(config, env);
    await saveProviderConfig(origin, tokens);
    return tokens["id-token"];
  } catch (error) {
    throw new Error(`cannot renew the oidc token of user "${origin.user}" in ${origin.file}: ${messageOf(error)}`);
  }
}

/** Epoch ms, or 0 for what is not a JWT. */
export function usableUntil(token: string): number {
  try {
    const claims = Buffer.from(token.split(".")[1] ?? "", "base64url").toString();
    return claimsSchema.parse(JSON.parse(claims)).exp * 1000 - marginMs;
  } catch {
    return 0;
  }
}

async function refresh(
  config: ProviderConfig,
  env: NodeJS.ProcessEnv,
): Promise<Record<"id-token" | "refresh-token", string>> {
  const required = (field: string): string => {
    if (!config[field]) throw new Error(`it has no ${field}; log in again`);
    return config[field];
  };
  const [refreshToken, issuer, id] = [required("refresh-token"), required("idp-issuer-url"), required("client-id")];
  const secret = config["client-secret"] ?? "";
  const { "idp-certificate-authority": caFile, "idp-certificate-authority-data": caData } = config;
  const ca = caData ? Buffer.from(caData, "base64").toString() : caFile ? await readFile(caFile, "utf8") : undefined;

  const ask = (address: string, form?: Record<string, string>, headers?: OutgoingHttpHeaders): Promise<IssuerReply> => {
    const url = new URL(address);
    return exchange(url, { headers, agent: agentFor(url.protocol, proxyFor(url, env), trusting(ca)) }, form);
  };

  const discovery = await ask(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`);
  const endpoint = discovery.token_endpoint;
  if (!endpoint) throw new Error(`${issuer} names no token endpoint (HTTP ${discovery.status}); check idp-issuer-url`);
  const grant = { grant_type: "refresh_token", refresh_token: refreshToken };
  const basic = Buffer.from(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`).toString("base64");
  let answer = await ask(endpoint, grant, { authorization: `Basic ${basic}` });
  // Some issuers take the client's credentials only in the form.
  if (answer.status >= 400) {
    answer = await ask(endpoint, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
  }
  if (answer.status >= 300) throw new Error(`the issuer refused (${answer.error ?? answer.status}); log in again`);
  if (!answer.id_token) throw new Error('the issuer sent no id_token; log in again with the scope "openid"');
  return { "id-token": answer.id_token, "refresh-token": answer.refresh_token || refreshToken };
}

/** Posts the form, or without one gets the URL. */
function exchange(url: URL, options: RequestOptions, form: Record<string, string> | undefined): Promise<IssuerReply> {
  const request = (url.protocol === "http:" ? http : https).request(url, { ...options, method: form ? "POST" : "GET" });
  if (form) request.setHeader("content-type", "application/x-www-form-urlencoded");
  let timer: NodeJS.Timeout;
  return new Promise<IssuerReply>((resolve, reject) => {
    timer = setTimeout(reject, timeoutMs, new Error(`no answer from ${url.host} within ${timeoutMs} ms`));
    request.on("error", reject).on("response", async (response) => {
      resolve({ status: response.statusCode ?? 0, ...answerSchema.parse(await json(response).catch(() => ({}))) });
    });
    request.end(form && String(new URLSearchParams(form)));
  }).finally(() => {
    clearTimeout(timer);
    request.destroy();
  });
}
