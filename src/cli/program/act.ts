/** The commands that start and stop work. Each loads its code when it is called. */
import { type Command, Option } from "commander";
import { SECOND } from "../../model/time.js";
import { SERVER_FLAG, withClusterFlags } from "../connect/session.js";
import {
  addAssignment,
  addFileAssignment,
  duration,
  durationOfAtLeast,
  futureInstant,
  outputOption,
  pastBound,
  wholeNumber,
} from "./arguments.js";
import { finish } from "./command.js";

function withWaitFlags(command: Command): Command {
  return command
    .addOption(new Option("--logs", "wait, and print the log of each attempt").conflicts("output"))
    .addOption(new Option("--result <name>", "wait, and print only this result").conflicts(["output", "logs"]))
    .option("--timeout <duration>", "wait at most this long, then exit 1; the run goes on", duration)
    .addOption(outputOption());
}

function withRequestFlags(command: Command): Command {
  return command
    .option("-p, --parameter <NAME=VALUE>", "a parameter's value; repeat it for more", addAssignment)
    .option(
      "--parameter-file <NAME=FILE>",
      "one value from a file, or - for standard input; for secrets",
      addFileAssignment,
    )
    .option("--params-file <file>", "values from a YAML, JSON or .env file, or - for standard input")
    .option("--note <text>", "why, for those who see the run")
    .option("--override-freeze", "start during a freeze");
}

function withRunFlags(command: Command): Command {
  return withWaitFlags(
    withRequestFlags(command)
      .option("--at <time>", "start later: 2027-01-31T09:00Z, or 2h from now", futureInstant)
      .option("--key <text>", "requests with one key make one run; a repeat follows the first")
      .option("--wait", "wait for the run, and exit 1 unless it succeeds; interrupting does not cancel it"),
  );
}

function withSelection(command: Command): Command {
  return command
    .argument("[errand]", "one errand")
    .option("-l, --selector <labels>", "the errands with these labels, as in kubectl")
    .option("-A, --all-namespaces", "in every namespace; without -l, every errand there");
}

function withPodFlags(command: Command): Command {
  return command
    .option("--image <image>", "for the pod, where the run's own image has no shell or tar")
    .option("--timeout <duration>", "end the pod after this long (default: 1h)", durationOfAtLeast(SECOND));
}

export function registerAct(program: Command): void {
  const command = (name: string, description: string): Command =>
    withClusterFlags(program.command(name).description(description));
  const linked = (name: string, description: string): Command => command(name, description).option(...SERVER_FLAG);

  withRunFlags(linked("run", "Start a run, and print its name"))
    .argument("[errand]", "what to run")
    .option("-f, --filename <file>", "apply this file first, and run its errand")
    .option("--scratch", "with -f: apply and run a copy, NAME-scratch, without triggers or outputs")
    .action(async (name, flags) => finish("run", (await import("../commands/run.js")).run(name, flags)));

  withRunFlags(linked("rerun", "Start a new run with an earlier one's parameters"))
    .argument("<name>", "a run, or an errand for its latest run")
    .option("--failed", "carry on from a failed run: the steps and indexes that succeeded are not run again")
    .option(
      "--redo <step>",
      "with --failed: run this step again, and those that need it; repeat it for more, or give none",
      (text, given: readonly string[] = []) => [...given, ...text.split(",").map((name) => name.trim())],
    )
    .action(async (name, flags) => finish("rerun", (await import("../commands/run.js")).rerun(name, flags)));

  withWaitFlags(linked("wait", "Wait for a run or an errand, and exit 1 as soon as it fails"))
    .argument("<name>", "a run, or an errand to wait until nothing of it or of its upstreams is running or due")
    .action(async (name, flags) => finish("wait", (await import("../commands/wait.js")).wait(name, flags)));

  linked("cancel", "Stop a run")
    .argument("<name>", "a run, or an errand for its unfinished run")
    .option("--all", "cancel every unfinished run of the errand")
    .action(async (name, flags) => finish("cancel", (await import("../commands/control.js")).cancel(name, flags)));

  linked("approve", "Show what a waiting run will do, and approve it")
    .argument("<run>", "what to approve")
    .option("-y, --yes", "do not ask, even in a terminal")
    .option("--digest <digest>", "approve only if it still has this digest")
    .action(async (name, flags) => finish("approve", (await import("../commands/approve.js")).approve(name, flags)));

  linked("reject", "Skip a run that waits for approval")
    .argument("<run>", "what to reject")
    .action(async (name, flags) => finish("reject", (await import("../commands/approve.js")).reject(name, flags)));

  withSelection(command("suspend", "Stop an errand's triggers; asking for a run still works"))
    .option("--until <time>", "resume by itself: 2027-01-31T09:00Z, or 2h from now", futureInstant)
    .action(async (name, flags) =>
      finish("suspend", (await import("../commands/control.js")).suspend(name, true, flags)),
    );

  withSelection(command("resume", "Let a suspended errand's triggers fire again")).action(async (name, flags) =>
    finish("resume", (await import("../commands/control.js")).suspend(name, false, flags)),
  );

  withRequestFlags(command("backfill", "List a schedule's past slots, and run those that have not succeeded"))
    .argument("<errand>", "whose slots")
    .requiredOption(
      "--from <time>",
      "the first: a day in the schedule's zone, 2027-01-01T00:00Z, or 7d (ago)",
      pastBound,
    )
    .option("--to <time>", "the last, included; now by default", pastBound)
    .option("--again", "pass over none")
    .addOption(
      new Option("--unknown <choice>", "for slots that are older than the record")
        .choices(["run", "skip"])
        .conflicts("again"),
    )
    .option("--apply", "make the runs; without it nothing is changed")
    .addOption(outputOption())
    .action(async (name, flags) => finish("backfill", (await import("../commands/backfill.js")).backfill(name, flags)));

  withPodFlags(command("debug", "Open a shell in a copy of a failed attempt's pod"))
    .argument("<name>", "a run, or an errand for its latest run")
    .argument("[command...]", "after --, what to run in place of the shell")
    .option("--step <name>", "an attempt of this step")
    .option("--attempt <number>", "this attempt, from 1", wholeNumber(1, 1e6))
    .option("--index <number>", "an attempt of this index, from 0", wholeNumber(0, 1e6))
    .option("-c, --container <name>", "this container (default: the one that failed)")
    .action(async (name, words, flags) =>
      finish("debug", (await import("../commands/debug.js")).debug(name, words, flags)),
    );

  withPodFlags(command("cp", "Copy a file or a folder out of a run's workspace"))
    .argument("<run:path>", "a run, or an errand for its latest run, and a path in the workspace")
    .argument("<dest>", "where to put it, or - for standard output")
    .action(async (source, dest, flags) => finish("cp", (await import("../commands/cp.js")).cp(source, dest, flags)));

  command("ungate", "Free the pods that wait for a migration while no operator runs")
    .argument("<workload>", "such as deployment/api")
    .option("--apply", "free them; without it nothing is changed")
    .option("--force", "also those whose key has not succeeded")
    .addOption(outputOption())
    .action(async (name, flags) => finish("ungate", (await import("../commands/ungate.js")).ungate(name, flags)));
}
