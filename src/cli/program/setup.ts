/** `version`, `notify`, and the commands for moving to Errand and away from it, which only report unless given --apply. */
import { Argument, type Command } from "commander";
import { VERSION } from "../../model/version.js";
import { FOREIGN_DIALECTS } from "../../registry.js";
import { withKubeconfigFlags } from "../connect/session.js";
import { atLeastOne, outputOption } from "./arguments.js";
import { finish } from "./command.js";
import { dialectTakeoverFlags } from "./operator-flags.js";

const CRONJOB = "cronjob";

export function registerMove(program: Command): void {
  const command = (name: string, description: string): Command =>
    withKubeconfigFlags(
      program
        .command(name)
        .description(description)
        .option("--apply", "take the steps; without it nothing is changed")
        .option("--force", "take them even where a danger blocks that")
        .addOption(outputOption()),
    );

  const takeover = command("takeover", "Move CronJobs over, or replace an old operator, keeping running work")
    .addArgument(new Argument("<what>").choices([CRONJOB, ...FOREIGN_DIALECTS]))
    .argument("[name...]", "the CronJobs to move")
    .option("--all", "move every CronJob of the namespace")
    .option("-n, --namespace <name>", "the CronJobs' namespace (default: the context's)")
    .option("-A, --all-namespaces", "move the CronJobs of every namespace")
    .option("--undo", "hand the schedules back to the CronJobs")
    .action(async (what, names, flags) => {
      const { takeover, takeoverCronJobs } = await import("../commands/takeover.js");
      if (what === CRONJOB) return finish("takeover", takeoverCronJobs(names, flags), "takeover cronjob");
      return finish("takeover", takeover(what, names, flags));
    });
  for (const option of dialectTakeoverFlags()) takeover.addOption(option);

  command("release", "Remove the finalizers that an uninstalled operator left")
    .option("--namespaces <names>", "only in these, separated by commas", atLeastOne("namespace"))
    .action(async (flags) => finish("release", (await import("../commands/takeover.js")).release(flags)));
}

export function registerVersion(program: Command): void {
  program.version(VERSION, "--version", "print this program's version");
  const command = program
    .command("version")
    .description("Print the versions of this program and of the operator")
    .option("--client", "only this program's, with no cluster")
    .option("-n, --namespace <name>", "the operator's namespace (default: every install's)");
  withKubeconfigFlags(command)
    .addOption(outputOption())
    .action(async (flags) => finish("version", (await import("../commands/version.js")).version(flags)));
}

export function registerNotify(program: Command): void {
  program
    .command("notify")
    .description("Send one test message to a channel, with no cluster")
    .addArgument(new Argument("<action>", "what to do").choices(["test"]))
    .argument("<channel>", "its name in the file")
    .requiredOption("--channels <file>", "the operator's file of channels")
    .action(async (_action, channel, flags) =>
      finish("notify", (await import("../commands/notify.js")).testChannel(channel, flags)),
    );
}
