/** The files of channels and of senders. They hold secrets, so no message here quotes a value. */
import { isRecord } from "./json.js";
import { decodeText } from "./text.js";

export type Entry = Readonly<Record<string, unknown>>;

/** A YAML file that maps names to objects. Every scalar is text, so a password such as 0123 stays as it is written. */
export async function parseSettings(bytes: Uint8Array, noun: string): Promise<[name: string, entry: Entry][]> {
  const text = decodeText(bytes);
  if (text.kind === "invalid") throw new Error(text.why.message);
  const { parseDocument } = (await import("yaml")).default;
  const document = parseDocument(text.value.replace(/\r\n?/g, "\n"), { schema: "failsafe", merge: true });
  // The parser only warns of a tag, and drops it: `!abc def` would be the password `def`.
  const [fault] = [...document.errors, ...document.warnings];
  if (fault) {
    const cure = /[\t\u00a0]/.test(text.value)
      ? "Replace tabs and no-break spaces with spaces"
      : "Check its indentation and its quotes";
    throw new Error(`line ${fault.linePos?.[0].line} is not valid YAML (${fault.code}). ${cure}`);
  }
  let root: unknown;
  try {
    root = document.toJS() || {};
  } catch {
    throw new Error("it has an alias that cannot be resolved; put quotes around a value that starts with *");
  }
  if (!isRecord(root)) throw new Error(`it must map each ${noun}'s name to its settings`);
  return Object.entries(root).map(([name, entry]) => {
    if (isRecord(entry)) return [name, entry];
    throw new Error(`${isWord(name) ? name : `each ${noun}`} must be an object, with its settings indented under it`);
  });
}

export function refuseUnknownFields(name: string, entry: Entry, fields: readonly string[]): void {
  const unknown = Object.keys(entry).find((field) => !fields.includes(field));
  if (unknown === undefined) return;
  const subject = isWord(unknown) ? `${name}.${unknown}` : `${name} has a key that`;
  throw new Error(`${subject} is not a field; the fields are ${fields.join(", ")}`);
}

/** A URL or a secret that has lost its field's name reads as a key, and must not be quoted. */
function isWord(key: string): boolean {
  return /^[-_a-zA-Z]{1,15}$/.test(key);
}
