import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonPairs } from "./json.js";

const nested = (levels) => `${"[".repeat(levels)}${"]".repeat(levels)}`;

test("keeps 1000 levels as they are spelled, and refuses more", () => {
  expect(jsonPairs(`{"a": ${nested(999)}}`)).toEqual([{ key: "a", offset: 1, value: nested(999) }]);
  expect(() => jsonPairs(`{"a": ${nested(1000)}}`)).toThrow("more than 1000 levels");
  expect(() => jsonPairs('{"a":'.repeat(200_000))).toThrow("more than 1000 levels");
});

test.each([
  '{"a": 1 /* note */}',
  '{"a": 1} // note',
  '{"a": [1,]}',
  '{"a": {"b": 1,}}',
  '{"a": [01]}',
  '{"a": [1}',
  '{"a": 1.}',
  '{"a": -}',
  '{"a": "\t"}',
  '{"a":\u00a01}',
  '{,"a": 1}',
])("refuses %j, which is not strict JSON", (text) => {
  expect(() => jsonPairs(text)).toThrow();
});

test("accepts exactly what JSON.parse accepts, with the same values", () => {
  const slip = fc.constantFrom("", ...'{}[]":,\\/*-+.0e \n\t\f\u00a0\u2028x', "\\u12", "//");
  const objects = fc.dictionary(fc.stringMatching(/^[a-z]{4}$/), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
  const property = fc.property(objects, fc.nat(), fc.nat(1), slip, (object, position, removed, added) => {
    const whole = JSON.stringify(object).replaceAll("null", "true");
    const at = position % whole.length;
    const text = whole.slice(0, at) + added + whole.slice(at + removed);
    let want: object;
    try {
      want = JSON.parse(text);
    } catch {
      expect(() => jsonPairs(text)).toThrow();
      return;
    }
    const got = jsonPairs(text).map(({ key, value }) => [
      key,
      typeof want[key] === "string" ? value : JSON.parse(value),
    ]);
    expect(Object.fromEntries(got)).toEqual(want);
  });
  fc.assert(property, { numRuns: 3000 });
});
