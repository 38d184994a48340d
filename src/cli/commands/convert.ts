import { UserError } from "../../client/errors.js";
import { count, sentence, series } from "../../client/words.js";
import { CONVERTIBLE_KINDS, type Converted, convertAll } from "../../migrate/convert/conversion.js";
import type { Instant } from "../../model/time.js";
import { errorsIn, findingLines, inspectFiles } from "../files/manifests.js";
import { type DataFormat, EXIT, type ExitCode } from "../program/command.js";
import { notesOf, type SharedNote } from "../render/table.js";
import { printData, toYaml } from "../terminal/data.js";
import { render, say, styled, write } from "../terminal/print.js";

interface ConvertFlags {
  readonly namespace?: string;
  readonly cutover?: Instant;
  readonly skipRefused?: boolean;
  readonly output?: DataFormat;
}

/** Unless told otherwise it prints all or nothing, since its output is often piped to kubectl. */
export async function convert(
  paths: readonly string[],
  { namespace, cutover, skipRefused, output }: ConvertFlags,
): Promise<ExitCode> {
  const inspection = await inspectFiles(paths, namespace);
  const { converted, leftOut, refused, ...result } = convertAll(inspection, cutover);
  const findings = [...inspection.findings, ...result.findings];
  for (const line of findingLines(findings)) say(line);
  // What cannot be read at all may hold anything, so it is never skipped.
  const canSkip = converted.length > 0 && errorsIn(findings.filter(({ object }) => !object)) === 0;
  if (errorsIn(findings) > 0 && !(canSkip && skipRefused)) {
    if (canSkip) say(`Nothing was printed. --skip-refused prints the other ${count(converted.length, "Errand")}.`);
    return EXIT.badInput;
  }
  if (converted.length === 0) {
    const kinds = CONVERTIBLE_KINDS.map((it) => `${it}s`);
    throw new UserError(`nothing to convert in ${series(leftOut, "and")}. It takes ${series(kinds, "and")}`);
  }

  const notes = notesOf(converted);
  if (output === "json")
    await printData({ apiVersion: "v1", kind: "List", items: converted.map(({ errand }) => errand) }, output);
  else await write(await withComments(converted, notes));
  // On a screen, the comments have just said it.
  if (output === "json" || !process.stdout.isTTY) {
    for (const { about, text } of notes)
      say([styled("yellow", `${series([...new Set(about)], "and")}: `), sentence(text)]);
  }
  const summary = [
    `Converted ${count(converted.length, "object")}`,
    ...(refused.length > 0 ? [`refused ${series(refused, "and")}`] : []),
    ...(leftOut.length > 0 ? [`left out ${series(leftOut, "and")}`] : []),
  ];
  say(styled("dim", summary.join("; ")));
  return EXIT.success;
}

/** A note on several Errands stands once, at the top. Any other stands above its Errand. */
async function withComments(converted: readonly Converted[], notes: readonly SharedNote[]): Promise<string> {
  const shared = notes.filter(({ about }) => about.length > 1);
  const head = shared.map(({ about, text }) => {
    const subjects = about.length === converted.length ? `All ${about.length}` : [...new Set(about)].join(", ");
    return `${subjects}: ${sentence(text)}`;
  });
  const documents = converted.map(async ({ from, errand, notes: all }) => {
    const own = all.filter((note) => !shared.some(({ text }) => text === note));
    return comments([`Converted from ${from}.`, ...own.map((note) => `- ${sentence(note)}`)]) + (await toYaml(errand));
  });
  return (head.length > 0 ? `${comments(head)}\n` : "") + (await Promise.all(documents)).join("---\n");
}

function comments(lines: readonly string[]): string {
  // YAML 1.1 also ends a comment at these separators.
  return lines.map((text) => `# ${render(text, false).replace(/[\u2028\u2029]/g, " ")}\n`).join("");
}
