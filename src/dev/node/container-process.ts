/** One run of a container's command, and the line to the small shell agent that runs beside it. */
import { createInterface } from "node:readline";
import { Duplex } from "node:stream";
import { spawnTied, type TiedProcess } from "../process.js";

export interface LaunchSpec {
  readonly command: readonly string[];
  readonly variables: ReadonlyMap<string, string>;
  readonly workingDir: string;
}

/** Node's own pipes are sockets, on which `> /dev/stderr` fails, so the output goes through a real one. */
const RELAY = `{ "$@" 2>&1; echo "exit $?" >&4; } | cat 4<&-`;
/** How long the relay gets to drain. Only a plain process's stray children make it wait that long. */
const DRAIN_MS = 2000;
const SHELL_NAME = /^[A-Za-z_]\w*$/;

export function shellWords(words: readonly string[]): string {
  return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
}

/**
 * The script that becomes the container's process. It first leaves an agent behind, which shares the container's
 * view and ends with it: the agent obeys lines on descriptor 4, so hooks and signals need no way into the sandbox.
 * Variables travel in this file because command lines are public.
 */
export function launchScript({ command, variables, workingDir }: LaunchSpec, hooks: Record<string, string[]>): string {
  const assignments = (exportable: boolean): string[] =>
    [...variables].filter(([name]) => SHELL_NAME.test(name) === exportable).map((pair) => pair.join("="));
  const unexportable = assignments(false);
  const run = (words: readonly string[]): string =>
    `exec ${shellWords(unexportable.length > 0 ? ["/usr/bin/env", "--", ...unexportable, ...words] : words)}`;
  const [program, folder] = [shellWords(command.slice(0, 1)), shellWords([workingDir])];
  return `export ${shellWords(assignments(true))}
[ -d ${folder} ] || mkdir -p ${folder}
cd ${folder} || exit
command -v ${program} >/dev/null || { printf 'exec: "%s": executable file not found in $PATH' ${program}; exit 1; }
( (
  trap '' HUP INT TERM
  while read -r order; do
    case $order in
${Object.entries(hooks)
  .map(([name, hook]) => `      ${name}) { (trap - HUP INT TERM; ${run(hook)}) 4<&-; echo "${name} $?" >&4; } & ;;\n`)
  .join("")}      *) kill -s "$order" $$ ;;
    esac
  done <&4
  kill -s KILL $$
) >/dev/null 2>&1 & )
echo "started 0" >&4
${run(command)} 4<&-
`;
}

export class ContainerProcess {
  /** False if the command could not be started. The output then says why. */
  readonly started: Promise<boolean>;
  /** The exit code, once all output has been passed on and nothing of the container is left. */
  readonly exited: Promise<number>;
  readonly #process: TiedProcess;
  readonly #line: Duplex | undefined;
  readonly #listeners = new Map<string, (code: number) => void>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(command: readonly string[], onOutput: (chunk: Buffer) => void) {
    this.#process = spawnTied(["/bin/sh", "-c", RELAY, "container", ...command], {
      streams: ["pipe", "ignore", "pipe"],
      env: { PATH: process.env.PATH },
    });
    const { child } = this.#process;
    child.stdout?.on("data", onOutput);
    const line = child.stdio?.[4];
    this.#line = line instanceof Duplex ? line : undefined;
    if (this.#line) this.#listen(this.#line);

    let reported: number | undefined;
    this.#listeners.set("exit", (code) => {
      reported = code;
      this.#sweepSoon();
    });
    const drained = new Promise((settle) => child.once("close", settle).once("error", settle));
    this.exited = drained.then(() => {
      clearTimeout(this.#sweeper);
      return reported ?? 137;
    });
    this.started = this.#reply("started").then((code) => code === 0);
  }

  /** Runs a hook of the launch script. Gives its exit code, or nothing if the container ended first. */
  runHook(name: string): Promise<number | undefined> {
    this.#line?.write(`${name}\n`);
    return this.#reply(name);
  }

  signal(name: "TERM" | "KILL"): void {
    this.#line?.write(`${name}\n`);
    if (name === "KILL") this.#sweepSoon();
  }

  #listen(line: Duplex): void {
    // The agent's end closes with the container, whatever we were about to say.
    line.on("error", () => {});
    createInterface({ input: line })
      .on("error", () => {})
      .on("line", (text) => {
        const [name = "", code] = text.split(" ");
        this.#listeners.get(name)?.(Number(code));
      });
  }

  #reply(name: string): Promise<number | undefined> {
    return new Promise((settle) => {
      this.#listeners.set(name, settle);
      void this.exited.then(() => settle(undefined));
    });
  }

  /** Kills the whole process group, unless it ends by itself first. */
  #sweepSoon(): void {
    this.#sweeper ??= setTimeout(async () => {
      await this.#process.stop(0);
      // A plain process that left the group may still hold these.
      for (const stream of this.#process.child.stdio) stream?.destroy();
    }, DRAIN_MS).unref();
  }
}
