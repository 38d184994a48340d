import type { RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { isLoopback, parseProxy, proxyFor } from "../client/proxy-rules.js";
import { type Connection, type Credentials, cached, readTrimmed, rereadFilesMs, trusting } from "./credentials.js";
import { type Issued, runExecPlugin } from "./exec-plugin.js";
import type { InCluster } from "./in-cluster.js";
import { NoCluster, type Selection, selectContext, type User } from "./kubeconfig.js";
import { oidcToken, usableUntil } from "./oidc.js";

export async function fromKubeconfig(
  files: readonly string[],
  context: string | undefined,
  env: NodeJS.ProcessEnv,
  pod: InCluster | undefined,
): Promise<Connection> {
  let selection: Selection;
  try {
    selection = await selectContext(files, context);
  } catch (error) {
    if (pod && error instanceof NoCluster) return { ...pod.connect(), namespace: error.namespace || pod.namespace };
    throw error;
  }
  const { server, namespace, cluster } = selection;
  const ownProxy = cluster["proxy-url"];
  return {
    server,
    namespace: namespace || pod?.namespace || "default",
    proxy: ownProxy ? parseProxy(ownProxy, `the proxy-url of ${server}`) : proxyFor(new URL(server), env),
    credentials: cached(() => loadCredentials(selection, env)),
  };
}

async function loadCredentials(selection: Selection, env: NodeJS.ProcessEnv): Promise<Credentials> {
  const { server, cluster, user } = selection;
  const isPlain = server.startsWith("http:");
  // As in kubectl, no secret crosses a network in the clear.
  if (isPlain && !isLoopback(new URL(server))) return { headers: impersonation(user), tls: {}, expiresAt: Infinity };
  const { exec: _plugin, tokenFile: _file, as: _name, "auth-provider": provider, ...fixed } = user;
  const issued = await issue(selection, env);
  const options = await requestOptions(
    // The library takes plain HTTP only from a cluster that is marked insecure.
    { ...cluster, server, "proxy-url": undefined, ...(isPlain && { "insecure-skip-tls-verify": true }) },
    {
      ...fixed,
      ...(provider?.name !== "oidc" && { "auth-provider": provider }),
      token: issued.token,
      ...certificateOf(issued),
    },
  );
  const { ca, cert, key, servername, rejectUnauthorized = true, auth } = options;
  return {
    headers: {
      ...(auth && { authorization: `Basic ${base64(auth)}` }),
      ...Object.fromEntries(Object.entries(options.headers ?? {})),
      ...impersonation(user),
    },
    // The agent joins these into a pool name on each request, which is cheaper with text than with buffers.
    tls: { ...trusting(ca?.toString()), cert: cert?.toString(), key: key?.toString(), servername, rejectUnauthorized },
    expiresAt: issued.expiresAt,
  };
}

/** What the kubeconfig itself holds comes before an auth-provider or a plugin. */
async function issue(
  { cluster, user, origin }: Selection,
  env: NodeJS.ProcessEnv,
): Promise<Issued & { expiresAt: number }> {
  const own = { token: await ownToken(user), expiresAt: Date.now() + rereadFilesMs };
  if (own.token || user.username) return own;
  if (user["auth-provider"]?.name === "oidc") {
    const token = await oidcToken(origin, env);
    return { token, expiresAt: usableUntil(token) };
  }
  if (!user.exec || user["client-certificate"] || user["client-certificate-data"]) return own;
  const issued = await runExecPlugin(user.exec, cluster);
  return { ...issued, expiresAt: Date.parse(issued.expirationTimestamp ?? "") || Infinity };
}

/** The file wins while it can be read. */
async function ownToken({ token, tokenFile }: User): Promise<User["token"]> {
  if (!tokenFile) return token;
  return (await readTrimmed(tokenFile).catch((error: unknown) => token || Promise.reject(error))) || token;
}

function impersonation(user: User): Credentials["headers"] {
  const extra = Object.entries(user["as-user-extra"] ?? {});
  const escapeKey = (key: string): string => encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
  return {
    ...(user.as && { "impersonate-user": user.as }),
    ...(user["as-uid"] && { "impersonate-uid": user["as-uid"] }),
    ...(user["as-groups"] && { "impersonate-group": user["as-groups"] }),
    ...Object.fromEntries(extra.map(([key, values]) => [`impersonate-extra-${escapeKey(key)}`, values])),
  };
}

/** Leaves certificates, passwords and the other auth-providers to the library. */
async function requestOptions(cluster: object, user: object): Promise<RequestOptions> {
  const name = "selected";
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      clusters: [{ name, cluster }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      "current-context": name,
    }),
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  return options;
}

function certificateOf(issued: Issued): object {
  if (!issued.clientCertificateData || !issued.clientKeyData) return {};
  return {
    "client-certificate-data": base64(issued.clientCertificateData),
    "client-key-data": base64(issued.clientKeyData),
  };
}

function base64(text: string): string {
  return Buffer.from(text).toString("base64");
}
