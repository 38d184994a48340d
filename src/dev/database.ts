/** A PostgreSQL of the local cluster's own, for the archive. */
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { pause } from "../kube/backoff.js";
import { SECOND } from "../model/time.js";
import { HostLocks } from "./host-locks.js";
import { type Daemon, startDaemon } from "./process.js";

export interface DatabaseOptions {
  /** Has `initdb`, `postgres` and `pg_isready`. */
  readonly binDir: string;
  /** Gets the folder `archive` and its password. */
  readonly dir: string;
  readonly log: string;
  /** The default is any that is free. */
  readonly port?: number;
}

export interface LocalDatabase {
  readonly url: string;
  readonly crashed: Daemon["crashed"];
  stop(): Promise<void>;
}

const GRACE_MS = 5 * SECOND;
const USER = "errand";

export async function startDatabase({ binDir, dir, log, port: asked }: DatabaseOptions): Promise<LocalDatabase> {
  // PostgreSQL refuses to run as root. In a user namespace, root's files are those of whoever it is mapped to.
  const asUser = process.getuid?.() === 0 ? ["unshare", "--map-user=65534", "--map-group=65534"] : [];
  const command = (name: string, ...args: string[]): string[] => [...asUser, join(binDir, name), ...args];
  const run = ([program = "", ...args]: string[]): Promise<unknown> => promisify(execFile)(program, args);
  const [data, passwordFile] = [join(dir, "archive"), join(dir, "archive-password")];

  if (!existsSync(data)) {
    const partial = `${data}.partial`;
    await rm(partial, { recursive: true, force: true });
    await writeFile(passwordFile, randomBytes(24).toString("hex"), { mode: 0o600 });
    const access = ["--username", USER, "--pwfile", passwordFile, "--auth", "scram-sha-256"];
    await run(command("initdb", partial, ...access, "--encoding", "UTF8", "--no-locale", "--no-sync"));
    await rename(partial, data);
  }
  // After a kill, the process that this file names can be anyone's. The folder is ours by the cluster's own lock.
  await rm(join(data, "postmaster.pid"), { force: true });
  const locks = new HostLocks();
  const port = String(asked ?? (await locks.port()));
  const place = ["-h", "127.0.0.1", "-p", port];
  const daemon = startDaemon("PostgreSQL", command("postgres", "-D", data, ...place, "-k", ""), log);
  const stop = async (): Promise<void> => {
    // SIGTERM would wait for every client to leave.
    await run(command("pg_ctl", "stop", "-D", data, "--mode", "fast", "--no-wait")).catch(() => {});
    await daemon.stop(GRACE_MS);
    locks.release();
  };
  const isReady = (): Promise<boolean> => run(command("pg_isready", ...place, "-U", USER)).then(Boolean, () => false);
  while (!(await isReady())) {
    const crash = await Promise.race([daemon.crashed, pause(50, undefined)]);
    if (crash) throw await stop().then(() => crash);
  }
  const url = `postgres://${USER}:${await readFile(passwordFile, "utf8")}@127.0.0.1:${port}/postgres`;
  return { url, crashed: daemon.crashed, stop };
}
