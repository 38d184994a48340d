/** What the operator and the server share: some flags, a log, and how they end. */
import { InvalidArgumentError, Option } from "commander";
import type { Logger } from "pino";
import { messageOf } from "../../kube/errors.js";
import { FOREIGN_DIALECTS } from "../../registry.js";
import { commaSeparated } from "./arguments.js";

export interface DaemonFlags {
  readonly logLevel: string;
  readonly kubeconfig?: string;
  readonly context?: string;
}

export function dialectsFlag(description: string): Option {
  return flag("--dialects <names>", `${description}, separated by commas: ${FOREIGN_DIALECTS.join(", ")}`)
    .default([], "none")
    .argParser((text) => {
      const unknown = commaSeparated(text).find((name) => !FOREIGN_DIALECTS.includes(name));
      if (unknown)
        throw new InvalidArgumentError(`There is no dialect ${unknown}; choose from ${FOREIGN_DIALECTS.join(", ")}.`);
      return commaSeparated(text);
    });
}

export const daemonFlags = (): Option[] => [
  flag("--log-level <level>", "what to log").choices(["debug", "info", "warn", "error"]).default("info"),
  flag("--kubeconfig <file>", "the kubeconfig, outside a cluster"),
  flag("--context <name>", "its context"),
];

export function namespacesFlag(): Option {
  return flag("--namespaces <names>", "serve only these namespaces, separated by commas").argParser(commaSeparated);
}

/** Ends the process: with 0 after a signal, and with 1 if `work` ends by itself. */
export async function runDaemon(
  { logLevel }: DaemonFlags,
  work: (log: Logger, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const stop = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stop.abort());
  const { default: pino } = await import("pino");
  const formatters = { level: (level: string): object => ({ level }) };
  const log = pino({ level: logLevel, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters });
  try {
    await work(log, stop.signal);
  } catch (error) {
    if (!stop.signal.aborted) log.error(messageOf(error));
  }
  // Sockets and timers may still be open, and nothing of them is worth waiting for.
  process.exit(stop.signal.aborted ? 0 : 1);
}

/** Each flag can also be given as a variable: `--http-port` as `ERRAND_HTTP_PORT`. */
export function flag(flags: string, description: string): Option {
  const option = new Option(flags, description);
  return option.env(`ERRAND_${option.name().toUpperCase().replaceAll("-", "_")}`);
}

/** For this flag the empty value is a setting of its own: "nowhere". */
const EMPTY_IS_A_VALUE = ["--keptn-namespace"];

/** A template renders a variable that has no value as empty, and the parser would take that for the flag's value. */
export function unsetEmptyVariables(options: readonly Option[], env: NodeJS.ProcessEnv): void {
  for (const { envVar, long = "" } of options) {
    if (envVar && env[envVar]?.trim() === "" && !EMPTY_IS_A_VALUE.includes(long)) delete env[envVar];
  }
}
