/** Reads a page of the manual as what its reader does, and should see. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { type Exit, type ProcessOptions, startProcess } from "./process.js";
import { until } from "./until.js";

export type Instruction =
  | { readonly kind: "save"; readonly file: string; readonly text: string }
  | { readonly kind: "type"; readonly command: string; readonly code: number; readonly shown: readonly string[] };

/** The pages under docs/tasks that need Helm and a real kubelet. */
export const INSTALLING = ["install.md", "upgrade.md", "uninstall.md"];

/** A `yaml` block that begins `# NAME.yaml` is saved, and a `console` block typed. An `sh` block is typed if asked. */
export function instructionsOf(page: string, { withSh = false } = {}): Instruction[] {
  return [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, language, text = ""]): Instruction[] => {
    const file = /^# (\S+\.yaml)\n/.exec(text)?.[1];
    if (language === "yaml" && file) return [{ kind: "save", file, text }];
    if (language === "sh" && withSh) {
      const commands = text.trimEnd().split(/(?<!\\)\n/);
      return commands.map((command) => ({ kind: "type", command, code: 0, shown: [] }));
    }
    if (language !== "console") return [];
    const [, ...exchanges] = text.split(/^\$ /m);
    return exchanges.map((exchange) => {
      const [command = "", ...shown] = exchange.split("\n");
      return { kind: "type", command, code: Number(/# exits (\d+)$/.exec(command)?.[1] ?? 0), shown };
    });
  });
}

/** Where the reader's shell is. */
export type Reader = ProcessOptions & { readonly cwd: string };

export function type(reader: Reader, command: string): Promise<Exit> {
  return startProcess("bash", ["-o", "pipefail", "-c", `{ ${command}\n} 2>&1`], reader).exited;
}

/** A reader is slower than the operator, so these may be typed again until they show what the page does. */
const ONLY_LOOKS = /^(errand (why|list|get|logs|next|graph)|kubectl (get|auth)) /;

export async function follow(reader: Reader, instructions: readonly Instruction[]): Promise<void> {
  for (const instruction of instructions) {
    if (instruction.kind === "save") {
      await writeFile(join(reader.cwd, instruction.file), instruction.text);
      continue;
    }
    const { command, code, shown } = instruction;
    const check = (exit: Exit): void => {
      const seen = { code: exit.code, missing: missingLine(shown, exit.stdout) };
      expect(seen, `$ ${command}\n${exit.stdout}`).toEqual({ code, missing: undefined });
    };
    if (ONLY_LOOKS.test(command)) await until(() => type(reader, command), check);
    else check(await type(reader, command));
  }
}

/** Times, spans and the random part of a run's name. */
const VARYING = [
  /\d{4}-\d\d-\d\dT[\d:.]+Z/g,
  /\w{3} \d\d \w{3} \d{4}|\d\d:\d\d(:\d\d)?/g,
  /(?<=-)[0-9a-f]{6,8}\b/g,
  /<?\b(\d+[dhms])+\b/g,
];

function steady(line: string): string {
  return VARYING.reduce((text, pattern) => text.replace(pattern, "_"), line)
    .replace(/\s+/g, " ")
    .trim();
}

/** The first line that a page shows and the output lacks. A page may leave lines out, but not reorder them. */
export function missingLine(shown: readonly string[], output: string): string | undefined {
  const lines = output.split("\n").map(steady);
  let position = 0;
  return shown.filter(steady).find((line) => {
    position = lines.indexOf(steady(line), position) + 1;
    return position === 0;
  });
}
