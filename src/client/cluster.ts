import type { ClientAdapter } from "../dialects/contract/client-adapter.js";
import type { Client } from "../kube/client/client.js";
import { loadAdapters } from "../registry.js";
import { NotInstalled } from "./errors.js";

/** A cluster as one user reaches it. */
export interface Cluster {
  readonly client: Client;
  /** Of the dialects whose CRDs are installed, the native one first. */
  readonly adapters: readonly ClientAdapter[];
  /** In whose name it acts, where that is not the owner of its credentials. */
  readonly user?: string;
  /** Ends every watch and stream. */
  readonly signal: AbortSignal;
  /**
   * Errands and runs are listed from the API server's watch cache. That may lag, so it is only for what is shown once,
   * never for a verdict or a write. A consistent list by label can make the server decode the whole namespace.
   */
  readonly fromWatchCache?: boolean;
}

export async function discover(client: Client, signal: AbortSignal): Promise<Cluster> {
  const { groups } = await client.request<{ groups?: { name: string }[] }>({ method: "GET", path: "/apis", signal });
  const adapters = await loadAdapters(groups?.map(({ name }) => name) ?? []);
  if (adapters.length === 0) throw new NotInstalled();
  return { client, adapters, signal };
}

/** Such a definition holds its one run in its own status, under another name. */
export function embedsRuns({ definitions, dialect }: ClientAdapter): boolean {
  return definitions === dialect.runs.resource;
}
