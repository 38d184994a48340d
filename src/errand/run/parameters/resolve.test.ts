import { expect, test } from "vitest";
import { checkParameterSpecs, resolveParameters } from "./resolve.js";

const spec = (fields = {}) => ({ name: "P", type: "string", required: false, ...fields });
const many = (count, fields) => Array.from({ length: count }, (_, n) => spec({ name: `P${n}`, ...fields }));
const regions = ["eu", "us", 7];

test.each([
  [{}, ["", "$(HOME) `x`\n", "x".repeat(32768)], ["é".repeat(16385)], /limit of 32 KiB/],
  [{}, ["\u0001"], ["a\0b"], /NUL/],
  [{ required: true }, ["x"], [""], /is required/],
  [{ type: "integer" }, ["0", "-12", "9223372036854775807"], ["1.0", "010", " 1", "9223372036854775808"], /whole/],
  [{ type: "boolean" }, ["true", "false"], ["yes", "1"], /true or false/],
  [{ type: "choice", values: regions }, ["eu", "7"], ["EU", "eu,us"], /one of "eu", "us", "7"/],
  [{ type: "choices", values: regions, default: "eu" }, ["", "7,eu"], ["eu,eu", "eu,", "eu, us"], /some of "eu"/],
  [
    { type: "date" },
    ["2028-02-29", "2027-01-31T09:00:00.5+02:00"],
    ["2027-02-29", "2027-13-01", "2027-01-31T09:00:00", "2027-01-31T24:00:00Z", "today"],
    /a date such as/,
  ],
  [{ pattern: "^[a-z]+$", default: "main" }, ["abc"], ["abc\n", "aB", ""], /match the pattern \^\[a-z\]\+\$/],
  [{ pattern: "b" }, ["abc", ""], ["a"], /match the pattern b/],
  [{ pattern: "^(a+)+$" }, ["a".repeat(32000)], [`${"a".repeat(32000)}!`], /match the pattern/],
  [{ pattern: "a[ab]{900}c|x" }, ["x"], ["ab".repeat(16000)], /too long to check/],
  [{ pattern: `^${"a".repeat(60)}` }, ["a".repeat(32000)], ["a".repeat(32001)], /too long to check/],
  [{ type: "choice", values: ["a,b", ""] }, ["a,b"], ["a"], /one of "a,b", ""$/],
])("values of %j", (fields, good, bad, problem) => {
  for (const P of good) expect(resolveParameters([spec(fields)], { P }).value.values).toEqual({ P });
  for (const P of bad) {
    const { why } = resolveParameters([spec(fields)], { P });
    expect(why).toEqual({ reason: "InvalidParameter", message: expect.stringMatching(/^parameter P /) });
    expect(why.message).toMatch(problem);
  }
});

test.each([
  [{}, ""],
  [{ type: "integer", default: 0 }, "0"],
  [{ type: "boolean", default: false, required: true }, "false"],
  [{ type: "choices", values: regions, default: ["eu", 7] }, "eu,7"],
])("the default of %j is %j, given or not", (fields, P) => {
  const want = { kind: "ok", value: { values: { P }, allDefault: true } };
  expect(resolveParameters([spec(fields)], {})).toEqual(want);
  expect(resolveParameters([spec(fields)], { P })).toEqual(want);
});

test("another value is not the default", () => {
  expect(resolveParameters([spec({ default: "a" })], { P: "b" }).value.allDefault).toBe(false);
});

test("names that objects inherit are ordinary names", () => {
  const specs = [spec({ name: "constructor" }), spec({ name: "__proto__" })];
  const { values } = resolveParameters(specs, JSON.parse('{"__proto__": "x"}')).value;
  expect(JSON.stringify(values)).toBe('{"constructor":"","__proto__":"x"}');
});

const givenTo = (specs, value) => Object.fromEntries(specs.map(({ name }) => [name, value]));

test.each([
  [[spec()], { p: "x" }, 'unknown parameter "p"; this errand takes "P"'],
  [[], { P: "x" }, "this errand takes no parameters"],
  [[], givenTo(many(101), ""), "at most 100 parameters"],
  [many(9), givenTo(many(9), "x".repeat(32768)), "parameter P8 takes the values over the limit of 256 KiB"],
  [[spec({ pattern: "(" })], { P: "x" }, "spec.parameters[0].pattern"],
])("refuses a run (%#)", (specs, given, message) => {
  expect(resolveParameters(specs, given)).toMatchObject({
    kind: "invalid",
    why: { reason: "InvalidParameter", message: expect.stringContaining(message) },
  });
});

