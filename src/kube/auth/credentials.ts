import { readFile } from "node:fs/promises";
import type { OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";

/** All that a request needs in order to reach the server and be recognised by it. */
export interface Credentials {
  readonly headers: OutgoingHttpHeaders;
  readonly tls: Pick<
    RequestOptions,
    "ca" | "cert" | "key" | "servername" | "rejectUnauthorized" | "allowPartialTrustChain"
  >;
  /** Epoch ms. */
  readonly expiresAt: number;
}

export interface Connection {
  readonly server: string;
  /** The context's or the pod's namespace, else "default". */
  readonly namespace: string;
  /** Set when requests must go through a proxy. */
  readonly proxy?: URL;
  /** Pass the credentials that the server has just `rejected` to get fresh ones. */
  credentials(rejected?: Credentials): Promise<Credentials>;
}

/** Files are rotated in place, well before what they hold expires. */
export const rereadFilesMs = 60_000;

/** Keeps credentials until they expire or are rejected. Callers that arrive together share one load. */
export function cached(load: () => Promise<Credentials>): Connection["credentials"] {
  let current: Credentials | undefined;
  let loading: Promise<Credentials> | undefined;
  return async (rejected) => {
    if (current === rejected) current = undefined;
    if (current && Date.now() < current.expiresAt) return current;
    loading ??= load().finally(() => {
      loading = undefined;
    });
    current = await loading;
    return current;
  };
}

/** As in Go, any certificate given as a CA is trusted: an intermediate, or the server's own, needs no root. */
export function trusting(ca: string | undefined): Credentials["tls"] {
  return ca ? { ca, allowPartialTrustChain: true } : {};
}

export async function readTrimmed(file: string): Promise<string> {
  return (await readFile(file, "utf8")).trim();
}
