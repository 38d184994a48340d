/** The whole local cluster: control plane, node and operator. */

import { execFile } from "node:child_process";
import { mkdir, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { SERVER_CONTEXT } from "../kube/auth/connection.js";
import { messageOf } from "../kube/errors.js";
import { startControlPlane } from "./control-plane.js";
import { type LocalDatabase, startDatabase } from "./database.js";
import { startLocalNode } from "./node/index.js";
import { startOperator } from "./operator.js";
import { ensurePostgres } from "./programs.js";

export interface ClusterOptions {
  readonly dir: string;
  readonly errandCommand: readonly [program: string, ...args: string[]];
  readonly dialects: readonly string[];
  /** The admission policies, given the user names of the operator and the server. */
  readonly admission: (operator: string, server: string) => readonly object[];
  /** Run PostgreSQL, and archive finished runs in it. */
  readonly archive?: boolean;
  readonly progress: (line: string) => void;
}

export interface LocalCluster {
  readonly dir: string;
  readonly kubeconfig: string;
  /** Has `kubectl` and `errand`. */
  readonly binDir: string;
  /** This process's environment, pointed at the cluster. */
  readonly env: NodeJS.ProcessEnv;
  readonly archiveUrl?: string;
  /** Settles, with the error, if a part of the cluster is lost for good. */
  readonly crashed: Promise<unknown>;
  stop(): Promise<void>;
}

/** These could turn the operator, or a command, to another cluster, another archive or other kinds. */
const ELSEWHERE = /^ERRAND_(KUBECONFIG|CONTEXT|DIALECTS|ARCHIVE_URL|SERVER|TOKEN)$/;
const MARKER = "errand-dev";
/** The admission policy tells the operator and the server from people by name, and approval takes a second person. */
const [OPERATOR, COLLEAGUE] = ["errand-operator", "colleague"];

export async function startCluster(options: ClusterOptions): Promise<LocalCluster> {
  const { dir, errandCommand, dialects, admission, archive, progress } = options;
  await adoptFolder(dir);
  const dialectFlags = dialects.length > 0 ? ["--dialects", dialects.join(",")] : [];
  const [program, ...args] = errandCommand;
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !ELSEWHERE.test(name)));
  const printing = promisify(execFile)(program, [...args, "crds", ...dialectFlags], {
    env: inherited,
    maxBuffer: Number.POSITIVE_INFINITY,
  });

  const parts: { stop(): Promise<void> }[] = [];
  async function stop(): Promise<void> {
    for (const part of parts.splice(0).reverse()) await part.stop();
  }
  try {
    const controlPlane = await startControlPlane({
      dir,
      crds: (await printing).stdout,
      manifests: admission(OPERATOR, SERVER_CONTEXT),
      users: [OPERATOR, SERVER_CONTEXT, COLLEAGUE],
      progress,
    });
    parts.push(controlPlane);
    progress("Starting the local node. It pulls no images: each container's command runs with this machine's programs");
    const node = await startLocalNode({ controlPlane, dir, errandCommand, progress });
    parts.push(node);
    const { binDir } = node;
    await link(join(controlPlane.binDir, "kubectl"), join(binDir, "kubectl"));
    await link("errand", join(binDir, "kubectl-errand"));

    const database = archive ? await startArchive(controlPlane.dir, progress) : undefined;
    if (database) parts.push(database);
    const archiveUrl = database?.url;

    progress("Starting the operator");
    const { kubeconfig } = controlPlane;
    const env = {
      ...inherited,
      KUBECONFIG: kubeconfig,
      KUBECACHEDIR: join(controlPlane.dir, "kubectl-cache"),
      PATH: [binDir, inherited.PATH].filter(Boolean).join(delimiter),
    };
    const command = [...errandCommand, "operator", "--context", OPERATOR, "--sets", "on", ...dialectFlags];
    const operator = await startOperator({
      controlPlane,
      command,
      env: { ...env, ERRAND_ARCHIVE_URL: archiveUrl },
      progress,
    });
    parts.push(operator);
    const crashed = Promise.race([controlPlane.crashed, operator.crashed, ...(database ? [database.crashed] : [])]);
    return { dir: controlPlane.dir, kubeconfig, binDir, env, archiveUrl, crashed, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function startArchive(dir: string, progress: ClusterOptions["progress"]): Promise<LocalDatabase> {
  const binDir = await ensurePostgres(progress);
  progress("Starting PostgreSQL");
  return startDatabase({ binDir, dir, log: join(dir, "logs", "postgres.log") });
}

/** The cluster overwrites and removes files in its folder, so it takes only an empty one or one of its own. */
async function adoptFolder(dir: string): Promise<void> {
  try {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const entries = await readdir(dir);
    if (entries.length > 0 && !entries.includes(MARKER)) throw new Error("it holds other files");
    await writeFile(
      join(dir, MARKER),
      "The state of a local cluster. To start afresh, stop it and remove this folder.\n",
    );
    await writeFile(join(dir, ".gitignore"), "*\n");
  } catch (error) {
    throw new Error(`Cannot keep a cluster in ${dir}: ${messageOf(error)}. Give --dir a new or empty folder.`);
  }
}

async function link(target: string, path: string): Promise<void> {
  await rm(path, { force: true });
  await symlink(target, path);
}
