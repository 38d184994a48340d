import { type Command, InvalidArgumentError, type Option } from "commander";
import { FOREIGN_DIALECTS, loadCrds } from "../dialects/index.js";
import type { OperatorOptions } from "../manager/operator.js";
import { SECOND } from "../model/time.js";
import { durationOfAtLeast } from "./arguments.js";
import { dialectOperatorFlags } from "./dialect-flags.js";
import { unsetEmptyVariables } from "./empty-variables.js";
import { flag } from "./flag.js";
import { podFlags } from "./pod-flags.js";

interface OperatorFlags extends Omit<OperatorOptions, "leaseDurationMs"> {
  readonly leaseDuration: number;
  readonly logLevel: string;
  readonly kubeconfig?: string;
  readonly context?: string;
}

function list(text: string): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}

function dialectsFlag(description: string): Option {
  return flag("--dialects <names>", `${description}, separated by commas: ${FOREIGN_DIALECTS.join(", ")}`)
    .default([], "none")
    .argParser((text) => {
      const unknown = list(text).find((name) => !FOREIGN_DIALECTS.includes(name));
      if (unknown)
        throw new InvalidArgumentError(`There is no dialect ${unknown}; choose from ${FOREIGN_DIALECTS.join(", ")}.`);
      return list(text);
    });
}

function port(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

const operatorFlags = (): Option[] => [
  ...podFlags(),
  flag("--system-namespace <name>", "where the Lease and the keys are kept").default("errand-system"),
  dialectsFlag("the other APIs to serve"),
  flag("--namespaces <names>", "serve only these namespaces, separated by commas").argParser(list),
  flag("--namespace-selector <selector>", "serve only the namespaces with these labels"),
  flag("--policies <state>", "whether ErrandPolicies are served").choices(["on", "off"]).default("on"),
  flag("--http-port <port>", "for health checks and /metrics; 0 for none").default(8080).argParser(port),
  flag("--lease-duration <duration>", "how long a standby waits for a silent leader")
    .default(15_000, "15s")
    .argParser(durationOfAtLeast(SECOND)),
  flag("--channels <file>", "where notifications go: each channel's url, format and headers, as YAML"),
  flag("--log-level <level>", "what to log").choices(["debug", "info", "warn", "error"]).default("info"),
  flag("--kubeconfig <file>", "the kubeconfig, outside a cluster"),
  flag("--context <name>", "its context"),
  ...dialectOperatorFlags(),
];

export function registerOperator(program: Command): void {
  const operator = program.command("operator").description("Run the operator").action(operate);
  for (const option of operatorFlags()) operator.addOption(option);
  unsetEmptyVariables(operator.options, process.env);

  program
    .command("crds")
    .description("Print the CustomResourceDefinitions")
    .addOption(dialectsFlag("also print those of these dialects"))
    .action(async ({ dialects }: Pick<OperatorFlags, "dialects">) => {
      const { stringify } = (await import("yaml")).default;
      const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
      process.stdout.write((await loadCrds(dialects)).map((crd) => `---\n${stringify(crd, options)}`).join(""));
    });
}

async function operate(flags: OperatorFlags): Promise<void> {
  const stop = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stop.abort());
  const [{ default: pino }, { loadConnection }, { messageOf }, { runOperator }] = await Promise.all([
    import("pino"),
    import("../kube/auth/connection.js"),
    import("../kube/errors.js"),
    import("../manager/operator.js"),
  ]);
  const formatters = { level: (level: string): object => ({ level }) };
  const log = pino({ level: flags.logLevel, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters });
  const namespaces = flags.namespaces?.length ? flags.namespaces : undefined;
  try {
    await runOperator(
      await loadConnection(flags),
      { ...flags, namespaces, leaseDurationMs: flags.leaseDuration },
      log,
      stop.signal,
    );
  } catch (error) {
    if (!stop.signal.aborted) log.error(messageOf(error));
  }
  // Sockets and timers may still be open, and nothing of them is worth waiting for.
  process.exit(stop.signal.aborted ? 0 : 1);
}
