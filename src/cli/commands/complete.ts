/** Answers a shell, or kubectl, in the protocol of Cobra: a choice on each line, then a colon and a directive. */
import type { Command, Option } from "commander";
import { findDefinition, nameIn, readable } from "../../client/find.js";
import { namespaces } from "../../kube/objects.js";
import { inCluster } from "../connect/cluster.js";
import { type ClusterFlags, inSession } from "../connect/session.js";
import { withCommandFirst } from "../program/arguments.js";
import { printLines } from "../terminal/print.js";

const DIRECTIVE = { files: ":0", complete: ":4", noSpace: ":6" } as const;

type Choices = readonly string[] | "files";

export async function complete(program: Command, words: readonly string[]): Promise<void> {
  const partial = words.at(-1) ?? "";
  const choices = await choicesFor(program, withCommandFirst(words.slice(0, -1)), partial).catch((): Choices => []);
  if (choices === "files") return printLines([DIRECTIVE.files]);
  const matching = [...new Set(choices)].filter((choice) => choice.startsWith(partial));
  return printLines([...matching, matching[0]?.endsWith("=") ? DIRECTIVE.noSpace : DIRECTIVE.complete]);
}

async function choicesFor(program: Command, [first, ...rest]: readonly string[], partial: string): Promise<Choices> {
  const command = program.commands.find((it) => [it.name(), ...it.aliases()].includes(first ?? ""));
  if (!command) {
    const visible = program.createHelp().visibleCommands(program);
    return visible.map((it) => `${it.name()}\t${it.description()}`);
  }
  const { flags, operands, open } = read(command, rest);
  if (open) return valuesFor(open, flags, operands[0]);
  if (partial.startsWith("-")) return command.options.map(({ long, description }) => `${long}\t${description}`);
  const last = command.registeredArguments.at(-1);
  const argument = last?.variadic ? last : command.registeredArguments[operands.length];
  if (!argument || argument.argChoices) return argument?.argChoices ?? [];
  return ["errand", "name"].includes(argument.name()) ? namesFor(flags, argument.name() === "name") : "files";
}

/** `open` is the flag that still lacks its value. */
function read(command: Command, words: readonly string[]): { flags: ClusterFlags; operands: string[]; open?: Option } {
  const flags: Record<string, string> = {};
  const operands: string[] = [];
  let open: Option | undefined;
  // Bash splits `--namespace=prod` into three words.
  for (const word of words.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : word))) {
    if (word === "=") continue;
    if (open) flags[open.attributeName()] = word;
    else if (!word.startsWith("-")) operands.push(word);
    open = open
      ? undefined
      : command.options.find(({ short, long, required }) => required && [short, long].includes(word));
  }
  return { flags, operands, open };
}

async function valuesFor(option: Option, flags: ClusterFlags, errand: string | undefined): Promise<Choices> {
  if (option.argChoices) return option.argChoices;
  if (/<(file|folder)>/.test(option.flags)) return "files";
  if (option.long === "--namespace") {
    const all = await inSession(flags, ({ client }) => client.list(namespaces, { metadataOnly: true }));
    return all.map(({ metadata }) => metadata.name);
  }
  if (option.long !== "--parameter" || !errand) return [];
  return inCluster(flags, async (cluster) => {
    const found = await findDefinition(cluster, nameIn(cluster, errand));
    return found.adapter.describe(readable(found)).parameters.map(({ name }) => `${name}=`);
  });
}

function namesFor(flags: ClusterFlags, withRuns: boolean): Promise<Choices> {
  return inCluster(flags, async ({ client, adapters, namespace }) => {
    const resources = adapters.flatMap(({ definitions, dialect }) =>
      withRuns ? [definitions, dialect.runs.resource] : definitions,
    );
    const lists = await Promise.allSettled(resources.map((it) => client.list(it, { namespace, metadataOnly: true })));
    return lists
      .flatMap((list) => (list.status === "fulfilled" ? list.value : []))
      .map(({ metadata }) => metadata.name);
  });
}
