import { invalid, ok, type Result } from "./result.js";

const NOT_TEXT: Result<never> = invalid("NotText", "it is not UTF-8 or UTF-16 text. Save it as UTF-8.");

/**
 * Reads UTF-8 or UTF-16, with or without a byte order mark. Anything else is refused, since a guess would change
 * passwords. The message follows a file's name and quotes no content.
 */
export function decodeText(bytes: Uint8Array): Result<string> {
  try {
    const text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
    return text.includes("\0") ? NOT_TEXT : ok(text);
  } catch {
    return NOT_TEXT;
  }
}

/**
 * The rule of YAML 1.2, section 5.2: the mark, or else the zero half of an ASCII first character. The WHATWG "decode"
 * of libraries would not do: it needs the mark, and it replaces bad bytes where it should refuse them.
 */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return "utf-16le";
  if ((first === 0xfe && second === 0xff) || first === 0) return "utf-16be";
  return "utf-8";
}
