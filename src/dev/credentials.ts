import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { selfSigned, signingKey } from "./keys.js";

/**
 * One self-signed certificate identifies the cluster's own parts to each other: etcd, the API server and the node.
 * Clients of the API never hold its key; they have tokens.
 */
export interface ClusterCredentials {
  readonly certFile: string;
  readonly keyFile: string;
  readonly signingKeyFile: string;
  readonly tokenFile: string;
  readonly cert: string;
  readonly adminToken: string;
  readonly controllerToken: string;
}

/** Reads the credentials in `dir`, making them at the first start. */
export async function loadCredentials(dir: string): Promise<ClusterCredentials> {
  if (!existsSync(dir)) await createCredentials(dir);
  const certFile = join(dir, "tls.crt");
  const tokenFile = join(dir, "tokens.csv");
  const [adminToken, controllerToken] = (await readFile(tokenFile, "utf8")).match(/^\w+/gm) ?? [];
  if (!adminToken || !controllerToken) throw new Error(`${tokenFile} is damaged. Remove ${dir} and start again.`);
  return {
    certFile,
    keyFile: join(dir, "tls.key"),
    signingKeyFile: join(dir, "service-accounts.key"),
    tokenFile,
    cert: await readFile(certFile, "utf8"),
    adminToken,
    controllerToken,
  };
}

async function createCredentials(dir: string): Promise<void> {
  const { cert, key } = await selfSigned();
  const files = {
    "tls.crt": cert,
    "tls.key": key,
    "service-accounts.key": signingKey(),
    "tokens.csv": ["admin", "system:kube-controller-manager"]
      .map((user) => `${randomBytes(24).toString("hex")},${user},${user},system:masters\n`)
      .join(""),
  };
  const staging = `${dir}.new`;
  await rm(staging, { recursive: true, force: true });
  await mkdir(staging, { mode: 0o700 });
  for (const [name, text] of Object.entries(files)) await writeFile(join(staging, name), text, { mode: 0o600 });
  await rename(staging, dir);
}

/** Each of `others` is one more administrator, with a context of that name. */
export async function writeKubeconfig(
  file: string,
  server: string,
  cert: string,
  token: string,
  others: readonly string[] = [],
): Promise<void> {
  const name = "errand-dev";
  const users = [
    { name, user: { token } },
    ...others.map((as) => ({ name: as, user: { token, as, "as-groups": ["system:masters"] } })),
  ];
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server, "certificate-authority-data": Buffer.from(cert).toString("base64") } }],
    users,
    contexts: users.map((user) => ({
      name: user.name,
      context: { cluster: name, user: user.name, namespace: "default" },
    })),
    "current-context": name,
  };
  await writeFile(file, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
}
