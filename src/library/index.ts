/** What `import … from "errand"` gives. The build adds the types of the manifests. */
import { setMaxListeners } from "node:events";
import type { Name } from "../client/find.js";
import { onAbort } from "../kube/abort.js";
import { messageOf } from "../kube/errors.js";
import { ErrandError } from "./errors.js";
import type { Link } from "./link.js";
import { abortable, runHandle, startRun } from "./run.js";
import type { ByKubeconfig, Errands, ThroughServer } from "./types.js";

export { ErrandError, type ErrorCode, RunFailed } from "./errors.js";
export type * from "./types.js";

/** Connects by kubeconfig, or through the server if one is named. `signal` limits only the connecting. */
export async function connect(options: ByKubeconfig | ThroughServer = {}): Promise<Errands> {
  const closing = new AbortController();
  const closed = closing.signal;
  setMaxListeners(0, closed);
  const link = await abortable(closed, options, () => linkFor(options, closed)).catch((error: unknown) => {
    closing.abort();
    throw error;
  });
  const { namespace } = link;
  const native = (name: string): Name => ({ dialect: "errand", namespace, name });
  return {
    namespace,
    start: (errand, options = {}) => startRun(link, { errand: native(errand) }, options, closed),
    run: (name) => runHandle(link, native(name), closed),
    close: () => closing.abort(),
  };
}

async function linkFor(options: ByKubeconfig | ThroughServer, closed: AbortSignal): Promise<Link> {
  // A server that is named but undefined, as by a variable that is not set, must not come to mean the kubeconfig.
  if (isThroughServer(options)) return new (await import("./server-link.js")).ServerLink(options);
  const [{ loadConnection }, { Client }, { clusterLink }] = await Promise.all([
    import("../kube/auth/connection.js"),
    import("../kube/client/client.js"),
    import("./cluster-link.js"),
  ]);
  const connection = await loadConnection(options).catch((error: unknown) => {
    throw new ErrandError("Invalid", messageOf(error));
  });
  const client = new Client(connection, { userAgent: "errand-library" });
  onAbort(closed, () => client.close());
  return clusterLink(client, options.namespace || connection.namespace, closed);
}

function isThroughServer(options: ByKubeconfig | ThroughServer): options is ThroughServer {
  return "server" in options;
}
