import fc from "fast-check";
import { RE2JS } from "re2js";
import { expect, test } from "vitest";
import { compileCost, programSize, syntaxError } from "./pattern.js";

test.each([
  ["", 3],
  ["abc", 9],
  ["a{10}", 33],
  ["(ab){10}", 120],
])("the size of %j is about twice its length, with counted repeats written out", (pattern, size) => {
  expect(programSize(pattern)).toBe(size);
});

test("the estimate of a program's size is never too low", () => {
  const tokens = "a bcdef . [a-z] [)] ( ) (a?b*) (|) (?i) \\Q \\E \\) | * ? ^ {9} {0} {0,} {0,30} {20,}".split(" ");
  const pattern = fc.array(fc.constantFrom(...tokens), { maxLength: 8 }).map((parts) => parts.join(""));
  const property = fc.property(pattern, (text) => {
    fc.pre(syntaxError(text) === undefined);
    expect(programSize(text)).toBeGreaterThanOrEqual(RE2JS.compile(text).programSize());
  });
  fc.assert(property, { numRuns: 2000 });
});

test.each([
  ["a Unicode class", "\\pL", 100],
  ["a range of any width", "[à-ÿ一-龥]", 0],
  ["an ASCII range that ignores case", "(?i)[a-z]", 0],
  ["a narrow range that ignores case", "(?i)[à-ÿ]", 40],
  ["a wide range that ignores case, among other flags", "(?si)[一-龥]", 2000],
])("what %s costs to compile, beyond its size", (_name, pattern, extra) => {
  expect(compileCost(pattern) - programSize(pattern)).toBe(extra);
});
