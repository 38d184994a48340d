import { expect, test } from "vitest";
import { because } from "../../../../test/support/engine.js";
import { errandSpecOf, shellScript } from "../../../../test/support/native.js";
import { argumentProblem, calleesOf, callProblem, callsOf, childOutputsOf } from "./calls.js";

const calling = (name, errand = {}, step = {}) => ({ steps: [{ name: "s", errand: { name, ...errand }, ...step }] });
const secret = [{ name: "T", type: "secret" }];
const handler = { steps: [{ name: "w", script: shellScript() }, ...calling("b", {}, { when: "Always" }).steps] };

const lookupOf = (specs) => (name) => specs[name] && { metadata: { name }, spec: errandSpecOf(specs[name]) };
const refused = (reason, start) => because(reason, expect.stringMatching(start));
const unfit = (start) => refused("InvalidCall", start);
const giving = (parameters) => calling("b", { parameters });
const integer = { parameters: [{ name: "N", type: "integer" }] };
const required = { parameters: [{ name: "X", required: true }, { name: "Y" }] };
const download = { script: { runtime: "shell", url: "https://example.com/a.sh" } };
const unpinned = refused("InvalidTemplate", /spec.script.url: an approver must know what is downloaded/);
const callingTwice = (second) => ({ steps: [...calling("b").steps, { name: "t", errand: { name: "b" }, ...second }] });
const pausing = {
  steps: [
    { name: "w", script: shellScript() },
    { name: "pause", approval: {} },
  ],
};

test.each([
  ["three calls deep", { a: calling("b"), b: calling("c"), c: calling("d"), d: {} }, undefined],
  ["four", { a: calling("b"), b: calling("c"), c: calling("d"), d: calling("e"), e: {} }, unfit(/at most 3 deep/)],
  ["a cycle", { a: calling("b"), b: calling("a") }, refused("Cycle", /these call each other: a -> b -> a\. /)],
  ["no such Errand", { a: calling("b") }, refused("ErrandNotFound", /^spec.steps\[0].errand: there is no Errand b/)],
  [
    "an unknown parameter",
    { a: giving({ X: 1 }), b: {} },
    unfit(/^spec.steps\[0].errand.parameters.X: .*no such parameter/),
  ],
  ["a missing one", { a: giving({ Y: 1 }), b: required }, unfit(/^spec.steps\[0].errand.parameters: .*requires X/)],
  ["all that are required", { a: giving({ X: 1 }), b: required }, undefined],
  ["a value of the right type", { a: giving({ N: 1 }), b: integer }, undefined],
  ["one of another", { a: giving({ N: "many" }), b: integer }, unfit(/parameters.N: in Errand b, .*N/)],
  ["one that is not known yet", { a: { ...integer, ...giving({ N: "$(N)" }) }, b: integer }, undefined],
  ["a result of the child", { a: calling("b", {}, { results: ["R"] }), b: { results: ["R"] } }, undefined],
  [
    "an unknown result",
    { a: calling("b", {}, { results: ["R"] }), b: {} },
    unfit(/^spec.steps\[0].results: .*no result R/),
  ],
  [
    "text for a secret",
    { a: { parameters: secret, ...giving({ T: "x" }) }, b: { parameters: secret } },
    unfit(/only a secret/),
  ],
  [
    "a secret for a plain parameter",
    { a: { parameters: secret, ...giving({ T: "$(T)" }) }, b: { parameters: [{ name: "T" }] } },
    unfit(/would show it/),
  ],
  ["a handler", { a: handler, b: {} }, undefined],
  ["a handler that would wait for approval", { a: handler, b: { approval: {} } }, unfit(/handler cannot wait/)],
  ["or for that of a step further down", { a: handler, b: calling("c"), c: pausing }, unfit(/handler cannot wait/)],
  [
    "or after an ordinary step has called the same",
    { a: callingTwice({ when: "Always" }), b: pausing },
    unfit(/^spec.steps\[1].*handler cannot wait/),
  ],
  ["an ordinary step that would wait", { a: calling("b"), b: { approval: {} } }, undefined],
  ["a download that is not pinned", { a: calling("b"), b: download }, undefined],
  ["one under the run's approval", { a: { approval: {}, ...calling("b") }, b: download }, unpinned],
  ["one under a step's", { a: callingTwice({ approval: {} }), b: download }, unpinned],
  ["one further down", { a: { approval: {}, ...calling("b") }, b: calling("c"), c: download }, unpinned],
])("calls with %s", (_name, specs, want) => {
  const lookup = lookupOf(specs);
  expect(callProblem(lookup("a"), { lookup, problemOf: () => undefined })).toEqual(want);
});

test("an Errand that is not among the files that are checked may be elsewhere", () => {
  const lookup = lookupOf({ a: calling("b") });
  expect(callProblem(lookup("a"), { lookup, problemOf: () => undefined, mayBeElsewhere: true })).toBeUndefined();
});

const faulty = (fault) => because("InvalidVariable", `spec.steps[0].errand.parameters.X: ${fault}`);

test.each([
  ["db-$(P)", undefined],
  ["$(T)", undefined],
  ["Bearer $(T)", faulty("T is a secret parameter, which passes only whole. Write $(T) alone")],
  ["$(P)-$(TYPO)", faulty("$(TYPO) is no parameter, result, ERRAND_KEY or matrix value. Check the spelling")],
])("whether a call may give %s", (X, want) => {
  expect(argumentProblem(errandSpecOf({ parameters: [{ name: "P" }, ...secret], ...giving({ X }) }))).toEqual(want);
});

const callingAll = (...names) => ({ steps: names.map((name) => ({ name: `to-${name}`, errand: { name } })) });

test("each Errand below a step is found once, even in a cycle, and one that is missing is passed over", () => {
  const lookup = lookupOf({ b: callingAll("gone", "c"), c: callingAll("b", "d"), d: {} });
  const callees = calleesOf(callsOf(errandSpecOf(calling("b"))), lookup);
  expect(callees.map(({ metadata }) => metadata.name)).toEqual(["b", "c", "d"]);
});

test.each([
  [["quiet"], undefined],
  [["quiet", "b"], { "to-b": ["Secret token", "ConfigMap report"] }],
])("the outputs of the Errands below %j are noted by step", (names, want) => {
  const steps = [{ name: "w", script: shellScript(), outputs: [{ secret: "token" }] }, ...calling("c").steps];
  const lookup = lookupOf({ quiet: {}, b: { steps }, c: { outputs: [{ configMap: "report" }] } });
  expect(childOutputsOf(errandSpecOf(callingAll(...names)), lookup)).toEqual(want);
});
