import { existsSync } from "node:fs";
import { isIPv6 } from "node:net";
import { join } from "node:path";
import { proxyFor } from "../client/proxy-rules.js";
import { type Connection, cached, readTrimmed, rereadFilesMs, trusting } from "./credentials.js";

/** What a pod is told of the cluster that it runs in. */
export interface InCluster {
  readonly namespace: string;
  connect(): Connection;
}

/** Gives nothing outside a pod, or in one whose service account is not mounted at `folder`. */
export async function inCluster(env: NodeJS.ProcessEnv, folder: string): Promise<InCluster | undefined> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port || !existsSync(join(folder, "token"))) return undefined;
  const read = (file: string): Promise<string> => readTrimmed(join(folder, file));
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespace = env.POD_NAMESPACE || (await read("namespace").catch(() => "")) || "default";
  const credentials = cached(async () => ({
    headers: { authorization: `Bearer ${await read("token")}` },
    tls: trusting(await read("ca.crt")),
    expiresAt: Date.now() + rereadFilesMs,
  }));
  return { namespace, connect: () => ({ server, namespace, proxy: proxyFor(new URL(server), env), credentials }) };
}
