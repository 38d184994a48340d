/** Gives a command its link: by kubeconfig, or through the server. */
import { NotFound, UserError } from "../../client/errors.js";
import type { Name } from "../../client/find.js";
import type { RunSummary } from "../../client/types.js";
import type { Link } from "../../library/link.js";
import type { ServerLink } from "../../library/server-link.js";
import type { NamespacedCluster } from "./cluster.js";
import { type ClusterFlags, inSession, type ServerFlags } from "./session.js";

export interface LinkSession {
  readonly link: Link;
  /** Aborts when the command has ended. */
  readonly signal: AbortSignal;
}

export async function overLink<T>(flags: ServerFlags, work: (session: LinkSession) => Promise<T>): Promise<T> {
  if (await asksOnlyServer(flags)) {
    const ended = new AbortController();
    return work({ link: await serverLink(flags), signal: ended.signal }).finally(() => ended.abort());
  }
  const { clusterLink } = await import("../../library/cluster-link.js");
  return inSession(flags, async ({ client, namespace, signal }) =>
    work({ link: await clusterLink(client, namespace, signal), signal }),
  );
}

/** For what the server has no right to do. `what` is the subject of the refusal. */
export function requireKubeconfig(
  { link: { cluster, namespace }, signal }: LinkSession,
  what: string,
): NamespacedCluster {
  if (!cluster) throw new UserError(`${what} needs a kubeconfig, and does not work through the server`);
  return { ...cluster, namespace, signal };
}

/** The run of that name, or the one of that errand that started last. */
export async function latestRun({ link, signal }: LinkSession, text: string, fromWatchCache = false): Promise<Name> {
  const name = await link.lookUp(text, signal);
  if (name.isRun) return name;
  const started = ({ startTime }: RunSummary): number => (startTime ? Date.parse(startTime) : 0);
  const [latest] = [...(await link.runsOf(name, signal, fromWatchCache))].sort((a, b) => started(b) - started(a));
  if (latest) return latest;
  throw new UserError(`${name.name} has no runs: it never ran, or they were deleted. See "errand why ${text}"`);
}

/** The commands end the process when they are interrupted. */
export const UNTIL_DONE: AbortSignal = new AbortController().signal;

export async function serverLink(flags: ServerFlags): Promise<ServerLink> {
  const { ERRAND_SERVER, ERRAND_TOKEN: token } = process.env;
  const server = flags.server || ERRAND_SERVER;
  if (!server) throw new UserError("the archive is read through the server. Give --server, or set ERRAND_SERVER");
  if (!token) {
    throw new UserError(
      'the server needs a token. Set ERRAND_TOKEN, as from "kubectl create token NAME --audience errand"',
    );
  }
  const { ServerLink } = await import("../../library/server-link.js");
  return new ServerLink({ server, token, namespace: flags.namespace || (await contextNamespace(flags)) || "default" });
}

/** With `--server`, or with `ERRAND_SERVER` and no kubeconfig. An empty `--server` must not come to mean the kubeconfig. */
async function asksOnlyServer(flags: ServerFlags): Promise<boolean> {
  if (flags.server === "") throw new UserError("--server is empty. Give an address, or leave it out");
  return Boolean(flags.server || (process.env.ERRAND_SERVER && !(await contextNamespace(flags))));
}

/** For a read. With both a kubeconfig and `ERRAND_SERVER`, the server is asked for what the cluster does not have. */
export async function fromClusterOrServer<T>(
  flags: ServerFlags,
  fromCluster: () => Promise<T>,
  fromServer: (link: ServerLink) => Promise<T>,
): Promise<T> {
  if (await asksOnlyServer(flags)) return fromServer(await serverLink(flags));
  if (!process.env.ERRAND_SERVER) return fromCluster();
  try {
    return await fromCluster();
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    const { ErrandError } = await import("../../library/errors.js");
    return fromServer(await serverLink(flags)).catch((second: unknown) => {
      // The cluster's answer can suggest another name.
      throw second instanceof ErrandError && ["NotFound", "Invalid"].includes(second.code) ? error : second;
    });
  }
}

/** `fromClusterOrServer` for work that is the same over either link. */
export function overEitherLink<T>(flags: ServerFlags, work: (session: LinkSession) => Promise<T>): Promise<T> {
  return fromClusterOrServer(
    flags,
    () => overLink(flags, work),
    (link) => work({ link, signal: UNTIL_DONE }),
  );
}

/** Undefined if there is no kubeconfig, and none was asked for. */
async function contextNamespace(flags: ClusterFlags): Promise<string | undefined> {
  const { loadConnection } = await import("../../kube/auth/connection.js");
  return loadConnection(flags).then(
    ({ namespace }) => namespace,
    (error: unknown) => (flags.kubeconfig || flags.context ? Promise.reject(error) : undefined),
  );
}
