/** What keeps local clusters out of each other's way: their folders and their ports. */
import { createHash, randomInt } from "node:crypto";
import { realpath } from "node:fs/promises";
import { createServer, type ListenOptions, type Server } from "node:net";

function tryListen(options: ListenOptions): Promise<Server | undefined> {
  return new Promise((resolve, reject) => {
    const server = createServer((socket) => socket.destroy()).unref();
    server.once("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(undefined) : reject(error),
    );
    server.listen(options, () => resolve(server));
  });
}

/** A name in Linux's abstract socket namespace is a lock that the kernel frees when its holder dies. */
function lock(name: string): Promise<Server | undefined> {
  return tryListen({ path: `\0errand-dev-${createHash("sha256").update(name).digest("hex")}` });
}

export class HostLocks {
  readonly #locks: Server[] = [];

  async folder(dir: string): Promise<void> {
    const held = await lock(await realpath(dir));
    if (!held) throw new Error(`A local cluster is already running in ${dir}. Stop it, or choose another with --dir.`);
    this.#locks.push(held);
  }

  /** A free loopback port below the ephemeral range, so that no outgoing connection takes it during a restart. */
  async port(): Promise<number> {
    for (let tries = 0; tries < 200; tries++) {
      const port = randomInt(20_000, 30_000);
      const held = await lock(`port ${port}`);
      if (!held) continue;
      this.#locks.push(held);
      const probe = await tryListen({ host: "127.0.0.1", port });
      if (!probe) continue;
      await new Promise((closed) => probe.close(closed));
      return port;
    }
    throw new Error("Found no free port on 127.0.0.1 between 20000 and 30000.");
  }

  release(): void {
    for (const held of this.#locks.splice(0)) held.close();
  }
}
