import fc from "fast-check";
import { expect, test } from "vitest";
import { parseMap } from "../document.js";
import { evaluateOptions, optionsDigest, optionsProblem } from "./options.js";

const evaluate = (type, block, yaml, required) =>
  evaluateOptions([{ type, name: "x", required, [type.toLowerCase()]: block }], parseMap(`x: ${yaml}`).value);
const values = ["a", "b"];

test.each([
  ["Bool", undefined, "", "false"],
  ["Bool", { default: true, format: "OneZero" }, "null", "1"],
  ["Bool", { format: "YesNo" }, "yes", "yes"],
  ["Bool", { format: "Custom", trueVal: "--dry" }, "false", ""],
  ["String", { default: "d" }, "", "d"],
  ["String", { default: "d" }, '""', ""],
  ["String", { trimSpaces: true }, '" a "', "a"],
  ["String", {}, "12:30", "12:30"],
  ["Select", { values, default: "a" }, '""', ""],
  ["Select", { values, allowCustom: true }, "c", "c"],
  ["Multi", { values, default: ["b"] }, "[]", "b"],
  ["Multi", { values, delimiter: "," }, "[b, a, b]", "b,a,b"],
  ["Date", undefined, "", ""],
  ["Date", undefined, "2025-03-04T05:06:07Z", "2025-03-04T05:06:07+00:00"],
  ["Date", { format: "Do MMM [at] HHmm ZZ, LT" }, "2025-03-04T23:06:07-08:30", "4th Mar at 2306 -0830, 11:06 PM"],
  ["Date", { format: "ss.SSS Hmm k kk [k]" }, "2025-03-04T05:06:07.5Z", "07.SSS Hmm 6 06 k"],
])("%s %j makes %j into %j", (type, block, yaml, want) => {
  expect(evaluate(type, block, yaml)).toEqual({ kind: "ok", value: { "option.x": want } });
});

test.each([
  ["Bool", {}, '"true"', "must be true or false"],
  ["String", {}, "123", "must be a string"],
  ["String", { trimSpaces: true }, '"  "', "is required"],
  ["Select", { values, default: "a" }, '""', "is required"],
  ["Select", { values }, "c", "must be among a, b"],
  ["Multi", { values }, "[]", "is required"],
  ["Multi", { values }, "a", "must be a list"],
  ["Multi", { values, allowCustom: true }, '[""]', "none of them empty"],
  ["Multi", { values }, "[c]", "must be among"],
  ["Date", {}, "", "is required"],
  ["Date", {}, "2025-03-04", "must be a time"],
  ["Date", {}, "2025-02-30T00:00:00Z", "must be a time"],
])("a required %s %j refuses %j: it %s", (type, block, yaml, message) => {
  expect(evaluate(type, block, yaml, true).why.message).toContain(message);
});

test.each(["[a]", "a: [hunter2", "a: &a [*a]", "a: *b"])("%j is no map of values", (text) => {
  expect(parseMap(text)).toMatchObject({ kind: "invalid", why: { message: expect.not.stringContaining("hunter2") } });
});

test("a Multi default must be listed even with allowCustom", () => {
  expect(optionsProblem([{ multi: { values, default: ["c"], allowCustom: true } }]).message).toContain(
    "options[0].multi",
  );
});

test("the digest ignores order and labels, and nothing else", () => {
  const [a, b] = values.map((name) => ({ type: "String", name }));
  expect(optionsDigest([{ ...b, label: "B" }, a])).toBe(optionsDigest([a, b]));
  expect(optionsDigest([{ ...a, required: true }, b])).not.toBe(optionsDigest([a, b]));
});

test("any text as the value of any option gives a string or a refusal that names the option", () => {
  const yaml = fc.array(fc.constantFrom(..."[]{},:-#&*!|>\"'\n a1", "yes", "<<", "!!binary ", "2025-03-04T05:06:07Z"));
  const text = fc.oneof(
    fc.json(),
    yaml.map((pieces) => pieces.join("")),
    fc.constant("2025-03-04T05:06:07+01:00"),
  );
  const type = fc.constantFrom("Bool", "String", "Select", "Multi", "Date");
  fc.assert(
    fc.property(type, text, fc.string(), fc.boolean(), (type, text, format, required) => {
      const given = parseMap(`x: ${text}`);
      if (given.kind === "invalid") return void expect(given.why.reason).toBe("NotAMap");
      const option = { type, name: "x", required, select: { values }, multi: { values }, date: { format } };
      const result = evaluateOptions([option], given.value);
      if (result.kind === "ok") expect(result.value).toEqual({ "option.x": expect.any(String) });
      else expect(result.why.message).toMatch(/^option x /);
    }),
    { numRuns: 1000 },
  );
});
