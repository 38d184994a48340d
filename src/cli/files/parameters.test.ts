import { expect, test } from "vitest";
import { parseParameters, readParameters } from "./parameters.js";

const values = { VERSION: "3.10", CODE: "007", COUNTRY: "no", REGIONS: "eu,us" };

test.each([
  ["YAML", "# for the release\nVERSION: 3.10\nCODE: 007\nCOUNTRY: no\nREGIONS: [eu, us]"],
  ["JSON", '{"VERSION": 3.10, "CODE": "007", "COUNTRY": "no", "REGIONS": ["eu", "us"]}'],
  [".env", "# for the release\nexport VERSION=3.10\nCODE='007'\nCOUNTRY = no\nREGIONS=eu,us"],
])("%s gives each value as it was typed", (_name, text) => {
  expect(parseParameters(text, "f")).toEqual({ kind: "ok", value: values });
});

test.each([
  ["A: 1\nB: {c: hunter2}", /^f:2: B must be text/],
  ["A=1\nA=hunter2", /^f:2: the key A is here twice/],
  ['A="hunter2', /^f:1: the quote/],
  ["A: 1\n---\nB: hunter2", /^f:3: a second document/],
  ["", /^f:1: it is empty/],
  ["A: 1\nB:", /^f:2: B has no value/],
  ["hunter2", /^f:1: write each parameter as/],
  ["A: *hunter2", /^f:1: .*quotes/],
  ['A: ["hunter2,b"]', /^f:1: no choice of A can hold a comma/],
])("refuses %j without quoting a value", (text, message) => {
  const { why } = parseParameters(text, "f");
  expect(why.message).toMatch(message);
  expect(why.message).not.toContain("hunter2");
});

test.each(["TOKEN=token.txt", "TOKEN=-"])("--params-file %s points to --parameter-file", (path) =>
  expect(readParameters(path)).rejects.toThrow("use --parameter-file NAME=FILE"),
);

test.each(["hunter2\n", "c2VjcmV0LXRva2VuLTEyMzQ=\n", "c2VjcmV0LXRva2VuLTEyMw=="])(
  "a file with only %j points to --parameter-file, and is not quoted",
  (text) => {
    const refusal = JSON.stringify(parseParameters(text, "token.txt"));
    expect(refusal).toContain("use --parameter-file NAME=FILE");
    expect(refusal).not.toContain(text.slice(0, 7));
  },
);
