/**
 * Users' regular expressions. RE2 matches in linear time, but that is the pattern's size times the value's length,
 * and 1 kB of pattern can compile to a million instructions. So costs are estimated before any work is done.
 */
import { createHash } from "node:crypto";
import { RE2JS } from "re2js";
import { memoize } from "../../../model/memoize.js";

/** For all of an errand's patterns together, as `compileCost` counts. */
export const MAX_COMPILE_COST = 20_000;
/** For all of a run's values together, as `programSize` times length. */
export const MAX_MATCH_COST = 4_000_000;

const REPEAT = /\{(\d+)(?:,(\d*))?\}/g;
const UNICODE_CLASS = { token: /\\p/gi, cost: 100 };
/** Ignoring case, the compiler visits every character of a range. */
const FOLDED_RANGES = [
  { token: /-(\\x\{|[^\0-\u07ff])/g, cost: 2000 },
  { token: /-[\u0080-\u07ff]/g, cost: 40 },
];

/** An upper bound on the instructions, found with no parser: a repeated group is taken to be all that precedes it. */
export function programSize(pattern: string): number {
  let size = 2;
  let position = 0;
  for (const { 1: least, 2: most, index } of pattern.matchAll(REPEAT)) {
    size += 2 * (index - position);
    position = index;
    const copies = Math.max(1, Number(most || least));
    size += /(\)|\\E)$/.test(pattern.slice(0, index)) ? (size + 1) * (copies - 1) + 2 : 2 * copies;
  }
  return size + 2 * (pattern.length - position) + 1;
}

export function compileCost(pattern: string): number {
  const costly = /\(\?[a-zA-Z-]*i/.test(pattern) ? [UNICODE_CLASS, ...FOLDED_RANGES] : [UNICODE_CLASS];
  return costly.reduce(
    (sum, { token, cost }) => sum + cost * (pattern.match(token)?.length ?? 0),
    programSize(pattern),
  );
}

// Verdicts are kept rather than programs: they are tiny, and every reconcile asks the same questions again.
const VERDICTS = 1024;

export const syntaxError = memoize(VERDICTS, (pattern: string): string | undefined => {
  try {
    RE2JS.compile(pattern);
    return undefined;
  } catch (error) {
    return error instanceof Error ? error.message : String(error);
  }
});

export const matches = memoize(
  VERDICTS,
  // Unlike `test`, a matcher builds no DFA, whose states a hostile pattern can multiply.
  ({ pattern, value, whole }: { pattern: string; value: string; whole?: true }) => {
    const matcher = RE2JS.compile(pattern).matcher(value);
    return whole ? matcher.matches() : matcher.find();
  },
  (question) => createHash("sha256").update(JSON.stringify(question)).digest("base64"),
);
