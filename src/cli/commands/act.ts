/** The commands that start and stop work. Each loads its code when it is called. */
import { type Command, Option } from "commander";
import { addAssignment, duration, futureInstant, outputOption } from "../arguments.js";
import { finish } from "../failure.js";
import { withClusterFlags } from "../session.js";

function withWaitFlags(command: Command): Command {
  return command
    .addOption(new Option("--logs", "wait, and print the log of each attempt").conflicts("output"))
    .addOption(new Option("--result <name>", "wait, and print only this result").conflicts(["output", "logs"]))
    .option("--timeout <duration>", "wait at most this long, then exit 1; the run goes on", duration)
    .addOption(outputOption());
}

function withRunFlags(command: Command): Command {
  return withWaitFlags(
    command
      .option("-p, --parameter <NAME=VALUE>", "a parameter's value; repeat it for more", addAssignment)
      .option("--params-file <file>", "values from a YAML, JSON or .env file, or - for standard input")
      .option("--at <time>", "start later: 2027-01-31T09:00Z, or 2h from now", futureInstant)
      .option("--note <text>", "why, for those who see the run")
      .option("--wait", "wait for the run, and exit 1 unless it succeeds; interrupting does not cancel it"),
  );
}

export function registerAct(program: Command): void {
  const command = (name: string, description: string): Command =>
    withClusterFlags(program.command(name).description(description));

  withRunFlags(command("run", "Start a run, and print its name"))
    .argument("<errand>", "what to run")
    .action(async (name, flags) => finish("run", (await import("../run.js")).run(name, flags)));

  withRunFlags(command("rerun", "Start a new run with an earlier one's parameters"))
    .argument("<name>", "a run, or an errand for its latest run")
    .option("--failed", "carry on from a failed run: the steps and indexes that succeeded are not run again")
    .action(async (name, flags) => finish("rerun", (await import("../run.js")).rerun(name, flags)));

  withWaitFlags(command("wait", "Wait for a run or an errand, and exit 1 as soon as it fails"))
    .argument("<name>", "a run, or an errand to wait until nothing of it or of its upstreams is running or due")
    .action(async (name, flags) => finish("wait", (await import("../wait.js")).wait(name, flags)));

  command("cancel", "Stop a run")
    .argument("<name>", "a run, or an errand for its unfinished run")
    .option("--all", "cancel every unfinished run of the errand")
    .action(async (name, flags) => finish("cancel", (await import("../control.js")).cancel(name, flags)));

  command("suspend", "Stop an errand's triggers; asking for a run still works")
    .argument("<errand>", "what to suspend")
    .action(async (name, flags) => finish("suspend", (await import("../control.js")).suspend(name, true, flags)));

  command("resume", "Let a suspended errand's triggers fire again")
    .argument("<errand>", "what to resume")
    .action(async (name, flags) => finish("resume", (await import("../control.js")).suspend(name, false, flags)));
}
