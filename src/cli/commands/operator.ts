import { type Command, InvalidArgumentError, type Option } from "commander";
import type { OperatorOptions } from "../../manager/operator.js";
import { DAY, SECOND } from "../../model/time.js";
import { loadCrds } from "../../registry.js";
import { durationOfAtLeast, port } from "../program/arguments.js";
import {
  type DaemonFlags,
  daemonFlags,
  dialectsFlag,
  flag,
  namespacesFlag,
  runDaemon,
  unsetEmptyVariables,
} from "../program/daemon.js";
import { dialectOperatorFlags, podFlags } from "../program/operator-flags.js";

interface OperatorFlags extends Omit<OperatorOptions, "leaseDurationMs">, DaemonFlags {
  readonly leaseDuration: number;
}

function webAddress(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("Give an address such as https://errand.example.com.");
}

const operatorFlags = (): Option[] => [
  ...podFlags(),
  flag("--system-namespace <name>", "where the Lease and the keys are kept").default("errand-system"),
  dialectsFlag("the other APIs to serve"),
  namespacesFlag(),
  flag("--namespace-selector <selector>", "serve only the namespaces with these labels"),
  flag("--policies <state>", "whether ErrandPolicies are served").choices(["on", "off"]).default("on"),
  flag("--sets <state>", "whether ErrandSets are served").choices(["on", "off"]).default("off"),
  flag("--http-port <port>", "for health checks and /metrics; 0 for none").default(8080).argParser(port),
  flag("--lease-duration <duration>", "how long a standby waits for a silent leader")
    .default(15_000, "15s")
    .argParser(durationOfAtLeast(SECOND)),
  flag("--channels <file>", "where notifications go: each channel's url, format and headers, as YAML"),
  flag("--server-url <url>", "the address of errand server, which notifications link to").argParser(webAddress),
  flag("--archive-retention <duration>", "how long the archive at ERRAND_ARCHIVE_URL keeps a run")
    .default(90 * DAY, "90d")
    .argParser(durationOfAtLeast(SECOND)),
  ...daemonFlags(),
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

function operate(flags: OperatorFlags): Promise<void> {
  return runDaemon(flags, async (log, signal) => {
    const [{ loadConnection }, { runOperator }] = await Promise.all([
      import("../../kube/auth/connection.js"),
      import("../../manager/operator.js"),
    ]);
    const namespaces = flags.namespaces?.length ? flags.namespaces : undefined;
    const options = { ...flags, namespaces, leaseDurationMs: flags.leaseDuration };
    await runOperator(await loadConnection(flags), options, log, signal);
  });
}
