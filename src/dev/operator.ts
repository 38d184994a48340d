import { join } from "node:path";
import { loadConnection } from "../kube/auth/connection.js";
import { pause } from "../kube/backoff.js";
import { Client } from "../kube/client/client.js";
import { leases } from "../kube/objects.js";
import { SECOND } from "../model/time.js";
import type { ControlPlane } from "./control-plane.js";
import { type Daemon, startDaemon } from "./process.js";

export interface DevOperatorOptions {
  readonly controlPlane: ControlPlane;
  /** `errand operator`, with any flags. */
  readonly command: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly progress: (line: string) => void;
}

export interface DevOperator {
  /** Settles if the operator ended and could not be started again. */
  readonly crashed: Promise<unknown>;
  stop(): Promise<void>;
}

const SYSTEM_NAMESPACE = "errand-system";
// The local node pulls no image, so the collector's is only a name.
const FLAGS = ["--collector-image", "errand:dev", "--http-port", "0", "--system-namespace", SYSTEM_NAMESPACE];
const GRACE_MS = 5 * SECOND;

/** Resolves once the operator leads. Like a Deployment, starts it again when it ends, as it does after a laptop's sleep. */
export async function startOperator({
  controlPlane,
  command,
  env,
  progress,
}: DevOperatorOptions): Promise<DevOperator> {
  const client = new Client(await loadConnection({ kubeconfig: controlPlane.kubeconfig }));
  const stopping = new AbortController();
  const log = join(controlPlane.dir, "logs", "operator.log");
  let daemon: Daemon | undefined;

  async function start(): Promise<Daemon> {
    const scope = { namespace: SYSTEM_NAMESPACE };
    // The last holder is known to be dead, so its Lease need not be waited out.
    for (const { metadata } of await client.list(leases, scope)) await client.delete(leases, metadata);
    stopping.signal.throwIfAborted();
    daemon = startDaemon("The operator", [...command, ...FLAGS], log, env);
    while (!(await client.list(leases, scope)).some(({ spec }) => spec?.holderIdentity)) {
      const crash = await Promise.race([daemon.crashed, pause(50, stopping.signal)]);
      if (crash) throw crash;
    }
    return daemon;
  }

  async function keepRunning(first: Daemon): Promise<never> {
    for (let running = first; ; running = await start()) {
      progress(`${(await running.crashed).message}\nStarting it again`);
      await pause(SECOND, stopping.signal);
    }
  }

  async function stop(): Promise<void> {
    stopping.abort();
    client.close();
    await daemon?.stop(GRACE_MS);
  }

  try {
    return { crashed: keepRunning(await start()).catch((error: unknown) => error), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
