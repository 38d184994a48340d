/**
 * Tells the postStart hook that the collector can take SIGTERM; the kubelet starts the task only after the hook.
 * The sign is an abstract socket: it needs no writable folder and, unlike a file, cannot outlive a killed collector.
 */
import { once } from "node:events";
import { connect, createServer, type Server } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 20;

/** Pods on the host's network share these names, hence the UID. */
function addressOf(podUid: string): string {
  return `\0errand-collector-${podUid}`;
}

export async function announceReady(podUid: string): Promise<Server> {
  const server = createServer((socket) => socket.destroy()).listen(addressOf(podUid));
  await once(server, "listening");
  return server;
}

/** Bounded, because a hook that never returns blocks the pod's deletion and its deadline. */
export async function awaitReady(podUid: string, timeoutMs: number): Promise<boolean> {
  const deadline = performance.now() + timeoutMs;
  while (!(await isReady(podUid))) {
    if (performance.now() >= deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

function isReady(podUid: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(addressOf(podUid), () => {
      socket.destroy();
      resolve(true);
    }).on("error", () => resolve(false));
  });
}
