/** The commands that read files and need no cluster. Each loads its code when it is called. */
import type { Command } from "commander";
import { series } from "../../client/words.js";
import { withClusterFlags } from "../connect/session.js";
import { instant, outputOption } from "./arguments.js";
import { finish } from "./command.js";

const FILES = "YAML or JSON files, folders of them, or - for standard input";

export function registerOffline(program: Command): void {
  const products = ["Quarks", "Keptn", "Furiko"];
  const check = program
    .command("check")
    .description("Find mistakes in manifests, typos in pod templates included")
    .argument("[file...]", FILES)
    .option("--upgrade", "list what this release's changed defaults touch: in the files, or with none in the cluster")
    .option("--webhook <body>", "show what a delivery with the JSON in this file would start")
    .option(
      "--header <NAME: VALUE>",
      "with --webhook, a header of the delivery; repeat it for more",
      (line, earlier: string[] = []) => [...earlier, line],
    )
    .option("-A, --all-namespaces", "with --upgrade, look in every namespace");
  withClusterFlags(check)
    .addOption(outputOption())
    .action(async (files, flags) => finish("check", (await import("../commands/check.js")).check(files, flags)));

  program
    .command("convert")
    .description(`Print Jobs, CronJobs and ${series(products, "or")} objects as Errands`)
    .argument("<file...>", FILES)
    .option("-n, --namespace <name>", "the namespace of objects that name none")
    .option("--cutover <time>", "run no slot before this: 2027-01-31T09:00Z, or 2h from now", instant)
    .option("--skip-refused", "print the rest when some objects cannot be converted")
    .addOption(outputOption())
    .action(async (files, flags) => finish("convert", (await import("../commands/convert.js")).convert(files, flags)));
}
