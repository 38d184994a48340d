import { once } from "node:events";
import { createServer, type RequestListener, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { hostAddress, onRealKubelet } from "./environment.js";

export interface Server {
  /** Reachable from the tests, the operator and pods. */
  readonly url: string;
  close(): void;
}

export async function serve(listener: RequestListener): Promise<Server> {
  const server = createServer(listener).listen(0, hostAddress);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return { url: `http://${hostAddress}:${port}`, close: () => server.close().closeAllConnections() };
}

/** A shell command that gets the URL. The real kubelet's images have busybox; the local node can count only on Node. */
export function requestCommand(url: string): string {
  return `${onRealKubelet ? "wget -qO-" : "node -e 'http.get(process.argv[1], (reply) => reply.resume())'"} ${url}`;
}

/** A point in a task's script where it calls the test and waits for an answer. */
export class Hold {
  /** How many tasks have come to this point: a count of executions that does not depend on any status. */
  arrivals = 0;
  /** One line of shell. */
  script = "";
  private readonly held = new Set<ServerResponse>();
  private isOpen = false;

  /** How many tasks are held now. */
  get waiting(): number {
    return this.held.size;
  }

  /** Lets the tasks that are held now go on. Later ones are held again. */
  release(): void {
    for (const response of this.held) response.end();
    this.held.clear();
  }

  /** Lets every task go on, now and later. */
  open(): void {
    this.isOpen = true;
    this.release();
  }

  async listen(): Promise<Server> {
    const server = await serve((_request, response) => {
      this.arrivals++;
      this.held.add(response.once("close", () => this.held.delete(response)));
      if (this.isOpen) this.release();
    });
    // The shell runs its traps during `wait`, but not during a foreground command.
    this.script = `${requestCommand(server.url)} & wait $!`;
    return server;
  }
}
