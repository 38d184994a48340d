/// <reference types="vite/client" />
/** The pages of the manual that `npm run generate` writes, besides the field reference. */
import { readFileSync } from "node:fs";
import { type Argument, Command, type Option } from "commander";
import { isMap, isNode, isScalar, parseDocument, type YAMLMap } from "yaml";
import { pageOf } from "../../src/cli/manual/pages.js";
import { limitsPage } from "./limits.js";
import { page, table } from "./markdown.js";
import { REASONS } from "./reasons.js";

/** By path. */
export function manualPages(): Record<string, string> {
  return {
    "docs/reasons.md": reasonsPage(),
    "docs/limits.md": limitsPage(),
    "docs/flags.md": flagsPage(),
    "docs/values.md": valuesPage(),
  };
}

const code = (text: string): string => `\`${text.replaceAll("|", "\\|")}\``;
const prose = (text: string): string => text.replace(/[<*|$]/g, "\\$&");

function reasonsPage(): string {
  return page("Reasons", "scripts/manual/reasons.ts", [
    "A status gives a reason for programs and a message for people. `errand why NAME` prints the messages, and\n" +
      "`errand get RUN` a run's reason too. Where the last column is empty, there is nothing to do.",
    ...REASONS.flatMap(({ title, introduction, entries }) => {
      const head = ["Reason", "Meaning", ...(entries.some(([, , cure]) => cure) ? ["Cure"] : [])];
      const rows = entries.map(([reason, meaning, cure = ""]) => [code(reason), meaning, cure].slice(0, head.length));
      return [`## ${title}`, introduction, table(head, rows)];
    }),
  ]);
}

/** Loading main.ts would run the program, so the commands are taken from the modules that it calls. */
export function allCommands(): readonly Command[] {
  const modules = import.meta.glob<Record<string, unknown>>(
    ["../../src/cli/{commands,program}/*.ts", "!**/*.test.ts"],
    { eager: true },
  );
  const program = new Command("errand");
  for (const [name, value] of Object.entries(modules).flatMap(([, module]) => Object.entries(module))) {
    if (/^register[A-Z]/.test(name) && typeof value === "function") value(program);
  }
  const visible = program.helpCommand(false).createHelp().visibleCommands(program);
  return visible.toSorted((a, b) => a.name().localeCompare(b.name(), "en"));
}

function flagsPage(): string {
  const help = new Command().createHelp();
  const ofArgument = (argument: Argument): string[] => [
    code(argument.name()),
    prose(help.argumentDescription(argument)),
  ];
  const ofOption = (option: Option): string[] => [code(option.flags), prose(help.optionDescription(option))];
  return page("Commands and flags", "the commands in src/cli", [
    "What `errand COMMAND --help` prints. [Command line](cli.md) has the exit codes, the formats and how it connects.",
    ...allCommands().flatMap((command) => {
      const rows = [
        ...command.registeredArguments.map(ofArgument),
        ...command.options.filter(({ hidden }) => !hidden).map(ofOption),
      ];
      return [
        `## errand ${command.name()}`,
        `${prose(command.description())}. [More](${pageOf(command.name())}).`,
        ...(rows.length > 0 ? [table(["Argument or flag", "Meaning"], rows)] : []),
      ];
    }),
  ]);
}

function valuesPage(): string {
  const { contents } = parseDocument(readFileSync("chart/values.yaml", "utf8"));
  return page("Chart values", "chart/values.yaml", [
    "A misspelt value is refused. [Installing](install.md) says which to choose. One with no note has its usual meaning\n" +
      "in Kubernetes, or belongs with the one above it.",
    table(["Value", "Default", "Note"], isMap(contents) ? valueRows(contents, "") : []),
  ]);
}

function valueRows(map: YAMLMap, prefix: string): string[][] {
  return map.items.flatMap(({ key, value }, position) => {
    if (!isScalar(key)) return [];
    // The parser gives the comment above a map's first key to the map.
    const comment = key.commentBefore ?? (position === 0 ? map.commentBefore : "") ?? "";
    const note = prose(comment.replace(/\s+/g, " ").trim()).replace(/docs\/(\S+\.md)/g, "[$1]($1)");
    const path = `${prefix}${key.value}`;
    if (!isMap(value) || value.flow) return [[code(path), code(JSON.stringify(isNode(value) ? value : null)), note]];
    return [...(note ? [[code(path), "", note]] : []), ...valueRows(value, `${path}.`)];
  });
}
