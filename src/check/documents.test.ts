import { expect, test } from "vitest";
import { parseDocuments } from "./documents.js";

const read = (text) =>
  parseDocuments(text).map((it) => (it.kind === "value" ? it.value : `${it.at.line}: ${it.message}`));

test.each([
  ["empty documents and comments", "---\n# note\n---\na: 1\n---\n", [{ a: 1 }]],
  ["booleans and octals as kubectl reads them", "[yes, off, 0644]", [[true, false, 420]]],
  ["dates, times and paths as text", "[2027-01-01, 12:30, ., e5]", [["2027-01-01", "12:30", ".", "e5"]]],
  ["JSON objects one after another", '{"a": 1}\n{\n\t"b": 2\n}\n', [{ a: 1 }, { b: 2 }]],
  ["JSON objects on one line", '{"a": {}}{"b": "}{"} {"c": 3}', [{ a: {} }, { b: "}{" }, { c: 3 }]],
  [
    "braces in a script, after a JSON document",
    '{"a": 1}\n---\nb: "}\n  {"\n--- |\n}\n{\n',
    [{ a: 1 }, { b: "} {" }, "}\n{\n"],
  ],
  ["joined files, each with its mark", "a: 1\n---\n\ufeffb: 2", [{ a: 1 }, { b: 2 }]],
  [
    "merges, where a field of one's own wins",
    "a: &a {p: 1, q: 1}\nb: {q: 2, <<: *a}",
    [{ a: { p: 1, q: 1 }, b: { p: 1, q: 2 } }],
  ],
  ["a key named __proto__", "__proto__: {a: 1}", [JSON.parse('{"__proto__": {"a": 1}}')]],
])("reads %s", (_name, text, want) => {
  expect(read(text)).toEqual(want);
});

test("locates fields in each of several JSON objects", () => {
  const [, second] = parseDocuments('{"a": 1}\n\n{"b": 2}');
  expect(second.locate(["b"])).toEqual({ line: 3, column: 2 });
});

test("brackets in text are not nesting", () => {
  expect(read(`a: "${"[".repeat(600)}"`)).toEqual([{ a: "[".repeat(600) }]);
});

const bomb = Array.from({ length: 30 }, (_, n) => `l${n}: &l${n} [${n ? `*l${n - 1}, `.repeat(9) : "x"}]`).join("\n");

test.each([
  ["a repeated key", "a: 1\na: 2", /^2: the key a is here twice/],
  ["a Markdown fence", "```yaml\na: 1\n```", /Remove the ``` lines/],
  ["a no-break space", "a:\u00a01\nb: 2", /no-break spaces/],
  ["tabs", "a:\n\tb: 1", /^2: .*Indent with spaces/],
  ["an unquoted cron expression", "cron: */5 * * * *", /^1: .*quotes/],
  ["a Helm template", "name: {{ .Release.Name }}", /^1: .*Helm/],
  ["an alias that holds itself", "a: &a [*a]", /^1: the \* names no anchor/],
  ["an alias bomb", bomb, /aliases expand past the limit/],
  ["deep nesting", `${"[".repeat(200)}${"]".repeat(200)}`, /100 levels/],
  ["bottomless nesting", "[".repeat(1e6), /100 levels/],
  ["bottomless nesting under long keys", '{"a long key":'.repeat(1e5), /100 levels/],
  ["bottomless nesting of lists", "- ".repeat(1e5), /100 levels/],
  ["a missing comma between JSON objects", '{"a": [{}\n{}]}', /^2: not valid YAML or JSON/],
  ["bottomless nesting of maps", '{"a":'.repeat(1e5), /100 levels/],
])("refuses %s", (_name, text, message) => {
  expect(read(text)).toEqual([expect.stringMatching(message)]);
});
