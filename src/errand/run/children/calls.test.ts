import { expect, test } from "vitest";
import { errandSpecOf, shellScript } from "../../../../test/support/native.js";
import { callProblem } from "./calls.js";

const calling = (name, errand = {}, step = {}) => ({ steps: [{ name: "s", errand: { name, ...errand }, ...step }] });
const secret = [{ name: "T", type: "secret" }];
const handler = { steps: [{ name: "w", script: shellScript() }, ...calling("b", {}, { when: "Always" }).steps] };

test.each([
  ["three calls deep", { a: calling("b"), b: calling("c"), c: calling("d"), d: {} }, undefined],
  ["four", { a: calling("b"), b: calling("c"), c: calling("d"), d: calling("e"), e: {} }, /at most 3 deep/],
  ["a cycle", { a: calling("b"), b: calling("a") }, /a -> b -> a/],
  ["no such Errand", { a: calling("b") }, /no Errand b/],
  ["an unknown parameter", { a: calling("b", { parameters: { X: 1 } }), b: {} }, /no such parameter/],
  ["a missing one", { a: calling("b"), b: { parameters: [{ name: "X", required: true }] } }, /requires X/],
  ["an unknown result", { a: calling("b", {}, { results: ["R"] }), b: {} }, /no result R/],
  ["text for a secret", { a: calling("b", { parameters: { T: "x" } }), b: { parameters: secret } }, /only a secret/],
  [
    "a secret for a plain parameter",
    { a: { parameters: secret, ...calling("b", { parameters: { T: "$(T)" } }) }, b: { parameters: [{ name: "T" }] } },
    /would show it/,
  ],
  ["a handler that would wait for approval", { a: handler, b: { approval: {} } }, /handler cannot wait/],
])("calls with %s", (_name, specs, want) => {
  const lookup = (name) => specs[name] && { metadata: { name }, spec: errandSpecOf(specs[name]) };
  const problem = callProblem(lookup("a"), { lookup, problemOf: () => undefined });
  expect(problem?.message).toEqual(want && expect.stringMatching(want));
});
