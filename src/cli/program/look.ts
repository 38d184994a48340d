/** The commands that only read. Each loads its code when it is called, which keeps `--help` quick. */
import { type Command, Option } from "commander";
import { ENDINGS } from "../../client/words.js";
import { SERVER_FLAG, withClusterFlags } from "../connect/session.js";
import { outputOption, pastInstant, wholeNumber } from "./arguments.js";
import { finish } from "./command.js";

export function registerLook(program: Command): void {
  const command = (name: string, description: string): Command =>
    withClusterFlags(program.command(name).description(description));
  const everywhere = ["-A, --all-namespaces", "look in every namespace"] as const;
  const watching = ["-w, --watch", "keep it up to date until interrupted"] as const;

  command("list", "List errands with their state, recent results and next run")
    .alias("ls")
    .option(...everywhere)
    .option("-l, --selector <labels>", "only errands with these labels, as in kubectl")
    .option(...SERVER_FLAG)
    .option("--runs", "list runs instead, newest first")
    .addOption(new Option("--sets", "list ErrandSets instead").conflicts("runs"))
    .option(...watching)
    .addOption(outputOption())
    .action(async (flags) => finish("list", (await import("../commands/list.js")).list(flags)));

  command("get", "Show an errand or a run in full")
    .argument("<name>", "an errand, a run, or set/NAME")
    .option(...SERVER_FLAG)
    .option(...watching)
    .addOption(outputOption())
    .action(async (name, flags) => finish("get", (await import("../commands/get.js")).get(name, flags)));

  command("why", "Say why it ran, what it waits for, and what starts it next")
    .argument("<name>", "an errand, a run, set/NAME, or a workload whose pods are held, such as deployment/api")
    .option(...SERVER_FLAG)
    .addOption(outputOption())
    .action(async (name, flags) => finish("why", (await import("../commands/why.js")).why(name, flags)));

  command("logs", "Print a run's logs, across its steps, attempts and indexes")
    .argument("<name>", "a run, or an errand for its latest run")
    .option(...SERVER_FLAG)
    .option("-f, --follow", "go on until the run has finished")
    .option("--tail <lines>", "only the end of each container's log", wholeNumber(0, 1e9))
    .option("--step <name>", "only this step")
    .option("--attempt <number>", "only this attempt, from 1", wholeNumber(1, 1e6))
    .option("--index <number>", "only this index, from 0", wholeNumber(0, 1e6))
    .action(async (name, flags) => finish("logs", (await import("../commands/logs.js")).logs(name, flags)));

  command("history", "List finished runs from the archive, latest first")
    .argument("[errand]", "only this errand's")
    .option(...everywhere)
    .option(...SERVER_FLAG)
    .option("--since <time>", "only those that finished since a time, or within a duration such as 7d", pastInstant)
    .addOption(new Option("--phase <phase>", "only those that ended so").choices(ENDINGS))
    .option("--by <user>", "only those that this user asked for")
    .option("--search <words>", "only those with these words in their message, parameters or results")
    .option("--limit <runs>", "how many at most", wholeNumber(1, 100_000), 50)
    .addOption(outputOption())
    .action(async (name, flags) => finish("history", (await import("../commands/history.js")).history(name, flags)));

  command("next", "Show the coming slots of a schedule, or of all")
    .argument("[errand]", "one errand")
    .option(...everywhere)
    .option("-c, --count <slots>", "how many", wholeNumber(1, 1000), 10)
    .addOption(outputOption())
    .action(async (name, flags) => finish("next", (await import("../commands/next.js")).next(name, flags)));

  command("graph", "Draw errands and the Secrets and ConfigMaps between them")
    .argument("[errand]", "only what flows into and out of this one")
    .option(...everywhere)
    .addOption(outputOption("mermaid"))
    .action(async (name, flags) => finish("graph", (await import("../commands/graph.js")).graph(name, flags)));
}
