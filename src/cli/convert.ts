import { UserError } from "../client/errors.js";
import { count, sentence, series } from "../client/words.js";
import { DIALECTS, loadManifestKinds } from "../dialects/index.js";
import type { Instant } from "../model/time.js";
import type { DataFormat } from "./commands/flags.js";
import { printData, toYaml } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { type Converted, convertAll } from "./manifests/conversion.js";
import { errorsIn, findingLines, inspectFiles } from "./manifests/manifests.js";
import { render, say, styled, write } from "./terminal.js";

interface ConvertFlags {
  readonly namespace?: string;
  readonly cutover?: Instant;
  readonly output?: DataFormat;
}

/** It prints all or nothing, since its output is often piped to kubectl. */
export async function convert(
  paths: readonly string[],
  { namespace, cutover, output }: ConvertFlags,
): Promise<ExitCode> {
  const inspection = await inspectFiles(paths, namespace);
  const sound = errorsIn(inspection.findings) === 0 ? inspection : { ...inspection, entries: [] };
  const { converted, leftOut, ...result } = convertAll(sound, await loadManifestKinds(), cutover);
  const findings = [...inspection.findings, ...result.findings];
  for (const line of findingLines(findings)) say(line);
  if (errorsIn(findings) > 0) return EXIT.badInput;
  if (converted.length === 0) {
    const kinds = ["Job", "CronJob", ...DIALECTS.flatMap(({ converts }) => converts?.kind ?? [])].map((it) => `${it}s`);
    throw new UserError(`nothing to convert in ${series(leftOut, "and")}. It takes ${series(kinds, "and")}`);
  }

  if (output === "json")
    await printData({ apiVersion: "v1", kind: "List", items: converted.map(({ errand }) => errand) }, output);
  else await write((await Promise.all(converted.map(withComments))).join("---\n"));
  // On a screen, the comments have just said it.
  if (output === "json" || !process.stdout.isTTY) {
    for (const { from, notes } of converted)
      for (const note of notes) say([styled("yellow", `${from}: `), sentence(note)]);
  }
  say(
    styled(
      "dim",
      `Converted ${count(converted.length, "object")}${leftOut.length > 0 ? `; left out ${series(leftOut, "and")}` : ""}`,
    ),
  );
  return EXIT.success;
}

async function withComments({ from, errand, notes }: Converted): Promise<string> {
  const comments = [`Converted from ${from}.`, ...notes.map((note) => `- ${sentence(note)}`)];
  // YAML 1.1 also ends a comment at these separators.
  return (
    comments.map((text) => `# ${render(text, false).replace(/[\u2028\u2029]/g, " ")}\n`).join("") +
    (await toYaml(errand))
  );
}
