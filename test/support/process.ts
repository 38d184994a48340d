import { type ChildProcess, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";

export const repositoryRoot = fileURLToPath(new URL("../..", import.meta.url));
export const errandProgram = `${repositoryRoot}dist/errand.js`;

export interface ProcessOptions {
  /** Added to this process's environment. */
  readonly env?: Record<string, string | undefined>;
  readonly cwd?: string;
  readonly input?: string;
  /** In a session of its own, as a container's first process is. */
  readonly detached?: boolean;
}

export interface Exit {
  /** Null when a signal ended the process. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Running {
  readonly child: ChildProcess;
  readonly exited: Promise<Exit>;
  /** Both streams so far, in the order they arrived. */
  output(): string;
}

export function startProcess(program: string, args: readonly string[], options: ProcessOptions = {}): Running {
  // The null device stands in for a forgotten KUBECONFIG, so no test can reach the developer's own cluster.
  const env = { ...process.env, KUBECONFIG: "/dev/null", ...options.env };
  const child = spawn(program, args, { cwd: options.cwd ?? repositoryRoot, env, detached: options.detached });
  const text = { stdout: "", stderr: "", both: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (chunk: string) => {
      text[stream] += chunk;
      text.both += chunk;
    });
  }
  // A program may exit without reading its input; its exit code tells the story.
  child.stdin.on("error", () => {}).end(options.input);
  const kill = (): boolean => child.kill("SIGKILL");
  process.setMaxListeners(0).once("exit", kill);
  const exited = new Promise<Exit>((resolve, reject) => {
    child.once("error", reject).once("close", (code) => {
      process.off("exit", kill);
      resolve({ code, stdout: text.stdout, stderr: text.stderr });
    });
  });
  return { child, exited, output: () => text.both };
}

export function startErrand(args: readonly string[], options?: ProcessOptions): Running {
  return startProcess(process.execPath, [errandProgram, ...args], options);
}

/** Gives the program's standard output, and throws unless it exits 0. */
export async function outputOf(program: string, args: readonly string[], options?: ProcessOptions): Promise<string> {
  const { code, stdout, stderr } = await startProcess(program, args, options).exited;
  if (code !== 0) throw new Error(`${program} ${args.join(" ")} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}
