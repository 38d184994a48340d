/** `JSON.parse` would round big numbers, hide a repeated key and quote content in its errors. */
import { printParseErrorCode, visit } from "jsonc-parser";
import { doubtOfJson } from "./doubts.js";
import { Malformed, type Pair } from "./pair.js";

/** The parser recurses, so it must be stopped before the stack runs out. */
const MAX_DEPTH = 1000;

const USE_A_TOOL = "Write the file with a JSON tool such as jq.";
const NOT_AN_OBJECT = 'the file must be one JSON object, as in {"key": "value"}.';
const BAD_STRING = `a string is not closed, or has a bad escape or a raw line break or tab. ${USE_A_TOOL}`;
const BAD_NESTED = `the object or array is not valid JSON here. ${USE_A_TOOL}`;
const STRING_ERRORS = ["UnexpectedEndOfString", "InvalidUnicode", "InvalidEscapeCharacter", "InvalidCharacter"];

/** What a syntax error means, by what had to come next in the outer object. */
const MISSING = {
  key: `a key in double quotes must come here; JSON has no comments or trailing commas. ${USE_A_TOOL}`,
  colon: `a colon must follow the key. ${USE_A_TOOL}`,
  value: "the value is not JSON. Put text in double quotes.",
  comma: `a comma or the closing brace is missing, or a quote is not escaped. ${USE_A_TOOL}`,
  end: "there is more after the JSON object. Write one object and nothing else.",
};

/** The members of one object in strict JSON. A string gives its text; any other value keeps its spelling. */
export function jsonPairs(text: string): Pair[] {
  const pairs: Pair[] = [];
  let next: keyof typeof MISSING = "key";
  let member = { key: "", offset: 0 };
  let depth = 0;
  let nestedFrom = 0;
  let innerKeys: string[] = [];

  const add = (value: string): void => {
    pairs.push({ ...member, value, doubt: doubtOfJson(value, innerKeys) });
    innerKeys = [];
    next = "comma";
  };
  const open = (offset: number): void => {
    if (++depth > MAX_DEPTH)
      throw new Malformed(offset, `it is nested more than ${MAX_DEPTH} levels deep. Put the value in a string.`);
    if (depth === 2) nestedFrom = offset;
  };
  const close = (offset: number): void => {
    // The parser also reports the end of what is left open when the text ends, before the error.
    if (offset === text.length) return;
    if (--depth === 1) add(text.slice(nestedFrom, offset + 1));
    if (depth === 0) next = "end";
  };

  const start = text.search(/[^ \t\n]|$/);
  if (text[start] !== "{") throw new Malformed(start, NOT_AN_OBJECT);
  visit(
    text,
    {
      onObjectBegin: open,
      onArrayBegin: open,
      onObjectEnd: close,
      onArrayEnd: close,
      onObjectProperty(key, offset) {
        if (depth === 2) innerKeys.push(key);
        if (depth > 1) return;
        member = { key, offset };
        next = "colon";
      },
      onSeparator(separator) {
        if (depth === 1) next = separator === ":" ? "value" : "key";
      },
      onLiteralValue(value: unknown, offset, length) {
        if (depth > 1) return;
        if (value === null) throw new Malformed(offset, 'the value is null. Write "" or leave the key out.');
        if (typeof value === "string") return add(value);
        // To the parser, 007 and 1.2.3 are numbers that lack a comma after them.
        if (/[\w.]/.test(text.charAt(offset + length))) throw new Malformed(offset, MISSING.value);
        add(text.slice(offset, offset + length));
      },
      onError(code, offset) {
        if (STRING_ERRORS.includes(printParseErrorCode(code))) throw new Malformed(offset, BAD_STRING);
        throw new Malformed(offset, depth > 1 ? BAD_NESTED : MISSING[next]);
      },
    },
    { disallowComments: true },
  );
  return pairs;
}
