/** Output for programs. */
import type { DataFormat } from "../program/command.js";
import { escapeControls, harmless, write } from "./print.js";

/** With `streaming`, JSON takes one line and YAML starts with `---`. */
export async function printData(value: unknown, format: DataFormat, streaming = false): Promise<void> {
  if (format === "json")
    return write(`${escapeControls(JSON.stringify(value, undefined, streaming ? undefined : 2))}\n`);
  return write(`${streaming ? "---\n" : ""}${await toYaml(value)}`);
}

/** Quoted so that YAML 1.1, which kubectl reads, and 1.2 give the same values. */
export async function toYaml(value: unknown): Promise<string> {
  const { Document, visit } = (await import("yaml")).default;
  const document = new Document(value, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, scalar) {
      const { value } = scalar;
      if (typeof value === "string" && (harmless(value) !== value || /[\u2028\u2029]|^(<<|=)$/.test(value)))
        scalar.type = "QUOTE_DOUBLE";
    },
  });
  return escapeControls(document.toString({ lineWidth: 0 }))
    .replaceAll("\u2028", "\\L")
    .replaceAll("\u2029", "\\P");
}
