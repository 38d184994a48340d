import type { Command } from "commander";
import { VERSION } from "../../model/version.js";
import { outputOption } from "../arguments.js";
import { finish } from "../failure.js";

export function registerVersion(program: Command): void {
  program.version(VERSION, "--version", "print this program's version");
  program
    .command("version")
    .description("Print the versions of this program and of the operator")
    .option("--client", "only this program's, with no cluster")
    .option("-n, --namespace <name>", "the operator's namespace (default: every install's)")
    .option("--context <name>", "the kubeconfig context to use")
    .option("--kubeconfig <file>", "the kubeconfig to use")
    .addOption(outputOption())
    .action(async (flags) => finish("version", (await import("../commands/version.js")).version(flags)));
}
