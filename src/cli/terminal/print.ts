import { styleText } from "node:util";
import { batched } from "../../client/batched.js";

// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour sequence starts with one
const COLOUR = /\x1b\[[\d;:]*m/g;
/** Controls move the cursor, retitle the window or fill the clipboard; direction marks reorder what is shown. */
const UNSAFE = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

/** Text from the cluster, made safe to print: colours are dropped, and other controls are spelled out. */
export function harmless(text: string): string {
  if (!/[^ -~]/.test(text)) return text;
  return text.replace(COLOUR, "").replace(UNSAFE, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** Quoted JSON or YAML with the same controls as escapes, which leaves its meaning as it is. */
export function escapeControls(quoted: string): string {
  return quoted.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "blue" | "magenta" | "cyan";

/** Styles travel beside the text, so that no text can bring its own. */
export type Text = string | { readonly style: Style; readonly text: string } | readonly Text[];

export function styled(style: Style, text: string): Text {
  return { style, text };
}

export function hasColour(stream: { isTTY?: boolean }, env: NodeJS.ProcessEnv = process.env): boolean {
  return stream.isTTY === true && !env.NO_COLOR && env.TERM !== "dumb";
}

/** Someone is there to answer a question. */
export function isInteractive(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Safe to print, on one line, and no longer than `width`. */
export function render(text: Text, colour: boolean, width = Infinity): string {
  const pieces = piecesOf(text);
  let room = pieces.reduce((sum, { text }) => sum + text.length, 0) > width ? width - 1 : Infinity;
  const ellipsis = room === Infinity ? "" : "…";
  const shown = pieces.map(({ style, text }) => {
    const kept = text.slice(0, Math.max(0, room));
    room -= text.length;
    return colour && style && kept ? styleText(style, kept, { validateStream: false }) : kept;
  });
  return shown.join("") + ellipsis;
}

function piecesOf(text: Text): { style?: Style; text: string }[] {
  const flat = (raw: string): string => harmless(raw.includes("\n") ? raw.replace(/[ \t]?\n\s*/g, " ") : raw);
  if (typeof text === "string") return [{ text: flat(text) }];
  return "style" in text ? [{ style: text.style, text: flat(text.text) }] : text.flatMap(piecesOf);
}

/** One line for people, on standard error so that standard output stays fit for pipes. */
export function say(message: Text): void {
  void logLines.flush();
  process.stderr.write(`${render(message, hasColour(process.stderr)).trimEnd()}\n`);
}

/** One line of standard output. */
export function print(line: Text): Promise<void> {
  return write(`${render(line, hasColour(process.stdout))}\n`);
}

const logLines = batched(writeNow);

/** One of very many lines. It is written by the next turn of the event loop, and before any other output. */
export function printLogLine(line: Text): Promise<void> | undefined {
  return logLines.write(`${render(line, hasColour(process.stdout))}\n`);
}

export function printLines(lines: readonly Text[]): Promise<void> {
  const colour = hasColour(process.stdout);
  return write(lines.map((line) => `${render(line, colour).trimEnd()}\n`).join(""));
}

/** A value that a program may read. A pipe gets it exactly, and a terminal nothing that it would obey. */
export function printValue(value: string): Promise<void> {
  return process.stdout.isTTY ? printLines(value.split("\n")) : write(`${value}\n`);
}

/** For text that is already safe. Resolves once it is written, so that a slow reader slows the writer. */
export function write(text: string): Promise<void> {
  void logLines.flush();
  return writeNow(text);
}

function writeNow(text: string): Promise<void> {
  // A reader that has gone, such as `head`, must not change the exit code.
  if (process.stdout.listenerCount("error") === 0) process.stdout.on("error", () => {});
  return new Promise((resolve) => process.stdout.write(text, () => resolve()));
}
