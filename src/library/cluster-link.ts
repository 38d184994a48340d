/** The way by kubeconfig, on the client that the command line uses. */
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { cancelRun } from "../client/actions.js";
import { type Cluster, discover } from "../client/cluster.js";
import { Conflict, explainError, NotFound, UserError } from "../client/errors.js";
import { type FoundRun, findDefinition, findRun, placeOf } from "../client/find.js";
import { followRun } from "../client/follow.js";
import { type Coverage, readLogs, tailNotice } from "../client/logs.js";
import { detailOfRun } from "../client/runs.js";
import { startRun } from "../client/start.js";
import type { LogLine, RunDetail } from "../client/types.js";
import { onAbort } from "../kube/abort.js";
import { loadConnection } from "../kube/auth/connection.js";
import { Client } from "../kube/client/client.js";
import { ApiError, messageOf } from "../kube/errors.js";
import type { RunMessage } from "../server/protocol.js";
import { ErrandError } from "./errors.js";
import { codeOf, type EventOptions, type Link } from "./link.js";
import type { ByKubeconfig } from "./types.js";

const DIALECT = "errand";

export async function clusterLink(options: ByKubeconfig, closed: AbortSignal): Promise<Link> {
  const connection = await loadConnection(options).catch((error: unknown) => {
    throw new ErrandError("Invalid", messageOf(error));
  });
  const client = new Client(connection, { userAgent: "errand-library" });
  onAbort(closed, () => client.close());
  const { adapters } = await discover(client, closed).catch(rethrow);
  const namespace = options.namespace || connection.namespace;
  const cluster = (signal: AbortSignal): Cluster => ({ client, adapters, signal });
  const find = (name: string, signal: AbortSignal): Promise<FoundRun> =>
    findRun(cluster(signal), { dialect: DIALECT, namespace, name }).catch(rethrow);

  return {
    namespace,
    async start(name, { parameters = {}, key, note, startAfter, overrideFreeze }, signal) {
      const found = await findDefinition(cluster(signal), { dialect: DIALECT, namespace, name }).catch(rethrow);
      signal.throwIfAborted();
      const wishes = { parameters, key, note, overrideFreeze, startAfter: startAfter?.getTime() };
      return startRun(cluster(signal), found, wishes).catch(rethrow);
    },
    get: (name, signal) => find(name, signal).then(({ adapter, run }) => detailOfRun(adapter, run)),
    cancel: async (name, signal) => cancelRun(cluster(signal), await find(name, signal)).catch(rethrow),
    async *events(name, options, signal) {
      const found = await find(name, signal);
      const left = new AbortController();
      const messages = new PassThrough({ objectMode: true, signal });
      // One wait for all the logs that are read at once.
      let drained: Promise<unknown> | undefined;
      const send = async (message: RunMessage): Promise<void> => {
        if (left.signal.aborted || messages.write(message)) return;
        drained ??= once(messages, "drain", { signal: left.signal })
          .catch(() => {})
          .finally(() => (drained = undefined));
        await drained;
      };
      tell(cluster(left.signal), found, options, send).then(
        () => messages.end(),
        (error: unknown) => messages.destroy(translated(error)),
      );
      try {
        yield* messages;
      } finally {
        left.abort();
      }
    },
  };
}

async function tell(
  cluster: Cluster,
  found: FoundRun,
  { logs, follow, ...choice }: EventOptions,
  send: (message: RunMessage) => Promise<void>,
): Promise<void> {
  const onChange = (run: RunDetail): Promise<void> => send({ type: "run", run });
  const onWarning = (message: string): Promise<void> => send({ type: "warning", message });
  const onEnd = (coverage: Coverage): void => {
    const notice = tailNotice(coverage);
    if (notice) void onWarning(notice);
    if (coverage.gone > 0) void onWarning("Some logs are missing, since their pods are gone");
  };
  const reader = {
    ...choice,
    onWarning,
    onEnd,
    onLine: (line: LogLine): Promise<void> => send({ type: "line", line }),
  };
  if (follow && !found.run.state.finish) {
    const follower = { exists: true, onChange, onWarning, logs: logs ? reader : undefined };
    const outcome = await (await followRun(cluster, placeOf(found), follower)).outcome();
    return send({ type: "end", deleted: !outcome });
  }
  await onChange(detailOfRun(found.adapter, found.run));
  if (logs) await readLogs(cluster, found, reader);
  return send({ type: "end", deleted: false });
}

function translated(error: unknown): ErrandError {
  const message = explainError(error);
  if (error instanceof NotFound) return new ErrandError("NotFound", message);
  if (error instanceof Conflict) return new ErrandError("Conflict", message);
  if (error instanceof UserError) return new ErrandError("Invalid", message);
  return new ErrandError(error instanceof ApiError ? codeOf(error.status) : "Unavailable", message);
}

function rethrow(error: unknown): never {
  throw translated(error);
}
