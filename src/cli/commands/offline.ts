/** The commands that read files and need no cluster. Each loads its code when it is called. */
import type { Command } from "commander";
import { series } from "../../client/words.js";
import { DIALECTS } from "../../dialects/index.js";
import { instant, outputOption } from "../arguments.js";
import { finish } from "../failure.js";

const FILES = ["<file...>", "YAML or JSON files, folders of them, or - for standard input"] as const;

export function registerOffline(program: Command): void {
  const products = DIALECTS.flatMap(({ converts }) => converts?.product ?? []);
  program
    .command("check")
    .description("Find mistakes in manifests, typos in pod templates included")
    .argument(...FILES)
    .addOption(outputOption())
    .action(async (files, flags) => finish("check", (await import("../check.js")).check(files, flags)));

  program
    .command("convert")
    .description(`Print Jobs, CronJobs and ${series(products, "or")} objects as Errands`)
    .argument(...FILES)
    .option("-n, --namespace <name>", "the namespace of objects that name none")
    .option("--cutover <time>", "run no slot before this: 2027-01-31T09:00Z, or 2h from now", instant)
    .option("--skip-refused", "print the rest when some objects cannot be converted")
    .addOption(outputOption())
    .action(async (files, flags) => finish("convert", (await import("../convert.js")).convert(files, flags)));
}
