#!/usr/bin/env node
import { basename } from "node:path";
import { Command } from "commander";
import { withCommandFirst } from "./program/arguments.js";
import { EXIT } from "./program/command.js";

const calledAs = basename(process.argv[1] ?? "");
const program = new Command(calledAs === "kubectl-errand" ? "kubectl errand" : "errand")
  .description("Run work that runs and ends on Kubernetes")
  .helpCommand(false)
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? EXIT.success : EXIT.badInput));

// The collector holds a task back while it starts, so it loads no other command.
if (process.argv[2] !== "collect") {
  program.commandsGroup("Look:");
  (await import("./program/look.js")).registerLook(program);
  (await import("./commands/ui.js")).registerUi(program);

  program.commandsGroup("Act:");
  (await import("./program/act.js")).registerAct(program);

  program.commandsGroup("Files, with no cluster:");
  (await import("./commands/init.js")).registerInit(program);
  (await import("./program/offline.js")).registerOffline(program);

  program.commandsGroup("Set up:");
  (await import("./program/setup.js")).registerVersion(program);
  (await import("./commands/dev.js")).registerDev(program);
  (await import("./program/setup.js")).registerMove(program);
  (await import("./program/completion.js")).registerCompletion(program);
  (await import("./commands/operator.js")).registerOperator(program);
  (await import("./commands/server.js")).registerServer(program);
  (await import("./program/setup.js")).registerNotify(program);
}
(await import("./commands/collect.js")).registerCollect(program);
(await import("./manual/pages.js")).pointToManual(program);

// kubectl asks a program of this name to complete `kubectl errand`.
const implied = calledAs === "kubectl_complete-errand" ? ["__complete"] : [];
await program.parseAsync([...implied, ...withCommandFirst(process.argv.slice(2))], { from: "user" });
