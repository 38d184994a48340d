import { once } from "node:events";
import type { Command } from "commander";
import type { DashboardOptions } from "../../server/local.js";
import { withClusterFlags } from "../connect/session.js";
import { port } from "../program/arguments.js";
import { EXIT, type ExitCode, finish } from "../program/command.js";
import { print, say } from "../terminal/print.js";

export function registerUi(program: Command): void {
  const command = program
    .command("ui")
    .description("Serve the dashboard on this machine, with your own credentials")
    .option("-A, --all-namespaces", "show every namespace")
    .option("--port <number>", "the port of 127.0.0.1, or 0 for any (default: 7373 if it is free)", port);
  withClusterFlags(command).action((flags: DashboardOptions) => finish("ui", serve(flags)));
}

async function serve(flags: DashboardOptions): Promise<ExitCode> {
  const { startDashboard } = await import("../../server/local.js");
  const { url, stop } = await startDashboard(flags);
  const interrupted = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
  say("Open this address, and keep it to yourself: it acts as you. Ctrl-C stops the dashboard.");
  await print(url);
  await interrupted;
  stop();
  return EXIT.success;
}
