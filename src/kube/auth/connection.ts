import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Connection } from "./credentials.js";
import { inCluster } from "./in-cluster.js";

export type { Connection };

/** `errand dev` makes this context, for the user whom its admission policy lets act in other people's names. */
export const SERVER_CONTEXT = "errand-server";

export interface ConnectionOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** Where a process looks for its cluster. */
interface HostEnvironment {
  readonly env: NodeJS.ProcessEnv;
  readonly home: string;
  readonly serviceAccount: string;
}

/** As kubectl: the flag, else `KUBECONFIG`, else `~/.kube/config`; if that names no cluster, the pod's own. */
export async function loadConnection(
  { kubeconfig, context }: ConnectionOptions = {},
  { env, home, serviceAccount }: HostEnvironment = {
    env: process.env,
    home: homedir(),
    serviceAccount: "/var/run/secrets/kubernetes.io/serviceaccount",
  },
): Promise<Connection> {
  const named = kubeconfig ? [kubeconfig] : (env.KUBECONFIG ?? "").split(delimiter).filter(Boolean);
  const candidates = named.length > 0 ? named : [join(home, ".kube", "config")];
  const files = candidates.filter((file) => existsSync(file));
  const pod = await inCluster(env, serviceAccount);
  if (files.length > 0) {
    // Loaded on demand: an operator in a pod never loads the YAML parser or zod for this.
    const { fromKubeconfig } = await import("./kubeconfig-connection.js");
    return fromKubeconfig(files, context, env, pod);
  }
  // A file or a context that a flag names must never end up meaning the pod's own cluster.
  if (pod && !kubeconfig && !context) return pod.connect();
  throw new Error(
    `no kubeconfig at ${candidates.join(" or ")}: pass --kubeconfig, set KUBECONFIG, or start a local cluster with "errand dev"`,
  );
}
