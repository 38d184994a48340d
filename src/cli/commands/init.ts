import { Argument, type Command, InvalidArgumentError } from "commander";
import { isDnsLabel } from "../../model/names.js";
import { STARTERS, type StarterName, starter } from "../manual/starters.js";
import { write } from "../terminal/print.js";

export function registerInit(program: Command): void {
  const tasks = Object.entries(STARTERS).map(([task, { summary }]) => `  ${task.padEnd(11)}${summary}`);
  program
    .command("init")
    .description("Print a commented manifest to start from")
    .addArgument(new Argument("[task]", "what it is for").choices(Object.keys(STARTERS)).default("hello"))
    .argument("[name]", "the errand's name (default: the task's)", errandName)
    .addHelpText("after", ["", "Tasks:", ...tasks, "", "Example:", "  errand init backup > backup.yaml"].join("\n"))
    .action((task: StarterName, name?: string) => write(starter(task, name)));
}

/** Narrower than Kubernetes asks, since the name also goes into a script, a Secret's name and a scheduling gate. */
function errandName(text: string): string {
  if (isDnsLabel(text)) return text;
  throw new InvalidArgumentError("Use up to 63 lower-case letters and digits, with hyphens between them.");
}
