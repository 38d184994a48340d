import { createReadStream } from "node:fs";
import { UserError } from "../../client/errors.js";
import { hasCode, messageOf } from "../../kube/errors.js";
import { invalid, type Result } from "../../model/result.js";
import { decodeText } from "../../model/text.js";

export const MAX_MANIFEST_MIB = 16;
export const MAX_PARAMETERS_MIB = 1;
const STANDARD_INPUT = "-";

/** The text of a file, or of standard input, with Unix line ends. A refusal's message follows the file's name. */
export async function readText(path: string, limitMiB: number): Promise<Result<string>> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    // Counted while it is read: a pipe or a device has no size to ask for.
    for await (const chunk of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > limitMiB * 2 ** 20) return invalid("TooLarge", `it is over the limit of ${limitMiB} MiB. Split it`);
      chunks.push(chunk);
    }
  } catch (error) {
    return invalid("Unreadable", problemOf(error));
  }
  const text = decodeText(Buffer.concat(chunks));
  return text.kind === "ok" ? { ...text, value: text.value.replace(/\r\n?/g, "\n") } : text;
}

/** `readText` for a file that the command cannot do without. */
export async function requireText(path: string, limitMiB: number): Promise<string> {
  const text = await readText(path, limitMiB);
  if (text.kind === "invalid") throw new UserError(`${shownName(path)}: ${text.why.message}`);
  return text.value;
}

function problemOf(error: unknown): string {
  if (hasCode(error, "ENOENT", "ENOTDIR")) return "there is no such file. Check the path";
  if (hasCode(error, "EISDIR")) return "it is a folder. Name a file";
  return hasCode(error, "EACCES") ? "you may not read it. Check its permissions" : messageOf(error);
}

export function shownName(path: string): string {
  return path === STANDARD_INPUT ? "<stdin>" : path;
}
