import { existsSync, rmSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf } from "../kube/errors.js";
import { findProgram, isProgram, spawnTied } from "./process.js";
import { downloadReleases, KUBERNETES_PROGRAMS, KUBERNETES_VERSION } from "./releases.js";

/** A cluster's folder can be opened only by the major version that made it. */
const POSTGRES_VERSION = 18;
const CONDA_CLIENTS = ["micromamba", "mamba", "conda"];
const CONDA_PACKAGES = [
  `kubernetes-server=${KUBERNETES_VERSION}`,
  `kubernetes-client=${KUBERNETES_VERSION}`,
  "etcd",
  "bubblewrap",
];

function missingFrom(binDir: string): string[] {
  return ["etcd", ...KUBERNETES_PROGRAMS].filter((name) => !isProgram(join(binDir, name)));
}

/** The folder that holds etcd, the Kubernetes programs and perhaps bubblewrap. Installs them at first use. */
export async function ensurePrograms(progress: (line: string) => void, env = process.env): Promise<string> {
  if (env.ERRAND_KUBE_BIN) {
    const missing = missingFrom(env.ERRAND_KUBE_BIN);
    if (missing.length === 0) return resolve(env.ERRAND_KUBE_BIN);
    throw new Error(`ERRAND_KUBE_BIN (${env.ERRAND_KUBE_BIN}) lacks ${missing.join(", ")}. Add them, or unset it.`);
  }
  const home = join(cacheFolder(env), `kubernetes-${KUBERNETES_VERSION}`);
  const binDir = join(home, "bin");
  if (missingFrom(binDir).length === 0) return binDir;

  // Installing aside and renaming keeps a half-finished install, or two at once, out of the cache.
  await mkdir(dirname(home), { recursive: true });
  const staging = await mkdtemp(`${home}.partial-`);
  const discard = (): void => rmSync(staging, { recursive: true, force: true, maxRetries: 5 });
  process.once("exit", discard);
  try {
    const installed = await install(staging, progress, env);
    if (missingFrom(binDir).length > 0) await rm(home, { recursive: true, force: true });
    await rename(installed, home).catch((error: unknown) => {
      if (missingFrom(binDir).length > 0) throw error;
    });
    return binDir;
  } finally {
    process.off("exit", discard);
    discard();
  }
}

/** The folder that holds PostgreSQL's programs. Installs them at first use. */
export async function ensurePostgres(progress: (line: string) => void, env = process.env): Promise<string> {
  if (env.ERRAND_POSTGRES_BIN) {
    if (isProgram(join(env.ERRAND_POSTGRES_BIN, "initdb"))) return resolve(env.ERRAND_POSTGRES_BIN);
    throw new Error(`ERRAND_POSTGRES_BIN (${env.ERRAND_POSTGRES_BIN}) lacks initdb. Add it, or unset it.`);
  }
  // Its programs hold the path that they were installed at, so it cannot be renamed into place. A file marks a whole install.
  const prefix = join(cacheFolder(env), `postgresql-${POSTGRES_VERSION}`);
  const mark = join(prefix, ".installed");
  if (existsSync(mark)) return join(prefix, "bin");
  const client = condaClient(env);
  if (!client) {
    throw new Error(
      "--archive needs PostgreSQL. Put micromamba on PATH, or set ERRAND_POSTGRES_BIN to the folder of initdb.",
    );
  }
  await rm(prefix, { recursive: true, force: true });
  progress(`Installing PostgreSQL ${POSTGRES_VERSION} from conda-forge (first start only)`);
  await installFromConda(client, prefix, [`postgresql=${POSTGRES_VERSION}`], progress, env);
  await writeFile(mark, "");
  return join(prefix, "bin");
}

function cacheFolder(env: NodeJS.ProcessEnv): string {
  return resolve(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "errand");
}

function condaClient(env: NodeJS.ProcessEnv): string | undefined {
  return CONDA_CLIENTS.map((name) => findProgram(name, env.PATH)).find(Boolean);
}

async function install(staging: string, progress: (line: string) => void, env: NodeJS.ProcessEnv): Promise<string> {
  const client = condaClient(env);
  if (client) {
    try {
      const prefix = join(staging, "conda");
      progress(`Installing Kubernetes ${KUBERNETES_VERSION}, etcd and bubblewrap from conda-forge (first start only)`);
      await installFromConda(client, prefix, CONDA_PACKAGES, progress, env);
      const missing = missingFrom(join(prefix, "bin"));
      if (missing.length > 0) throw new Error(`${client} did not install them: it left out ${missing.join(", ")}`);
      return prefix;
    } catch (error) {
      progress(`${messageOf(error)}\nTrying the projects' own releases instead`);
    }
  }
  const prefix = join(staging, "releases");
  try {
    await downloadReleases(join(prefix, "bin"), progress, env.ERRAND_KUBE_MIRROR);
    return prefix;
  } catch (error) {
    throw new Error(
      `${messageOf(error)}\nPut micromamba on PATH, or set ERRAND_KUBE_BIN to a folder with ` +
        `etcd, ${KUBERNETES_PROGRAMS.join(", ")}.`,
    );
  }
}

async function installFromConda(
  client: string,
  prefix: string,
  packages: readonly string[],
  progress: (line: string) => void,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const started = Date.now();
  const ticker = setInterval(
    () => progress(`  still installing, ${Math.round((Date.now() - started) / 1000)} s`),
    3000,
  );
  const { child, exited } = spawnTied(
    [client, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", ...packages],
    { streams: ["ignore", "pipe"], env },
  );
  const [code, complaint] = await Promise.all([exited, child.stderr ? text(child.stderr) : ""]);
  clearInterval(ticker);
  if (code !== 0) throw new Error(`${client} did not install them: ${complaint.trim().slice(-500)}`);
}
