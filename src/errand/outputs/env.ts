/** The usual .env readers pass over a line they do not understand and cut a password at `#`. This one does neither. */
import { doubtOfBare, doubtOfQuoted, PLACEHOLDER, PLACEHOLDER_CURE } from "./doubts.js";
import { Malformed, type Pair } from "./pair.js";

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\", $: "$", "`": "`" };
const BLANKS = /[^\S\n]*/y;
/** A full line from `base64` or `openssl`, which wrap at these widths. */
const WRAPPED_BASE64 = /^(?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{76})$/;

class Scanner {
  readonly text: string;
  offset = 0;

  constructor(text: string) {
    this.text = text;
  }

  get atEnd(): boolean {
    return this.offset >= this.text.length;
  }

  /** Moves past what a sticky pattern matches here, if it does. */
  take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.offset;
    const match = pattern.exec(this.text)?.[0];
    this.offset += match?.length ?? 0;
    return match;
  }

  /** Moves past a double-quoted string, if a whole one starts here, and gives it with its quotes and escapes. */
  takeDoubleQuoted(): string | undefined {
    return this.take(/"[^"\\]*(?:\\.[^"\\]*)*"/sy);
  }
}

export function* envPairs(text: string): Generator<Pair> {
  const scanner = new Scanner(text);
  let wrappedUntil: number | undefined;
  while (!scanner.atEnd) {
    if (scanner.take(/\s+|#[^\n]*/y)) continue;
    const { offset } = scanner;
    // Read as a key, the padded end of such a value would cut it short and be shown in the run's status.
    if (wrappedUntil === offset - 1 && isBase64Tail(scanner)) {
      throw new Malformed(offset, "it looks like the rest of the value above. Quote that value, or use `base64 -w0`.");
    }
    const key = assignment(scanner);
    const gap = scanner.take(BLANKS);
    const isQuoted = scanner.take(/(?=['"])/y) !== undefined;
    const start = scanner.offset;
    const value = isQuoted ? quoted(scanner) : bare(scanner, Boolean(gap));
    wrappedUntil = !isQuoted && WRAPPED_BASE64.test(value) ? scanner.offset : undefined;
    if (!isQuoted && PLACEHOLDER.test(value))
      throw new Malformed(offset, `${PLACEHOLDER_CURE} If the word is meant, quote it.`);
    const doubt = isQuoted ? doubtOfQuoted(text.slice(start, scanner.offset)) : doubtOfBare(value);
    yield { key, value, offset, doubt };
  }
}

function isBase64Tail({ text, offset }: Scanner): boolean {
  return /^(?:[A-Za-z0-9]{4})*(?:[A-Za-z0-9]{3}=|[A-Za-z0-9]{2}==)(?:\n|$)/.test(text.slice(offset, offset + 80));
}

function assignment(scanner: Scanner): string {
  scanner.take(/export[ \t]+(?![ \t=])/y);
  const key = scanner.take(/[^\s=]+/y);
  scanner.take(BLANKS);
  if (key !== undefined && scanner.take(/=/y)) return key;
  throw new Malformed(
    scanner.offset,
    "it is not KEY=value. Start a comment with #, and quote a value of several lines.",
  );
}

/** Everything is literal up to a `#` that follows a blank. */
function bare(scanner: Scanner, afterBlank: boolean): string {
  const line = scanner.take(/[^\n]*/y) ?? "";
  if (afterBlank && line.startsWith("#")) {
    if (/^#(\s|$)/.test(line)) return "";
    throw new Malformed(scanner.offset, "the # may start a value or a comment. Quote the value.");
  }
  const comment = line.search(/\s#/);
  return (comment < 0 ? line : line.slice(0, comment)).trimEnd();
}

/** Pieces join as in a shell, which is how `jq @sh` and `shlex.quote` write an apostrophe. */
function quoted(scanner: Scanner): string {
  const { offset } = scanner;
  let value = "";
  let previous = "";
  for (let piece = nextPiece(scanner); piece !== undefined; piece = nextPiece(scanner)) {
    // 'it''s' is "its" to a shell and "it's" to SQL.
    if (piece[0] === previous[0] && piece[0] !== "\\") throw strayQuote(offset);
    value += piece[0] === '"' ? unescaped(piece.slice(1, -1), offset) : piece[0] === "'" ? piece.slice(1, -1) : "'";
    previous = piece;
  }
  if (previous === "") throw new Malformed(offset, "the quote that opens the value is never closed. Close it.");
  if (scanner.take(/(?:[^\S\n]+(?:#[^\n]*)?)?(?=\n|$)/y) === undefined) throw strayQuote(offset);
  return value;
}

function nextPiece(scanner: Scanner): string | undefined {
  return scanner.take(/'[^']*'|\\'/y) ?? scanner.takeDoubleQuoted();
}

function strayQuote(offset: number): Malformed {
  return new Malformed(
    offset,
    "the value goes on after its closing quote. Escape the quote inside it, or use the other kind.",
  );
}

function unescaped(body: string, offset: number): string {
  const seen = new Set<"escape" | "literal">();
  const value = body.replace(/\\(u[0-9a-fA-F]{4}|.)/gs, (whole, code: string) => {
    const meaning = code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : ESCAPES[code];
    seen.add(meaning === undefined ? "literal" : "escape");
    return meaning ?? whole;
  });
  if (seen.size < 2) return value;
  throw new Malformed(
    offset,
    "only some backslashes in the value are escapes. Use single quotes, or double the others.",
  );
}
