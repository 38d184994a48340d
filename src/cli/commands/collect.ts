import { type Command, InvalidArgumentError, Option } from "commander";

interface CollectFlags {
  readonly root: string;
  readonly path?: string[];
  readonly folder?: string[];
  readonly publicKey?: string;
  readonly podUid: string;
  readonly terminationLog: string;
  readonly awaitReady?: number;
  readonly prepare?: boolean;
  readonly taskEnded?: string;
  readonly launcher?: string;
}

export function registerCollect(program: Command): void {
  program
    .command("collect")
    .description("Seal a task's output files when it ends (the operator adds it to pods)")
    .option("--root <folder>", "where the output volumes are mounted", "/errand/output")
    .option("--path <path...>", "a file or folder under the root to collect")
    .option("--folder <path...>", "a folder under the root to make for the task, and collect")
    .addOption(new Option("--public-key <base64>", "the operator's sealing key").env("ERRAND_PUBLIC_KEY"))
    .addOption(new Option("--pod-uid <uid>", "the UID of this pod").env("ERRAND_POD_UID").makeOptionMandatory())
    .option("--termination-log <file>", "the container's termination message", "/dev/termination-log")
    .option("--task-ended <file>", "collect once this file has content, and not only at SIGTERM")
    .option("--launcher <folder>", "collect once a script's launcher has marked its end in this folder")
    .option("--prepare", "only make the folders")
    .option(
      "--await-ready <seconds>",
      "only wait, at most this long, until this pod's collector is ready",
      wholeSeconds,
    )
    .action((flags: CollectFlags) =>
      collect(flags).catch((error: Error) => {
        process.stderr.write(`errand collect: ${error.message}\n`);
        process.exitCode = 1;
      }),
    );
}

/** The hook and the sidecar run side by side in one small container, so each loads only its own code. */
async function collect({
  awaitReady: seconds,
  path = [],
  folder = [],
  publicKey = "",
  ...flags
}: CollectFlags): Promise<void> {
  if (seconds === undefined) {
    const collector = await import("../../outputs/collector/collect.js");
    return collector.collect({ ...flags, paths: path, folders: folder, publicKey });
  }
  const { awaitReady } = await import("../../outputs/collector/readiness.js");
  if (!(await awaitReady(flags.podUid, seconds * 1000))) {
    throw new Error(`the collector was not ready within ${seconds} s; see its log`);
  }
}

function wholeSeconds(text: string): number {
  if (!/^\d{1,4}$/.test(text)) throw new InvalidArgumentError("Give a whole number of seconds, up to 9999.");
  return Number(text);
}