test("a run can be given 100 parameters", () => {
  const given = givenTo(many(100), "x");
  expect(resolveParameters(many(100), given).value.values).toEqual(given);
});

test.each([
  [510, '"'],
  [511, "..."],
])("a message cuts a long list of values short: %i letters end in %s", (length, end) => {
  const { why } = resolveParameters([spec({ type: "choice", values: ["x".repeat(length)] })], { P: "y" });
  expect(why.message).toBe(`parameter P must be one of "${"x".repeat(length)}${end}`);
});

test.each([
  ["look-ahead", { pattern: "(?=a)" }, /pattern: .*RE2 syntax/],
  ["a huge program", { pattern: `(${"a?".repeat(500)}){1,1000}` }, /pattern: .*too large/],
  ["many long repeats", { pattern: "a{1000}".repeat(146) }, /pattern: .*too large/],
  ["wide ranges that ignore case", { pattern: `(?i)${"[B-\u{1e942}]".repeat(100)}` }, /pattern: .*too large/],
  ["a decimal default", { default: 3.1 }, /default: .*put quotes/],
  ["an object default", { default: { a: 1 } }, /default: must be text/],
  ["a default of the wrong type", { type: "integer", default: "x" }, /default: must be a whole number/],
  ["a default outside its pattern", { pattern: "^a$", default: "b" }, /default: must match/],
  ["a comma in choices", { type: "choices", values: ["a", "a,b"] }, /values: .*comma/],
  ["an empty one among choices", { type: "choices", values: ["a", ""] }, /values: .*empty/],
  ["a list as the default of text", { default: ["a"] }, /default: must be text/],
  ["a decimal among default choices", { type: "choices", values: ["a", "3.1"], default: ["a", 3.1] }, /put quotes/],
  ["a default for a secret", { type: "secret", default: "" }, /default: a secret has no default/],
])("refuses a declaration with %s", (_name, fields, problem) => {
  const { message } = checkParameterSpecs([spec({ name: "FINE" }), spec(fields)]);
  expect(message).toMatch(/^spec\.parameters\[1\]\./);
  expect(message).toMatch(problem);
});

test("an errand can have 8 secret parameters, and the ninth is named", () => {
  const withSecrets = (count) => checkParameterSpecs([spec(), ...many(count, { type: "secret" })]);
  expect(withSecrets(8)).toBeUndefined();
  expect(withSecrets(10).message).toBe("spec.parameters[9].type: an errand can have at most 8 secret parameters");
});

test("an errand's patterns can have a size of 20,000 in all", () => {
  const endingIn = (pattern) => checkParameterSpecs([...many(9, { pattern: "a{1000}" }), spec({ pattern })]);
  expect(endingIn("a{916}")).toBeUndefined();
  expect(endingIn("a{917}").message).toMatch(/^spec.parameters\[9\].pattern: .*too large/);
});

test("everyday patterns fit, and an errand's patterns share one budget", () => {
  const host = "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\\.[a-z0-9]{1,63}){0,8}$";
  const uuid = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$";
  expect(checkParameterSpecs([spec({ pattern: host }), ...many(20, { pattern: uuid })])).toBeUndefined();
  expect(checkParameterSpecs(many(100, { pattern: "^[a-z]{1,63}$" }))).toBeUndefined();
  expect(checkParameterSpecs(many(100, { pattern: "a{1,1000}" })).message).toContain("too large");
});

test("a boolean is passed on in lower case, however it or its default was typed", () => {
  const specs = [
    { name: "DRY", type: "boolean", default: "FALSE" },
    { name: "TEXT", type: "string", default: "True" },
  ];
  expect([{ DRY: "True" }, { DRY: "False" }, {}].map((given) => resolveParameters(specs, given).value)).toEqual([
    { values: { DRY: "true", TEXT: "True" }, allDefault: false },
    { values: { DRY: "false", TEXT: "True" }, allDefault: true },
    { values: { DRY: "false", TEXT: "True" }, allDefault: true },
  ]);
});
