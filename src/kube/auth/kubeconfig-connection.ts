import { readFile } from "node:fs/promises";
import { isLoopback, parseProxy, proxyFor } from "../client/proxy-rules.js";
import { type Connection, type Credentials, cached, readTrimmed, rereadFilesMs, trusting } from "./credentials.js";
import { type Issued, runExecPlugin } from "./exec-plugin.js";
import type { InCluster } from "./in-cluster.js";
import { NoCluster, type SelectedContext, selectContext, type User } from "./kubeconfig.js";
import { oidcToken, usableUntil } from "./oidc.js";

const PLUGIN_FOR_PROVIDER: Readonly<Record<string, string>> = {
  gcp: 'Install gke-gcloud-auth-plugin, and run "gcloud container clusters get-credentials" again',
  azure: 'Install kubelogin, and run "kubelogin convert-kubeconfig"',
};

export async function fromKubeconfig(
  files: readonly string[],
  context: string | undefined,
  env: NodeJS.ProcessEnv,
  pod: InCluster | undefined,
): Promise<Connection> {
  let selection: SelectedContext;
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

async function loadCredentials(selection: SelectedContext, env: NodeJS.ProcessEnv): Promise<Credentials> {
  const { server, cluster, user } = selection;
  const isPlain = server.startsWith("http:");
  // As in kubectl, no secret crosses a network in the clear.
  if (isPlain && !isLoopback(new URL(server))) return { headers: impersonation(user), tls: {}, expiresAt: Infinity };
  const issued = await issue(selection, env);
  const { clientCertificateData: cert, clientKeyData: key } = issued;
  const basic = user.username && Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64");
  return {
    headers: {
      ...(basic && { authorization: `Basic ${basic}` }),
      ...(issued.token && { authorization: `Bearer ${issued.token}` }),
      ...impersonation(user),
    },
    // The agent joins these into a pool name on each request, which is cheaper with text than with buffers.
    tls: {
      ...trusting(await pem(cluster["certificate-authority"], cluster["certificate-authority-data"])),
      ...(cert && key ? { cert, key } : await ownCertificate(user)),
      servername: cluster["tls-server-name"] || undefined,
      rejectUnauthorized: !cluster["insecure-skip-tls-verify"],
    },
    expiresAt: issued.expiresAt,
  };
}

async function ownCertificate(user: User): Promise<Credentials["tls"]> {
  return {
    cert: await pem(user["client-certificate"], user["client-certificate-data"]),
    key: await pem(user["client-key"], user["client-key-data"]),
  };
}

async function pem(file: string | null | undefined, data: string | null | undefined): Promise<string | undefined> {
  if (file) return readFile(file, "utf8");
  return data ? Buffer.from(data, "base64").toString() : undefined;
}

/** What the kubeconfig itself holds comes before an auth-provider or a plugin. */
async function issue(
  { cluster, user, origin }: SelectedContext,
  env: NodeJS.ProcessEnv,
): Promise<Issued & { expiresAt: number }> {
  const own = { token: await ownToken(user), expiresAt: Date.now() + rereadFilesMs };
  if (own.token || user.username) return own;
  const provider = user["auth-provider"];
  if (provider?.name === "oidc") {
    const token = await oidcToken(origin, env);
    return { token, expiresAt: usableUntil(token) };
  }
  if (provider) {
    const cure = PLUGIN_FOR_PROVIDER[provider.name] ?? "Replace it with an exec credential plugin";
    throw new Error(
      `user "${origin.user}" in ${origin.file} has the auth-provider "${provider.name}", which kubectl dropped in 1.26. ${cure}`,
    );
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
