import type { Command } from "commander";
import { NoConnection } from "../../client/errors.js";
import type { Client } from "../../kube/client/client.js";
import { messageOf } from "../../kube/errors.js";

export interface ClusterFlags {
  readonly namespace?: string;
  readonly context?: string;
  readonly kubeconfig?: string;
}

export interface ServerFlags extends ClusterFlags {
  readonly server?: string;
}

export interface ClusterSession {
  readonly client: Client;
  readonly namespace: string;
  /** Aborts when the command has ended. */
  readonly signal: AbortSignal;
}

export const SERVER_FLAG = [
  "--server <url>",
  "go through errand server, with ERRAND_TOKEN (default: ERRAND_SERVER)",
] as const;

export function withClusterFlags(command: Command): Command {
  return withKubeconfigFlags(command.option("-n, --namespace <name>", "the namespace (default: the context's)"));
}

export function withKubeconfigFlags(command: Command): Command {
  return command
    .option("--context <name>", "the kubeconfig context to use")
    .option("--kubeconfig <file>", "the kubeconfig to use");
}

/** Connects for the length of `work`, then ends every request and watch that it left open. */
export async function inSession<T>(flags: ClusterFlags, work: (session: ClusterSession) => Promise<T>): Promise<T> {
  const [{ Client }, { loadConnection }] = await Promise.all([
    import("../../kube/client/client.js"),
    import("../../kube/auth/connection.js"),
  ]);
  const connection = await loadConnection(flags).catch((error: unknown) => {
    throw new NoConnection(messageOf(error));
  });
  const client = new Client(connection, { userAgent: "errand-cli" });
  const ended = new AbortController();
  try {
    return await work({ client, namespace: flags.namespace || connection.namespace, signal: ended.signal });
  } finally {
    ended.abort();
    client.close();
  }
}
