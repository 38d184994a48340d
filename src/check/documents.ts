/** YAML and JSON as kubectl reads them, with the place of every field. */
import {
  Composer,
  CST,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  type Tags,
  type YAMLMap,
} from "yaml";
import { isRecord } from "../model/json.js";

export type Path = readonly PropertyKey[];

export interface LinePosition {
  readonly line: number;
  readonly column: number;
}

export type ParsedDocument =
  | { readonly kind: "value"; readonly value: unknown; locate(path: Path): LinePosition }
  | { readonly kind: "malformed"; readonly at: LinePosition; readonly message: string };

export const MAX_DEPTH = 100;
/** What aliases may add to a file, counting each value and each character. */
export const MAX_ALIASED = 4_000_000;

const SYNTAX_CURES: Readonly<Record<string, string>> = {
  TAB_AS_INDENT: "Indent with spaces",
  BAD_INDENT: "Check the indentation",
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put quotes around a value that holds ": "',
};

/** Signs, near a syntax error, of what caused it. */
const LIKELY_CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "Remove the ``` lines around it"],
  [/^\s*\/\//m, "Start a comment with #, not //"],
  [/\u00a0/, "Replace the no-break spaces, as in text copied from a web page, with plain ones"],
  [/^\s*\{\{|: \{\{/m, "If this is a Helm template, render it first"],
];
const LAST_CURE = "Check its brackets, and put quotes around text with special characters";

/** kubectl reads YAML 1.1, but leaves dates and `12:30` as text. */
function kubectlTags(tags: Tags): Tags {
  return tags.filter(
    (tag) => typeof tag === "string" || (tag.format !== "TIME" && !/:(timestamp|binary|omap|pairs|set)$/.test(tag.tag)),
  );
}

/** Empty documents are left out. With `asTyped`, numbers and booleans stay the text that they were written as. */
export function parseDocuments(text: string, { asTyped = false } = {}): ParsedDocument[] {
  const lines = new LineCounter();
  const at = (offset = 0): LinePosition => ({ line: lines.linePos(offset).line, column: lines.linePos(offset).col });
  // Files that were joined keep their byte order marks. kubectl drops each; the library, only the first.
  const source = text.replaceAll("\n\ufeff", "\n");
  const { tokens, tooDeepAt } = syntaxOf(source, lines);
  if (tooDeepAt !== undefined) return [{ kind: "malformed", at: at(tooDeepAt), message: TOO_DEEP }];
  const composer = new Composer({ version: "1.1", customTags: kubectlTags, uniqueKeys: false });
  const budget = { aliased: 0 };
  return [...composer.compose(tokens)].flatMap(({ errors: [error], contents }): ParsedDocument[] => {
    if (error) {
      const near = source.slice(source.lastIndexOf("\n", error.pos[0] - 1) + 1, error.pos[1] + 200);
      const cure = LIKELY_CAUSES.find(([sign]) => sign.test(near))?.[1] ?? SYNTAX_CURES[error.code] ?? LAST_CURE;
      return [
        {
          kind: "malformed",
          at: at(error.pos[0]),
          message: `not valid YAML or JSON: ${error.message.slice(0, 200)}. ${cure}`,
        },
      ];
    }
    try {
      const { value } = new Builder(asTyped, budget).build(contents, 0);
      return value === null ? [] : [{ kind: "value", value, locate: (path) => at(offsetOf(contents, path)) }];
    } catch (fault) {
      if (!(fault instanceof Fault)) throw fault;
      return [{ kind: "malformed", at: at(fault.offset), message: fault.message }];
    }
  });
}

const TOO_DEEP = `it is nested more than ${MAX_DEPTH} levels deep, which is the limit`;

/** Drives the library's parser a lexeme at a time, to stop at bottomless nesting and to part a stream of JSON objects. */
function syntaxOf(source: string, lines: LineCounter): { tokens: CST.Token[]; tooDeepAt?: number } {
  const parser = new Parser(lines.addNewLine);
  const tokens: CST.Token[] = [];
  // kubectl decides the same way, and then takes one object after another, as `jq` prints them.
  const isJson = source.trimStart().startsWith("{");
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(source)) {
    if (isJson && lexeme === "{" && hasWholeObject(parser)) tokens.push(...parser.end(), ...parser.next(CST.DOCUMENT));
    tokens.push(...parser.next(lexeme));
    // The stack holds more than the levels. `Builder` applies the exact limit.
    if (parser.stack.length > 2 * MAX_DEPTH) return { tokens, tooDeepAt: parser.offset };
  }
  return { tokens: [...tokens, ...parser.end()] };
}

function hasWholeObject({ stack: [document, open] }: Parser): boolean {
  // After a blank line, the parser has already closed the document.
  if (document?.type !== "document") return true;
  const root = open ?? document.value;
  return root?.type === "flow-collection" && root.end.length > 0;
}

class Fault extends Error {
  readonly offset: number | undefined;

  constructor(node: unknown, message: string) {
    super(message);
    this.offset = isNode(node) ? node.range?.[0] : undefined;
  }
}

interface Built {
  readonly value: unknown;
  readonly size: number;
  readonly height: number;
}

/** The library's own conversion takes quadratic time over keys and aliases, and does not say where a limit was met. */
class Builder {
  readonly #anchors = new Map<string, Built>();

  constructor(
    private readonly asTyped: boolean,
    private readonly budget: { aliased: number },
  ) {}

  build(node: unknown, depth: number): Built {
    if (depth > MAX_DEPTH) throw new Fault(node, TOO_DEEP);
    if (isAlias(node)) {
      const built = this.#anchors.get(node.source);
      if (!built) throw new Fault(node, "the * names no anchor above it. If it is text, put it in quotes");
      this.budget.aliased += built.size;
      if (this.budget.aliased > MAX_ALIASED)
        throw new Fault(node, `its aliases expand past the limit of ${MAX_ALIASED / 1e6} MB. Use fewer`);
      if (depth + built.height > MAX_DEPTH) throw new Fault(node, TOO_DEEP);
      return built;
    }
    const built = this.#content(node, depth);
    if (isNode(node) && node.anchor) this.#anchors.set(node.anchor, built);
    return built;
  }

  #content(node: unknown, depth: number): Built {
    if (isMap(node)) return this.#map(node, depth);
    if (isSeq(node)) {
      const items = node.items.map((item) => this.build(item, depth + 1));
      return holding(
        items.map(({ value }) => value),
        items,
      );
    }
    if (!isScalar(node) || node.value === null) return { value: null, size: 1, height: 0 };
    // The library takes `.` and `e5` for numbers.
    const isText = this.asTyped || Number.isNaN(node.value) || typeof node.value === "symbol";
    const value = isText ? node.source : node.value;
    return { value, size: 1 + String(value).length, height: 0 };
  }

  #map(node: YAMLMap, depth: number): Built {
    const [entries, merged] = [new Map<string, unknown>(), new Map<string, unknown>()];
    const parts = node.items.flatMap((pair) => {
      const [key, part] = [this.build(pair.key, depth + 1), this.build(pair.value, depth + 1)];
      if (key.height > 0) throw new Fault(pair.key, "a key must be text. If this is a Helm template, render it first");
      const name = String(key.value);
      if (name === "<<" && isScalar(pair.key) && pair.key.type === "PLAIN") {
        for (const source of [part.value].flat().reverse()) {
          if (!isRecord(source)) throw new Fault(pair.key, "<< can only merge maps");
          for (const [field, value] of Object.entries(source)) merged.set(field, value);
        }
      } else if (entries.has(name))
        throw new Fault(pair.key, `the key ${name.slice(0, 100)} is here twice. Remove one`);
      else entries.set(name, part.value);
      return [key, part];
    });
    return holding(Object.fromEntries([...merged, ...entries]), parts);
  }
}

function holding(value: unknown, parts: readonly Built[]): Built {
  const size = parts.reduce((sum, part) => sum + part.size, 1);
  return { value, size, height: 1 + parts.reduce((most, part) => Math.max(most, part.height), 0) };
}

/** Of the field's key, or of the nearest field above it that is written down. */
function offsetOf(root: unknown, path: Path): number | undefined {
  let [node, marker] = [root, root];
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step))
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    marker = pair?.key ?? node ?? marker;
  }
  return isNode(marker) ? marker.range?.[0] : undefined;
}
