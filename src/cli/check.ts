import { count } from "../client/words.js";
import type { DataFormat } from "./commands/flags.js";
import { printData } from "./data.js";
import { EXIT, type ExitCode } from "./failure.js";
import { errorsIn, findingLines, inspectFiles } from "./manifests/manifests.js";
import { sign } from "./render/marks.js";
import { printLines, styled } from "./terminal.js";

export async function check(paths: readonly string[], { output }: { readonly output?: DataFormat }): Promise<ExitCode> {
  const { entries, findings } = await inspectFiles(paths);
  const errors = errorsIn(findings);
  const checked = entries.filter(({ kind }) => kind).length;
  const skipped = entries.length - checked;
  const verdict = [
    sign(errors > 0 ? "Failed" : "Succeeded"),
    ` ${count(checked, "object")} checked, ${errors > 0 ? count(errors, "error") : "no errors"}`,
    findings.length > errors ? `, ${count(findings.length - errors, "warning")}` : "",
    skipped > 0 && errors === 0 ? styled("dim", `; ${skipped} of other kinds passed over`) : "",
  ];
  await (output ? printData({ checked, skipped, findings }, output) : printLines([...findingLines(findings), verdict]));
  return errors > 0 ? EXIT.badInput : EXIT.success;
}
