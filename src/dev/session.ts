/** `errand dev` from start to end: the cluster, what runs against it, and signals. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SECOND } from "../model/time.js";
import { type ClusterOptions, type LocalCluster, startCluster } from "./cluster.js";
import { type Foreground, inTerminal, startForeground } from "./foreground.js";
import { shellWords } from "./node/container-process.js";
import { exitCode, findProgram } from "./process.js";

type Environment = Readonly<Record<string, string>>;

export interface SessionOptions extends ClusterOptions {
  readonly command: readonly string[];
  /** In a terminal, open a shell once the command has succeeded. */
  readonly shell: boolean;
  serveDashboard(cluster: LocalCluster): Promise<{ readonly url: string; readonly env: Environment; stop(): void }>;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const COMMAND_GRACE_MS = 5 * SECOND;

/** Gives the exit code. */
export async function runSession({ command, shell, serveDashboard, ...options }: SessionOptions): Promise<number> {
  // While the cluster starts there is nothing to save, and every program is tied to this process.
  let onSignal = (signal: NodeJS.Signals): void => process.exit(exitCode(null, signal));
  for (const signal of SIGNALS) process.on(signal, () => onSignal(signal));
  const cluster = await startCluster(options);
  options.progress(`The cluster is ready. Its state and logs are in ${cluster.dir}`);
  const dashboard = await serveDashboard(cluster).catch(async (error: unknown) => {
    await cluster.stop();
    throw error;
  });
  const showDashboard = (): void => options.progress(`The dashboard is at ${dashboard.url}`);
  showDashboard();

  let running: Foreground | undefined;
  const interrupted = new Promise<NodeJS.Signals>((settle) => {
    onSignal = (signal): void => {
      // A terminal sends Ctrl-C to the command too, and whether that ends it is up to the command.
      if (!(signal === "SIGINT" && inTerminal() && running)) settle(signal);
    };
  });
  const lost = cluster.crashed.then((error) => Promise.reject(error));

  async function run(words: readonly string[], stopWith?: NodeJS.Signals): Promise<number> {
    const started = startForeground(words, { ...cluster.env, ...dashboard.env });
    running = started;
    let outcome: number | NodeJS.Signals = "SIGTERM";
    try {
      outcome = await Promise.race([started.exited, interrupted, lost]);
      return typeof outcome === "number" ? outcome : exitCode(null, outcome);
    } finally {
      if (typeof outcome !== "number") await end(started, stopWith ?? outcome);
      running = undefined;
    }
  }

  try {
    const code = command.length > 0 ? await run(command) : 0;
    if (code !== 0 || (command.length > 0 && !(shell && inTerminal()))) return code;
    if (inTerminal()) {
      // What the command printed has pushed the address out of sight.
      if (command.length > 0) showDashboard();
      options.progress("This shell's kubectl and errand use the local cluster. `exit` stops it.");
      // An interactive shell ignores SIGTERM.
      return await run(await shellCommand(cluster, dashboard.env), "SIGHUP");
    }
    process.stdout.write(`${exportLine(cluster, dashboard.env)}\n`);
    return exitCode(null, await Promise.race([interrupted, lost]));
  } finally {
    dashboard.stop();
    await cluster.stop();
  }
}

async function end(command: Foreground, signal: NodeJS.Signals): Promise<void> {
  command.signal(signal);
  const timer = setTimeout(() => command.signal("SIGKILL"), COMMAND_GRACE_MS);
  await command.exited.finally(() => clearTimeout(timer));
}

function exportLine({ kubeconfig, binDir }: LocalCluster, more: Environment): string {
  const others = Object.entries(more).map(([name, value]) => ` ${name}=${shellWords([value])}`);
  return `export KUBECONFIG=${shellWords([kubeconfig])} PATH=${shellWords([binDir])}:"$PATH"${others.join("")}`;
}

/** Not `$SHELL`: a start-up file that sets KUBECONFIG would point it at a real cluster. Here ours has the last word. */
async function shellCommand(cluster: LocalCluster, more: Environment): Promise<string[]> {
  const bash = findProgram("bash");
  const rc = join(cluster.dir, "shellrc");
  const own = bash ? "[ -f ~/.bashrc ] && . ~/.bashrc\n" : "";
  await writeFile(rc, `${own}${exportLine(cluster, more)}\nPS1="(errand dev) $PS1"\n`);
  return bash ? [bash, "--rcfile", rc, "-i"] : ["env", `ENV=${rc}`, "/bin/sh", "-i"];
}
